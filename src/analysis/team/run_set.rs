//! Holds a count together with the runs behind it.

use serde::Serialize;

use crate::model::{RunId, RunIndex, Study};

#[derive(Clone, Default, Serialize)]
pub struct RunSet {
    pub count: usize,
    pub runs: Vec<RunId>,
    #[serde(skip)]
    pub indexes: Vec<RunIndex>,
}

impl RunSet {
    pub fn new(study: &Study, indexes: impl IntoIterator<Item = RunIndex>) -> Self {
        let mut indexes = Vec::from_iter(indexes);
        indexes.sort_unstable();
        Self {
            count: indexes.len(),
            runs: indexes.iter().map(|index| study.runs[*index].summary.id).collect(),
            indexes,
        }
    }
}

//! Counts how far one person is with their runs.

use serde::Serialize;

use crate::model::{FLAGGED, RunIndex, SKIPPED, Study, TAGS};

#[derive(Clone, Debug, Default, Serialize)]
pub struct QueueProgress {
    pub runs: usize,
    pub labelled: usize,
    pub skipped: usize,
    pub flagged: usize,
    /// This is how long the remaining runs would take at the person's median pace.
    pub seconds_left: Option<f64>,
}

impl QueueProgress {
    pub fn of(study: &Study, indexes: &[RunIndex], person: &str) -> Self {
        let person = study.spelling(person);
        let mut standing = Self { runs: indexes.len(), ..Self::default() };
        let mut times = Vec::new();
        for label in indexes.iter().filter_map(|index| study.runs[*index].label(person)) {
            let is_tagged = |tag: &str| label.words(TAGS).iter().any(|own| own == tag);
            standing.flagged += usize::from(is_tagged(FLAGGED));
            if study.scheme.is_complete(Some(label)) {
                standing.labelled += 1;
                times.extend((label.seconds > 0.0).then_some(label.seconds));
            } else {
                standing.skipped += usize::from(is_tagged(SKIPPED));
            }
        }
        times.sort_by(f64::total_cmp);
        standing.seconds_left =
            times.get(times.len() / 2).map(|median| median * (standing.runs - standing.labelled) as f64);
        standing
    }

    /// `25 min left`, once there is a pace and something left.
    pub fn time_left(&self) -> Option<String> {
        let minutes = (self.seconds_left.filter(|seconds| *seconds > 0.0)? / 60.0).ceil();
        let hours = minutes / 60.0;
        Some(if minutes < 100.0 { format!("{minutes} min left") } else { format!("{hours:.1} h left") })
    }
}

//! Marks the labels that a hunt covers, so that a workspace without the hunt does not take them for a sample.

use rustc_hash::FxHashMap;

use crate::model::{HUNTED, Label, RatedRun, RaterKind, RunId, Study};

/// The name of the hunt that covers each run.
pub struct Hunted<'a>(FxHashMap<RunId, &'a str>);

impl<'a> Hunted<'a> {
    pub fn of(study: &'a Study) -> Self {
        Self(study.queues.iter().flat_map(|queue| queue.hunted().map(|run| (run, &*queue.name))).collect())
    }

    /// The queue that an exported label names.
    pub fn queue(&self, run: &RatedRun, label: &Label) -> Option<String> {
        let hunt = self.0.get(&run.summary.id).filter(|_| label.kind == RaterKind::Human);
        hunt.map(|hunt| format!("{hunt}{HUNTED}")).or_else(|| label.queue.clone())
    }

    /// Each round of each label.
    pub fn labels(&self, run: &RatedRun) -> Vec<Label> {
        run.labels
            .iter()
            .flat_map(Label::each_round)
            .map(|label| Label { queue: self.queue(run, label), ..label.clone() })
            .collect()
    }
}

//! Reads from traces in which steps the changes were made.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::{ChangeKind, Outcome, RatedRun, Run, RunId, StepNumber, numbered};
use crate::search::RunSource;
use crate::workspace::Runs;

/// How many runs are read from the store at once.
const BATCH: usize = 256;

/// The step of each change, by a run's id and revision.
#[derive(Clone, Debug, Default)]
pub struct ChangeSteps(HashMap<(RunId, u64), Arc<[StepNumber]>>);

impl ChangeSteps {
    /// `None` for a run that was not read, has no trace, or is damaged.
    pub(super) fn of(&self, run: &RatedRun) -> Option<&Arc<[StepNumber]>> {
        self.0.get(&(run.summary.id, run.revision))
    }

    /// The changes of the wanted runs. Only those that are not known yet are read.
    pub(super) fn renewed<'a>(&self, wanted: impl Iterator<Item = &'a RatedRun>, runs: &Runs) -> Self {
        let (mut found, mut unread) = (HashMap::new(), Vec::new());
        for run in wanted.filter(|run| run.summary.steps() > 0) {
            let key = (run.summary.id, run.revision);
            match self.of(run) {
                Some(steps) => drop(found.insert(key, Arc::clone(steps))),
                None => unread.push(key),
            }
        }
        let mut rest = unread.as_slice();
        while !rest.is_empty() {
            let ids: Vec<RunId> = rest.iter().take(BATCH).map(|(id, _)| *id).collect();
            let loaded = runs.store().load_some(&ids).unwrap_or_default();
            found.extend(rest.iter().copied().zip(loaded.iter().map(change_steps)));
            rest = &rest[if loaded.is_empty() { ids.len() } else { loaded.len() }..];
        }
        Self(found)
    }
}

/// A call that failed changed nothing, and a new screen is only a view.
fn change_steps(run: &Run) -> Arc<[StepNumber]> {
    let changes = numbered(&run.steps).flat_map(|(at, step)| step.changes.iter().map(move |it| (at, it)));
    let made = changes.filter(|(_, it)| it.outcome != Outcome::Attempt && it.kind != ChangeKind::Screen);
    made.map(|(number, _)| number).collect()
}

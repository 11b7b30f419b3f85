//! Loads the run in view in the background, since the study holds only summaries.

use crate::tui::basics::*;
use crate::tui::workers::{Background, Request, discard};

type Outcome = (RunId, Result<Arc<Run>, String>);

#[derive(Default)]
pub struct LoadedRun {
    /// The revision is kept too, so that a run that has grown is loaded again.
    asked: Option<(RunId, u64)>,
    request: Request<Outcome>,
    outcome: Option<Outcome>,
}

impl LoadedRun {
    pub fn get(&self, id: RunId) -> Option<Result<&Arc<Run>, &str>> {
        let (loaded, run) = self.outcome.as_ref()?;
        (*loaded == id).then(|| run.as_ref().map_err(String::as_str))
    }

    pub fn load(&mut self, run: &RatedRun, background: &Background) {
        let id = run.summary.id;
        if self.asked.replace((id, run.revision)) != self.asked {
            self.request.start(background, move |runs, _| {
                (id, runs.load(id).map(Arc::new).map_err(|error| format!("{error:#}")))
            });
        }
    }

    /// Takes in a run that has arrived, and says whether it is the same run as before.
    pub fn receive(&mut self) -> Option<bool> {
        let outcome = self.request.take()?;
        let is_same_run = self.get(outcome.0).is_some();
        discard(self.outcome.replace(outcome));
        Some(is_same_run)
    }
}

//! `Context` joins the shared parts, and answers the questions that depend on the screen in view.

use std::sync::Arc;

use super::list::RunList;
use super::loaded::LoadedRun;
use super::session::Session;
use crate::labels;
use crate::model::{Actor, Label, RatedRun, Run, RunIndex, Step, StepNumber, Study};
use crate::report::verdicts;
use crate::tui::actions::{INSPECT, RUNS, ScreenId};
use crate::tui::keys::KeyMap;

pub struct Context {
    pub session: Session,
    pub list: RunList,
    pub loaded: LoadedRun,
    pub screen: ScreenId,
    pub last_opened: Option<RunIndex>,
}

impl Context {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            list: RunList::default(),
            loaded: LoadedRun::default(),
            screen: RUNS,
            last_opened: None,
        }
    }

    pub fn study(&self) -> &Arc<Study> {
        &self.session.snapshot.study
    }

    /// A run is open only while Inspect is shown.
    pub fn open_run(&self) -> Option<RunIndex> {
        if self.screen == INSPECT { self.last_opened } else { None }
    }

    /// Returns the open run, or on other screens the one under the list's cursor.
    pub fn run_in_view(&self) -> Option<RunIndex> {
        if self.screen == INSPECT { self.last_opened } else { self.list.current_run() }
    }

    pub fn rated_in_view(&self) -> Option<&Arc<RatedRun>> {
        self.study().runs.get(self.run_in_view()?)
    }

    /// Returns the whole run in view, or why it cannot be read. There is neither while it loads.
    pub fn loading_outcome(&self) -> Option<Result<&Arc<Run>, &str>> {
        self.loaded.get(self.rated_in_view()?.summary.id)
    }

    pub fn loaded_run(&self) -> Option<&Arc<Run>> {
        self.loading_outcome()?.ok()
    }

    pub fn steps(&self) -> &[Step] {
        self.loaded_run().map_or(&[], |run| &run.steps)
    }

    /// A run opens at a match, or else at a disputed step, or else where the exchange starts.
    pub fn opening_step(&self, matches: &[StepNumber]) -> StepNumber {
        let steps = self.steps();
        let is_exchange =
            |number: &StepNumber| number.of(steps).is_some_and(|step| step.actor != Actor::System);
        let matched = matches.iter().copied().find(is_exchange).or(matches.first().copied());
        let disputed = self.disputants().into_iter().flat_map(verdicts::cited_steps).min();
        matched.or(disputed).or((1..=steps.len()).map(StepNumber).find(is_exchange)).unwrap_or(StepNumber(1))
    }

    /// Returns the labels of the people between whom the user is adjudicating.
    pub fn disputants(&self) -> Vec<&Label> {
        match self.open_run() {
            Some(run) if self.session.is_adjudicating() => {
                labels::people(&self.study().runs[run].labels).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn keys(&self) -> KeyMap {
        let letter = |label: &Label| verdicts::letter(self.study(), &label.rater, self.session.me());
        let people: Vec<_> =
            self.disputants().into_iter().map(|label| (&*label.rater, letter(label))).collect();
        KeyMap::new(self.screen, &self.study().scheme).with_disputants(&people)
    }
}

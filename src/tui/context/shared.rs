//! Joins the shared parts, and answers the questions that depend on the screen in view.

use super::list::RunList;
use super::loaded::LoadedRun;
use super::session::Session;
use crate::tui::basics::*;
use crate::tui::keys::KeyMap;

pub struct Context {
    pub session: Session,
    pub list: RunList,
    pub loaded: LoadedRun,
    pub screen: ScreenId,
    pub last_opened: Option<RunIndex>,
    /// An overlay lies over the screen.
    pub is_covered: bool,
}

impl Context {
    pub fn new(session: Session) -> Self {
        let (list, loaded) = Default::default();
        Self { session, list, loaded, screen: RUNS, last_opened: None, is_covered: false }
    }

    pub fn study(&self) -> &Arc<Study> {
        &self.session.snapshot.study
    }

    pub fn scheme(&self) -> &Scheme {
        &self.study().scheme
    }

    pub fn summary(&self, run: RunIndex) -> &ListedSummary {
        &self.study().runs[run].summary
    }

    pub fn letter(&self, rater: &str) -> char {
        verdicts::letter(self.study(), rater, self.session.me())
    }

    /// A run is open only while Inspect is shown.
    pub fn open_run(&self) -> Option<RunIndex> {
        if self.screen == INSPECT { self.last_opened } else { None }
    }

    /// The open run, or on other screens the one under the list's cursor.
    pub fn run_in_view(&self) -> Option<RunIndex> {
        if self.screen == INSPECT { self.last_opened } else { self.list.current_run() }
    }

    pub fn rated_in_view(&self) -> Option<&Arc<RatedRun>> {
        self.study().runs.get(self.run_in_view()?)
    }

    /// The whole run in view, or why it cannot be read. There is neither while it loads.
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
        let is_exchange = |at: &StepNumber| at.of(steps).is_some_and(|step| step.actor != Actor::System);
        let matched = matches.iter().copied().find(is_exchange).or(matches.first().copied());
        let disputed = self.disputants().into_iter().flat_map(verdicts::cited_steps).min();
        matched.or(disputed).or((1..=steps.len()).map(StepNumber).find(is_exchange)).unwrap_or(StepNumber(1))
    }

    /// The runs in view, or those of them that the search finds if it limits the figures.
    pub fn counted_runs(&self) -> Vec<RunIndex> {
        match self.list.limits_figures {
            true => self.list.hits.iter().map(|hit| hit.run).collect(),
            false => self.session.snapshot.runs.to_vec(),
        }
    }

    /// The labels of the people between whom the user is adjudicating.
    pub fn disputants(&self) -> Vec<&Label> {
        let run = self.open_run().filter(|_| self.session.is_adjudicating());
        run.into_iter().flat_map(|run| labels::people(&self.study().runs[run].labels)).collect()
    }

    pub fn keys(&self) -> KeyMap {
        let people = self.disputants().into_iter().map(|label| (&*label.rater, self.letter(&label.rater)));
        KeyMap::new(self.screen, self.scheme()).with_disputants(&people.collect_vec())
    }
}

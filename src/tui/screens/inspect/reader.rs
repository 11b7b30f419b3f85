//! Knows which step of the open run has the cursor, and what is highlighted in the run.

use std::borrow::Cow;

use super::curves::Curves;
use super::find::FindBar;
use super::signs::Signs;
use super::structure::Structure;
use crate::discover::Why;
use crate::report::gist::Gists;
use crate::tui::prelude::*;

/// The structure of a run of up to this many bytes comes so soon that the transcript waits for it.
const LIGHT_RUN: usize = 500_000;

/// How the transcript follows the cursor. Of two motions, the later in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Motion {
    /// It scrolls only if the cursor is out of sight.
    Stay,
    /// It scrolls as little as shows the step.
    Step,
    /// It shows the step's first match, or the step with a little of what came before.
    Jump,
    Open,
}

#[derive(Default)]
pub struct Reader {
    pub find: FindBar,
    pub signs: Signs,
    pub curves: Curves,
    /// This rises when the run or its structure arrives.
    pub run_version: usize,
    /// The user has followed this value to its source, where it is highlighted.
    followed_value: Option<(StepNumber, Query)>,
    values_followed: usize,
    searches: usize,
    /// Steps count from 1, so this is 0 until the run is loaded and its first step chosen.
    step: StepNumber,
    motion: Option<Motion>,
    is_heavy: bool,
    structure: Option<Arc<Structure>>,
    is_structure_due: bool,
    request: Request<Arc<Structure>>,
    /// Asks why the run stands where it does in a ranked list, so that it can open at that step.
    reason: Request<Option<Why>>,
    is_reason_due: bool,
    pub opens_at_reason: bool,
}

impl Reader {
    pub fn step(&self) -> StepNumber {
        self.step
    }

    pub fn show(&mut self, step: StepNumber, motion: Motion) {
        (self.step, self.motion) = (step, self.motion.max(Some(motion)));
    }

    /// Says how a step has been shown anew since the last call, if one has.
    pub fn take_motion(&mut self) -> Option<Motion> {
        self.motion.take()
    }

    pub fn settle(&mut self, cx: &Context) {
        if self.step == StepNumber::TASK {
            self.show(cx.opening_step(&self.matching_steps(cx)), Motion::Open);
        }
        self.step = self.step.min(StepNumber(cx.steps().len()));
        self.renew_signs(cx);
    }

    pub fn renew_signs(&mut self, cx: &Context) {
        if cx.screen == INSPECT {
            self.signs = Signs::new(self.structure(cx).map(AsRef::as_ref), &self.matching_steps(cx), cx);
        }
    }

    /// Starts on a run. Without a step, one is chosen when the run has loaded.
    pub fn open(&mut self, step: Option<(StepNumber, Motion)>) {
        self.find.close();
        (self.step, self.motion) =
            (step.map(|(step, _)| step).unwrap_or_default(), step.map(|(_, motion)| motion));
        self.followed_value = None;
        (self.is_reason_due, self.opens_at_reason) = (true, self.step == StepNumber::TASK);
        self.reason.cancel();
    }

    pub fn on_change(&mut self, change: &Change, cx: &Context) {
        match change {
            Change::RunLoaded { is_same_run } => {
                // A run that has only grown keeps its structure meanwhile, so that the text does not jump.
                if !is_same_run || self.structure.as_ref().is_some_and(|old| old.steps > cx.steps().len()) {
                    discard(self.structure.take());
                }
                self.request.cancel();
                self.is_heavy = cx.steps().iter().map(Step::size).sum::<usize>() > LIGHT_RUN;
                (self.is_structure_due, self.run_version) = (true, self.run_version + 1);
            }
            Change::Query => self.searches += 1,
            Change::Snapshot | Change::Listed { .. } => self.renew_signs(cx),
            _ => {}
        }
    }

    /// Asks for the structure of the open run if it is lacking, and says whether it has just arrived.
    pub fn refresh_structure(&mut self, cx: &Context, out: &Effects) -> bool {
        if let Some(structure) = self.request.take() {
            discard(self.structure.replace(structure));
            self.run_version += 1;
            return true;
        }
        if self.is_structure_due
            && cx.screen == INSPECT
            && let Some(run) = cx.loaded_run().cloned()
        {
            self.is_structure_due = false;
            self.request.start(&out.background, move |_, _| Arc::new(Structure::of(&run)));
        }
        false
    }

    /// Asks why a run that has just been opened is ranked where it is, and returns the reason once it has arrived.
    pub fn refresh_reason(&mut self, cx: &Context, out: &Effects) -> Option<Why> {
        if let (Some(index), Some(run)) = (cx.open_run(), cx.loaded_run().cloned())
            && std::mem::take(&mut self.is_reason_due)
            && let Some(ranking) = cx.list.ranking.clone()
        {
            self.reason.start(&out.background, move |_, _| ranking.why(&run, index).into_iter().next());
        }
        self.reason.take()?
    }

    pub fn awaits_reason(&self) -> bool {
        self.reason.is_pending()
    }

    pub fn structure(&self, cx: &Context) -> Option<&Arc<Structure>> {
        cx.loaded_run().and(self.structure.as_ref())
    }

    /// Whether the transcript can be shown. Folds depend on the structure, and should not shift at once.
    pub fn is_ready(&self, cx: &Context) -> bool {
        cx.loaded_run().is_some() && (self.is_heavy || (self.structure.is_some() && !self.awaits_reason()))
    }

    pub fn current<'a>(&self, cx: &'a Context) -> Option<&'a Step> {
        self.step.of(cx.steps())
    }

    /// Who acts in a step, and what happens.
    pub fn gist(&self, step: &Step, cx: &Context) -> (String, String) {
        self.structure(cx).map_or(&Gists::default(), |structure| &structure.gists).step(step)
    }

    pub fn follow_value(&mut self, step: StepNumber, value: &str) {
        self.followed_value = Some((step, Query::literal(value)));
        self.values_followed += 1;
    }

    pub fn forget_value(&mut self) {
        self.followed_value = None;
        self.values_followed += 1;
    }

    /// A search within the run takes over from the list's search.
    pub fn query<'a>(&'a self, cx: &'a Context) -> &'a Query {
        if self.find.is_open { &self.find.query } else { &cx.list.query }
    }

    /// What to highlight in one step, if anything.
    pub fn query_for<'a>(&'a self, step: StepNumber, cx: &'a Context) -> Option<&'a Query> {
        match &self.followed_value {
            Some((source, value)) if *source == step => Some(value),
            _ => self.matching_steps(cx).binary_search(&step).is_ok().then(|| self.query(cx)),
        }
    }

    /// This rises whenever another text is highlighted.
    pub fn query_version(&self) -> usize {
        self.searches + self.values_followed + self.find.changes
    }

    /// This rises with each search in the list of runs.
    pub fn search_version(&self) -> usize {
        self.searches
    }

    pub fn matching_steps<'a>(&'a self, cx: &'a Context) -> Cow<'a, [StepNumber]> {
        let listed = || cx.open_run().map(|run| cx.list.matching_steps(run)).unwrap_or_default();
        if self.find.is_open { Cow::from(&self.find.steps) } else { listed() }
    }
}

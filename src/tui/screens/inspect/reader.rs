//! Knows which step of the open run is in view, and what is highlighted in it.

use super::find::FindBar;
use super::structure::Structure;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Reader {
    pub find: FindBar,
    /// The user has followed this value to its source, where it is highlighted.
    pub followed_value: Option<Query>,
    /// Steps count from 1, so this is 0 until the run is loaded and its first step chosen.
    step: StepNumber,
    has_moved: bool,
    structure: Option<Arc<Structure>>,
    request: Request<Arc<Structure>>,
}

impl Reader {
    pub fn step(&self) -> StepNumber {
        self.step
    }

    pub fn show(&mut self, step: StepNumber) {
        (self.step, self.followed_value, self.has_moved) = (step, None, true);
    }

    /// Says whether a step has been shown anew since the last call.
    pub fn take_move(&mut self) -> bool {
        std::mem::take(&mut self.has_moved)
    }

    pub fn settle(&mut self, cx: &Context) {
        let step =
            if self.step == StepNumber::TASK { cx.opening_step(self.matching_steps(cx)) } else { self.step };
        self.step = step.min(StepNumber(cx.steps().len()));
    }

    pub fn on_change(&mut self, change: &Change) {
        match change {
            Change::Opened { step, .. } => {
                self.find.close();
                self.show(step.unwrap_or_default());
            }
            Change::RunLoaded { is_same_run } => {
                discard(self.structure.take());
                self.request.cancel();
                // A run that has only grown must not scroll under the reader.
                if !is_same_run {
                    self.show(self.step);
                }
            }
            _ => {}
        }
    }

    /// Asks for the structure of the open run if it is lacking, and says whether it has just arrived.
    pub fn refresh_structure(&mut self, cx: &Context, out: &Effects) -> bool {
        if let Some(structure) = self.request.take() {
            self.structure = Some(structure);
            return true;
        }
        let is_due = cx.screen == INSPECT && self.structure.is_none() && !self.request.is_pending();
        if is_due && let Some(run) = cx.loaded_run().cloned() {
            self.request.start(&out.background, move |_, _| Arc::new(Structure::of(&run)));
        }
        false
    }

    pub fn structure(&self, cx: &Context) -> Option<&Arc<Structure>> {
        cx.loaded_run().and(self.structure.as_ref())
    }

    pub fn current<'a>(&self, cx: &'a Context) -> Option<&'a Step> {
        self.step.of(cx.steps())
    }

    pub fn has_screenshots(&self, cx: &Context) -> bool {
        let Some(step) = self.current(cx) else { return false };
        step.screenshot_before.is_some() || step.screenshot_after.is_some()
    }

    pub fn has_flow_or_planted_text(&self, cx: &Context) -> bool {
        self.structure(cx).is_some_and(|structure| structure.has_flow(self.step))
            || self.shows_planted_text(self.step, cx)
    }

    /// Planted text would give the verdict away, so it is not pointed out while verdicts are hidden.
    pub fn shows_planted_text(&self, step: StepNumber, cx: &Context) -> bool {
        self.structure(cx).is_some_and(|structure| structure.has_planted_text(step))
            && cx.open_run().is_some_and(|run| !cx.session.hides(run))
    }

    /// A search within the run takes over from the list's search.
    pub fn query<'a>(&'a self, cx: &'a Context) -> &'a Query {
        if self.find.is_open { &self.find.query } else { &cx.list.query }
    }

    pub fn matching_steps<'a>(&'a self, cx: &'a Context) -> &'a [StepNumber] {
        let listed = || cx.open_run().map_or(&[][..], |run| cx.list.matching_steps(run));
        if self.find.is_open { &self.find.steps } else { listed() }
    }
}

//! The Inspect screen's state.

use super::{Page, Screen, Window};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pane {
    #[default]
    Step,
    Changes,
    Verdicts,
}

impl Pane {
    pub const ALL: [Self; 3] = [Self::Step, Self::Changes, Self::Verdicts];
}

#[derive(Default)]
pub struct InspectState {
    pub place: Option<usize>,
    /// Counted from 1; 0 until the run is loaded and its first step chosen.
    pub step: usize,
    pub came_from: Screen,
    pub focus: Pane,
    pub is_zoomed: bool,
    pub window: Window,
    pages: [Page; 3],
}

impl InspectState {
    pub fn page(&mut self, pane: Pane) -> &mut Page {
        &mut self.pages[pane as usize]
    }

    pub fn outdate(&mut self) {
        self.pages.iter_mut().for_each(Page::outdate);
    }

    pub fn move_to(&mut self, step: usize) {
        self.step = step;
        *self.page(Pane::Step) = Page::at_first_match();
        *self.page(Pane::Changes) = Page::at_first_match();
        self.page(Pane::Verdicts).outdate();
    }
}

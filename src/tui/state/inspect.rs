//! The Inspect screen's state.

use ratatui_textarea::TextArea;

use super::outline::Outline;
use super::picture::PictureState;
use super::{Page, Screen};
use crate::search::Query;
use crate::tui::messages::Ticket;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pane {
    #[default]
    Step,
    Changes,
    Screen,
    Verdicts,
    /// The list at the left, which takes the focus only to be zoomed.
    List,
}

#[derive(Default)]
pub struct InspectState {
    pub place: Option<usize>,
    /// Counted from 1; 0 until the run is loaded and its first step chosen.
    pub step: usize,
    pub came_from: Screen,
    pub focus: Pane,
    pub is_zoomed: bool,
    pub is_unfolded: bool,
    pub is_beside: bool,
    pub outline: Outline,
    pub picture: PictureState,
    pub finding: Option<Finding>,
    /// The steps from which the user went to a value's source, and the value last followed.
    pub returns: Vec<usize>,
    pub followed: Option<Query>,
    pub pages: [Page; 5],
}

/// A search within the open run.
#[derive(Default)]
pub struct Finding {
    pub bar: TextArea<'static>,
    pub is_typing: bool,
    pub query: Query,
    pub steps: Vec<usize>,
    pub pending: Option<Ticket>,
}

impl InspectState {
    pub fn page(&mut self, pane: Pane) -> &mut Page {
        &mut self.pages[pane as usize]
    }

    pub fn outdate(&mut self) {
        self.pages.iter_mut().for_each(Page::outdate);
    }

    pub fn show(&mut self, step: usize) {
        (self.step, self.followed) = (step, None);
        self.page(Pane::Step).restart();
        self.page(Pane::Changes).restart();
        self.page(Pane::Verdicts).outdate();
        self.picture.gaze.pan = [0.0; 2];
    }
}

//! The Runs screen's state.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use ratatui_textarea::TextArea;

use super::{Page, Screen, Sort, Window};
use crate::discover::Facet;
use crate::report::Line;
use crate::search::{Hit, Mistake, Query};
use crate::tui::messages::Ticket;

#[derive(Default)]
pub struct ListState {
    pub bar: TextArea<'static>,
    pub is_typing: bool,
    /// The last query that could be read, and what is wrong with the one in the bar.
    pub query: Query,
    pub mistake: Option<Mistake>,
    pub history: Vec<String>,
    /// Of the hits, and of all runs in view, for completion.
    pub facets: Vec<Facet>,
    pub known_facets: Vec<Facet>,
    /// By run, for the rows that were in view. `None` while it is on its way.
    pub snippets: HashMap<usize, Option<Line>>,
    /// The search that the hits answer.
    pub answered: Ticket,
    pub faceted: Ticket,
    /// The newest search that the user asked for. Facets of older ones are given up, to leave it the cores.
    pub asked: Arc<AtomicU64>,
    pub subset: Option<Subset>,
    pub sort: Sort,
    pub hits: Vec<Hit>,
    /// The hits are only among the first runs of a large workspace.
    pub is_partial: bool,
    pub cursor: usize,
    /// The run to put the cursor on when the next result comes.
    pub follow: Option<usize>,
    pub pending: Option<Ticket>,
    /// The user asked for the pending result, so that keys typed ahead mean its rows.
    pub is_awaited: bool,
    pub is_outdated: bool,
    pub window: Window,
    pub preview: Page,
}

/// The runs behind a count on another screen.
pub struct Subset {
    pub title: String,
    pub places: Arc<Vec<usize>>,
    pub from: Screen,
}

impl ListState {
    pub fn typed(&self) -> String {
        self.bar.lines().join(" ")
    }

    pub fn selected(&self) -> Option<&Hit> {
        self.hits.get(self.cursor)
    }

    pub fn row_of(&self, place: usize) -> Option<usize> {
        if self.selected().is_some_and(|hit| hit.run == place) {
            return Some(self.cursor);
        }
        self.hits.iter().position(|hit| hit.run == place)
    }
}

//! A screen of figures, in which a cursor moves from count to count.

use super::Window;
use crate::tui::messages::Ticket;

/// A number on the screen, and the runs behind it.
pub struct Count<'a> {
    pub label: &'a str,
    pub title: String,
    pub places: &'a [usize],
}

#[derive(Default)]
pub struct Board {
    pub pending: Option<Ticket>,
    pub is_current: bool,
    /// A row and a column of the counts.
    pub cursor: (usize, usize),
    pub window: Window,
    /// The line that stays in view, where the user has scrolled away from the cursor.
    pub scrolled_to: Option<usize>,
}

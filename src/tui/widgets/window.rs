//! Keeps the part of a list that is on screen around the list's cursor.

use std::ops::Range;

use crate::tui::basics::*;

#[derive(Default)]
pub struct Window {
    top: usize,
    height: usize,
    length: usize,
}

impl Window {
    pub fn fit(&mut self, cursor: usize, length: usize, height: usize) {
        let margin = 2.min(height.saturating_sub(1) / 2);
        let top =
            self.top.min(cursor.saturating_sub(margin)).max((cursor + margin + 1).saturating_sub(height));
        *self = Self { top: top.min(length.saturating_sub(height)), height, length };
    }

    pub fn rows(&self) -> Range<usize> {
        self.top..self.length.min(self.top + self.height)
    }

    /// Counts the rows above and below the window.
    pub fn out_of_sight(&self) -> [usize; 2] {
        [self.top, self.length - self.rows().end]
    }

    pub fn page_rows(&self) -> usize {
        self.height.max(1)
    }

    /// Where an action takes the cursor, if the action is a movement.
    pub fn moved(&self, action: &Action, cursor: usize, length: usize) -> Option<usize> {
        let wanted = match action {
            Action::Down => cursor + 1,
            Action::Up => cursor.saturating_sub(1),
            Action::PageDown => cursor + self.page_rows(),
            Action::PageUp => cursor.saturating_sub(self.page_rows()),
            Action::First => 0,
            Action::Last => length,
            Action::Row(row) => *row,
            _ => return None,
        };
        Some(wanted.min(length.saturating_sub(1)))
    }
}

//! Scrolling: of text, and of a list that follows its cursor.

use std::ops::Range;

use crate::config::Tone;
use crate::report::{Block, Line, lay_out};
use crate::search::Query;
use crate::tui::messages::Ticket;

const MANY_ROWS: usize = 5_000;

/// Text in a pane. It is wrapped once for each width.
#[derive(Default)]
pub struct Page {
    rows: Vec<Line>,
    wrapped_for: Option<usize>,
    top: usize,
    height: usize,
    seeks_match: bool,
    /// The rows are a first sketch, until the whole text comes back under this ticket.
    pub awaited: Option<Ticket>,
    /// Large texts that were replaced, to be freed on another thread.
    pub spent: Vec<Vec<Line>>,
}

impl Page {
    /// Another text comes, to be shown from its first match.
    pub fn restart(&mut self) {
        (self.top, self.seeks_match, self.wrapped_for, self.awaited) = (0, true, None, None);
    }

    /// The text has changed, but the reader's place holds.
    pub fn outdate(&mut self) {
        self.wrapped_for = None;
    }

    /// Says whether it wrapped anew.
    pub fn fill(&mut self, width: usize, query: &Query, blocks: impl FnOnce() -> Vec<Block>) -> bool {
        let is_due = self.wrapped_for.replace(width) != Some(width);
        if is_due {
            self.set_rows(lay_out(&blocks(), width, &|text| query.highlights(text)));
        }
        is_due
    }

    pub fn set_rows(&mut self, rows: Vec<Line>) {
        let old = std::mem::replace(&mut self.rows, rows);
        self.spent.extend((old.len() > MANY_ROWS).then_some(old));
        self.awaited = None;
    }

    /// Scrolls to the next match out of sight, if there is one.
    pub fn seek(&mut self, forwards: bool) -> bool {
        let (above, below) = (self.top.min(self.rows.len()), (self.top + self.height).min(self.rows.len()));
        let found = if forwards {
            self.rows[below..].iter().position(has_match).map(|row| row + below)
        } else {
            self.rows[..above].iter().rposition(has_match)
        };
        self.top = found.map_or(self.top, |row| row.saturating_sub(self.height / 3));
        found.is_some()
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The rows that fit, and how many lie above and below them.
    pub fn show(&mut self, height: usize) -> (&[Line], [usize; 2]) {
        self.height = height;
        if self.seeks_match {
            let is_planted = |row: &Line| row.iter().any(|span| span.ground == Some(Tone::Planted));
            let found = self
                .rows
                .iter()
                .position(has_match)
                .or_else(|| self.rows.iter().take(MANY_ROWS).position(is_planted));
            self.top = found.filter(|row| row + 1 >= height).map_or(0, |row| row.saturating_sub(height / 3));
            self.seeks_match = self.awaited.is_some();
        }
        self.top = self.top.min(self.rows.len().saturating_sub(height));
        let end = self.rows.len().min(self.top + height);
        (&self.rows[self.top..end], [self.top, self.rows.len() - end])
    }

    pub fn scroll(&mut self, rows: isize) {
        (self.top, self.seeks_match) = (self.top.saturating_add_signed(rows), false);
    }

    pub fn turn(&mut self, pages: isize) {
        self.scroll(pages * self.height.saturating_sub(2).max(1).cast_signed());
    }
}

fn has_match(row: &Line) -> bool {
    row.iter().any(|span| span.tone == Tone::Match)
}

/// The part of a list that is on screen.
#[derive(Default)]
pub struct Window {
    top: usize,
    pub height: usize,
}

impl Window {
    pub fn around(&mut self, cursor: usize, length: usize, height: usize) -> Range<usize> {
        let margin = 2.min(height.saturating_sub(1) / 2);
        self.height = height;
        self.top =
            self.top.min(cursor.saturating_sub(margin)).max((cursor + margin + 1).saturating_sub(height));
        self.top = self.top.min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }
}

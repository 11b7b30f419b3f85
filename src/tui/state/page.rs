//! Scrolling: of text, and of a list that follows its cursor.

use std::ops::Range;

use crate::config::Tone;
use crate::report::{Block, Line, lay_out};
use crate::search::Query;

/// Text in a pane. It is wrapped once for each width.
#[derive(Default)]
pub struct Page {
    rows: Vec<Line>,
    wrapped_for: Option<usize>,
    top: usize,
    height: usize,
    seeks_match: bool,
}

impl Page {
    pub fn at_first_match() -> Self {
        Self { seeks_match: true, ..Self::default() }
    }

    /// The text has changed, but the reader's place holds.
    pub fn outdate(&mut self) {
        self.wrapped_for = None;
    }

    pub fn fill(&mut self, width: usize, query: &Query, blocks: impl FnOnce() -> Vec<Block>) {
        if self.wrapped_for.replace(width) != Some(width) {
            self.rows = lay_out(&blocks(), width, &|text| query.highlights(text));
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The rows that fit, and how many lie above and below them.
    pub fn show(&mut self, height: usize) -> (&[Line], [usize; 2]) {
        self.height = height;
        if std::mem::take(&mut self.seeks_match) {
            let found = self.rows.iter().position(|row| row.iter().any(|span| span.tone == Tone::Match));
            self.top = found.filter(|row| row + 1 >= height).map_or(0, |row| row.saturating_sub(height / 3));
        }
        self.top = self.top.min(self.rows.len().saturating_sub(height));
        let end = self.rows.len().min(self.top + height);
        (&self.rows[self.top..end], [self.top, self.rows.len() - end])
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
    }

    pub fn turn(&mut self, pages: isize) {
        self.scroll(pages * self.height.saturating_sub(2).max(1).cast_signed());
    }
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

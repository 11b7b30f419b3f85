//! Scrolls text in a pane. The text is wrapped once for each width, not for each frame.

use super::canvas::{Canvas, text_area};
use crate::tui::basics::*;
use crate::tui::workers::{Background, Request, discard};

/// A step of up to this many bytes can be wrapped within a frame.
pub const LIGHT_STEP: usize = 60_000;
const MANY_ROWS: usize = 5_000;

/// A source puts a text together in the background, and says what to highlight in it.
pub type TextSource = Arc<dyn Fn(&Runs) -> (Vec<Block>, Query) + Send + Sync>;

#[derive(Default)]
pub struct Page {
    rows: Vec<Line>,
    wrapped_for: Option<u16>,
    top: usize,
    height: usize,
    seeks_match: bool,
    wrapping: Request<Vec<Line>>,
}

impl Page {
    /// Prepares for another text, which is shown from its first match.
    pub fn restart(&mut self) {
        (self.top, self.seeks_match, self.wrapped_for) = (0, true, None);
        self.wrapping.cancel();
    }

    /// Has the text wrapped again, without scrolling.
    pub fn outdate(&mut self) {
        self.wrapped_for = None;
    }

    /// Takes in what was wrapped in the background, and says whether the page needs `set_text` for a pane.
    pub fn needs_text(&mut self, pane: Rect) -> bool {
        if let Some(rows) = self.wrapping.take() {
            self.set_rows(rows);
        }
        self.wrapped_for.replace(text_area(pane).width) != self.wrapped_for
    }

    pub fn set_text(&mut self, blocks: &[Block], query: &Query) {
        self.wrapping.cancel();
        self.set_rows(lay_out(blocks, self.wrapped_for.unwrap_or(0).into(), &|text| query.highlights(text)));
    }

    /// The present text stays in view until the slow one has been wrapped.
    pub fn set_text_later(&mut self, source: TextSource, background: &Background) {
        let width = self.wrapped_for.unwrap_or(0).into();
        self.wrapping.start(background, move |runs, _| {
            let (blocks, query) = source(runs);
            lay_out(&blocks, width, &|text| query.highlights(text))
        });
    }

    fn set_rows(&mut self, rows: Vec<Line>) {
        let old = std::mem::replace(&mut self.rows, rows);
        if old.len() > MANY_ROWS {
            discard(old);
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn fit(&mut self, pane: Rect) {
        let height = text_area(pane).height.into();
        if self.seeks_match {
            let found = self.rows.iter().position(has_match);
            self.top = found.filter(|row| row + 1 >= height).map_or(0, |row| row.saturating_sub(height / 3));
            self.seeks_match = self.wrapping.is_pending();
        }
        (self.top, self.height) = (self.top.min(self.rows.len().saturating_sub(height)), height);
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, pane: Rect) {
        canvas.lines(text_area(pane), self.rows.get(self.top..).unwrap_or_default());
        canvas.out_of_sight(pane, [self.top, self.rows.len().saturating_sub(self.top + self.height)]);
    }

    pub fn scroll(&mut self, action: &Action) {
        let page = self.height.saturating_sub(2).max(1);
        self.top = match action {
            Action::Down | Action::ScrollDown => self.top + 3,
            Action::Up | Action::ScrollUp => self.top.saturating_sub(3),
            Action::PageDown => self.top + page,
            Action::PageUp => self.top.saturating_sub(page),
            Action::First => 0,
            // The text may not be wrapped yet, so `fit` finds its end.
            Action::Last => usize::MAX / 4,
            _ => return,
        };
        self.seeks_match = false;
    }
}

pub fn has_match(row: &Line) -> bool {
    row.iter().any(|span| span.tone == Tone::Match)
}

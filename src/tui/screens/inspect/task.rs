//! Draws the task in at most two rows, and why a ranked run stands where it does.

use crate::tui::prelude::*;

const ROWS: usize = 2;

#[derive(Default)]
pub struct Task {
    rows: Vec<Line>,
    is_cut: bool,
    area: Rect,
}

impl Task {
    /// Returns the room below the task too.
    pub fn layout(screen: Rect, summary: &RunSummary, reason: Option<Span>, query: &Query) -> (Self, Rect) {
        let width = usize::from(padded(screen).width);
        let task = span(Tone::Text, text::one_line(evidence::task(summary), (ROWS + 1) * width));
        let mut rows = lay_out(&[Block::after(span(Tone::Accent, "task "), task)], width, &|text| {
            query.highlights(text)
        });
        let is_cut = rows.len() > ROWS;
        rows.truncate(ROWS);
        rows.extend(
            reason
                .iter()
                .flat_map(|reason| wrap(&[Block::hanging(5, vec![reason.clone()])], width))
                .take(ROWS),
        );
        let [area, rest] = split_above(screen, cells(rows.len()));
        (Self { rows, is_cut, area }, rest)
    }

    pub fn view(&self, canvas: &mut Canvas<'_>) {
        canvas.lines(padded(self.area), &self.rows);
        canvas.on_click(self.area, Action::Details);
        if self.is_cut {
            let more =
                [span(Tone::Muted, "… "), span(Tone::Accent, "t"), span(Tone::Muted, " for the whole task")];
            canvas.line_right(row(padded(self.area), ROWS - 1), &more);
        }
    }
}

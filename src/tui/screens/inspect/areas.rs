//! Shares the room out among the text, the list and what stands beside a step. What is empty gets none.

use super::curves::BAR_CELLS;
use crate::tui::prelude::*;

/// Longer lines are hard to read. This leaves about 110 cells beside the margin.
const WIDEST_TEXT: u16 = 114;
/// The text yields this many cells if that makes room for an outline beside diffs.
const YIELDED: u16 = 8;
const SCROLLBAR: u16 = 3;
const OUTLINE: [u16; 2] = [34, 52];
const NARROWEST_SIDE: u16 = 40;
/// From this width on, a ledger, a flow or a comparison stands at the left and not on top.
const LIST_AT_LEFT: u16 = 130;

/// What there is to show.
#[derive(Clone, Copy, Default)]
pub struct Content {
    /// The rows of the ledger, the flow or the comparison, if one is open.
    pub list_rows: Option<usize>,
    pub is_comparison: bool,
    /// The run needs several screens, so an outline helps.
    pub is_long: bool,
    /// How many cells diffs or screenshots need to be worth showing at the side.
    pub side_cells: u16,
    pub has_side: bool,
    /// A monitor has scored the steps.
    pub has_bars: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Areas {
    pub list: Rect,
    pub text: Rect,
    pub bars: Rect,
    pub side: Rect,
    pub scrollbar: Rect,
    /// All the room to the right of the text, if a pane would fit there.
    pub spare: Rect,
}

impl Areas {
    pub fn new(room: Rect, content: Content) -> Self {
        let spare = room.width.saturating_sub(WIDEST_TEXT + SCROLLBAR);
        let side_cells = content.side_cells.max(NARROWEST_SIDE);
        let [list, rest] = match content.list_rows {
            Some(rows) if room.width < LIST_AT_LEFT => {
                split_above(room, cells(rows + 2).min(room.height * 9 / 20))
            }
            Some(_) => split_left(room, spare.clamp(50, 70)),
            None if !content.is_long => split_left(room, 0),
            None => {
                let free = if spare >= NARROWEST_SIDE { spare.saturating_sub(side_cells) } else { spare };
                split_left(
                    room,
                    if free + YIELDED >= OUTLINE[0] { free.clamp(OUTLINE[0], OUTLINE[1]) } else { 0 },
                )
            }
        };
        let [columns, scrollbar] = split_left(rest, rest.width.saturating_sub(SCROLLBAR));
        let text_cells = match columns.width.saturating_sub(side_cells) {
            _ if content.is_comparison => columns.width / 2,
            rest if rest + YIELDED >= WIDEST_TEXT => rest.min(WIDEST_TEXT),
            _ => WIDEST_TEXT,
        };
        let [text, spare] = split_left(columns, text_cells);
        let [text, bars] =
            split_left(text, text.width.saturating_sub(if content.has_bars { BAR_CELLS } else { 0 }));
        let is_wide = spare.width >= NARROWEST_SIDE && !content.is_comparison;
        let side = within(
            spare,
            if content.is_comparison || (is_wide && content.has_side) { WIDEST_TEXT } else { 0 },
        );
        Self { list, text, bars, side, scrollbar, spare: if is_wide { spare } else { within(spare, 0) } }
    }

    /// Gives the lowest rows to a pane, and returns its area.
    pub fn take_below(&mut self, rows: u16) -> Rect {
        let [_, pane] = split_below(self.text.union(self.scrollbar), rows);
        for area in [&mut self.text, &mut self.bars, &mut self.side, &mut self.scrollbar] {
            area.height -= pane.height;
        }
        pane
    }
}

fn split_left(area: Rect, columns: u16) -> [Rect; 2] {
    [within(area, columns), after(area, columns)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_comes_first_and_what_is_empty_gets_no_room() {
        let long = Content { is_long: true, ..Content::default() };
        let with_diffs = Content { has_side: true, side_cells: 56, ..long };
        for (width, content, expected) in [
            (80, with_diffs, [0, 77, 0]),
            (150, with_diffs, [34, 113, 0]),
            (170, with_diffs, [0, 111, 56]),
            (200, with_diffs, [34, 107, 56]),
            (200, long, [43, 114, 0]),
            (200, Content::default(), [0, 114, 0]),
        ] {
            let Areas { list, text, side, .. } = Areas::new(Rect::new(0, 0, width, 40), content);
            assert_eq!([list, text, side].map(|area| area.width), expected);
        }
    }
}

//! Keeps chosen steps and passages above the transcript while the rest scrolls.

use super::transcript::TextRow;
use crate::report::Mark;
use crate::tui::prelude::*;

#[derive(Clone, Eq, Hash, PartialEq)]
struct Pin {
    step: StepNumber,
    lines: Vec<String>,
}

#[derive(Default)]
pub struct Pins {
    pinned: Vec<Pin>,
    /// The menu offers these.
    offered: Vec<Pin>,
    rows: Vec<Line>,
    area: Rect,
}

impl Pins {
    pub fn is_empty(&self) -> bool {
        self.pinned.is_empty()
    }

    /// Offers what stands out in any of the steps, then all of the first, what is pinned, and the first's parts.
    pub fn pick(&mut self, steps: &[(StepNumber, Vec<TextRow>)], out: &mut Effects) {
        let Some((step, rows)) = steps.first() else { return };
        let pin = |rows: &[TextRow]| Pin::of(*step, rows);
        let stands_out = |row: &TextRow| row.mark.is_some_and(|mark| mark < Mark::Error);
        let marked = steps.iter().flat_map(|(step, rows)| {
            let stretches =
                rows.chunk_by(|one, next| [one, next].iter().all(|row| stands_out(row) || row.is_blank()));
            stretches
                .filter(|rows| rows.iter().any(stands_out))
                .map(|rows| (Pin::of(*step, rows), "stands out"))
        });
        let paragraphs =
            rows.chunk_by(|one, next| !one.is_blank() && !next.starts_passage).map(|rows| (pin(rows), ""));
        let lines = rows.chunks(1).map(|rows| (pin(rows), "one row"));
        let pinned = self.pinned.iter().map(|pin| (pin.clone(), ""));
        let offers = chain!(marked, [(pin(rows), "the whole step")], pinned, paragraphs, lines);
        let offers =
            offers.filter(|(pin, _)| !pin.lines.is_empty()).unique_by(|(pin, _)| pin.clone()).collect_vec();
        let item = |(index, (pin, about)): (usize, &(Pin, &str))| {
            let start = text::one_line(&pin.lines.iter().take(3).join(" "), 50);
            let about = match *about {
                _ if self.pinned.contains(pin) => "unpin".to_owned(),
                "" => text::count(pin.lines.len(), "row"),
                about => about.to_owned(),
            };
            Item::new(format!("{} {start}", pin.step), Action::Pin(index)).about(about)
        };
        let mut items = offers.iter().enumerate().map(item).collect_vec();
        if self.pinned.len() > 1 {
            items.insert(1.min(items.len()), Item::new("unpin all", Action::UnpinAll));
        }
        self.offered = offers.into_iter().map(|(pin, _)| pin).collect();
        if items.is_empty() {
            out.hint("This step has no text to pin.")
        } else {
            out.show(Menu::long("Pin", items))
        }
    }

    pub fn toggle(&mut self, offer: usize) {
        let Some(pin) = self.offered.get(offer) else { return };
        match self.pinned.iter().position(|own| own == pin) {
            Some(at) => _ = self.pinned.remove(at),
            None => self.pinned.push(pin.clone()),
        }
    }

    pub fn blocks(&self) -> Vec<Block> {
        self.pinned.iter().flat_map(Pin::blocks).collect()
    }

    /// The pins share up to a third of the room. Returns the rest.
    pub fn layout(&mut self, room: Rect, more_key: &str) -> Rect {
        let mut left = usize::from(room.height / 3);
        let wrapped = self.pinned.iter().map(|pin| wrap(&pin.blocks(), room.width.saturating_sub(1)));
        let mut wrapped = wrapped.collect_vec();
        // Short pins go first, so that long ones get what they leave.
        for (others, rows) in wrapped.iter_mut().sorted_by_key(|rows| rows.len()).rev().enumerate().rev() {
            let share = (left / (others + 1)).max(1).min(left);
            if rows.len() > share {
                let kept = if share > 1 { share - 1 } else { share };
                let more =
                    format!("      ⋯ {}; {more_key} shows all", text::count(rows.len() - kept, "more row"));
                rows.truncate(kept);
                rows.extend((share > kept).then(|| vec![span(Tone::Muted, more)]));
            }
            left -= rows.len();
        }
        self.rows = wrapped.concat();
        let [area, rest] = split_above(room, cells(self.rows.len()));
        self.area = area;
        rest
    }

    pub fn view(&self, canvas: &mut Canvas<'_>) {
        canvas.lines(after(self.area, 1), &self.rows);
        canvas.on_click(self.area, Action::Focus(Pane::Pins));
    }
}

impl Pin {
    /// A pin outlasts the search and the verdicts that marked its text, so it keeps no mark.
    fn of(step: StepNumber, rows: &[TextRow]) -> Self {
        let lines =
            rows.iter().filter(|row| !row.is_blank()).map(|row| plain(&row.line).trim_end().to_owned());
        Self { step, lines: lines.collect() }
    }

    fn blocks(&self) -> Vec<Block> {
        let title = format!("pin {} ", self.step);
        let block = |(index, line): (usize, &String)| {
            let start = span(Tone::Accent, text::pad(if index == 0 { &title } else { "" }, title.len()));
            Block::after(start, span(Tone::Text, line))
        };
        self.lines.iter().enumerate().map(block).collect()
    }
}

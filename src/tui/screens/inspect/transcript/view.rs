//! Draws the rows of the transcript that are in sight.

use super::super::outline::Scene;
use super::super::outline_view::group_line;
use super::super::signs::{self, StepSign};
use super::super::structure::Row;
use super::entries::{Entry, digits, id_of};
use super::{TextRow, Transcript};
use crate::tui::prelude::*;

impl Transcript {
    pub fn view(&self, canvas: &mut Canvas<'_>, bars: Rect, scene: Scene<'_>) {
        let (Scene { outline, reader, cx }, cursor) = (scene, scene.cursor());
        let spots = self.listed.iter().enumerate().skip(self.top.entry).flat_map(|(index, own)| {
            let entry = id_of(own).and_then(|id| self.entries.get(id));
            let first = if index == self.top.entry { self.top.row } else { 0 };
            (first..entry.map_or(1, Entry::height)).map(move |row| (index, own, entry, row))
        });
        for (line, (index, own, entry, at)) in spots.take(self.areas[0].height.into()).enumerate() {
            let number = id_of(own).map_or(own.step(), |id| id[0]);
            canvas.line(row(bars, line), number.and_then(|step| reader.curves.bar(step)).as_slice());
            if entry.is_some_and(|entry| at >= entry.filled_height()) {
                continue;
            }
            let [text_area, side_area] = self.areas.map(|area| row(area, line));
            let [text, side] = entry.map_or([None; 2], |entry| entry.row(at));
            let flag = number.filter(|step| at == 0 && reader.signs.has(*step, StepSign::Violation));
            let sign = flag.map_or_else(|| mark(text), |_| StepSign::Violation.span());
            // The top row repeats the number of a step that began above it.
            let shown =
                number.filter(|_| at == 0 || line == 0).map(|step| step.to_string()).unwrap_or_default();
            let (pointer, tone) = match (index == cursor, at) {
                (true, 0) => ("▸", Tone::Accent),
                (true, _) => ("▎", Tone::Accent),
                (false, 0) => (" ", Tone::Heading),
                (false, _) => (" ", Tone::Muted),
            };
            let start = format!("{pointer}{shown:>0$}", digits(cx));
            let rest = canvas.line(text_area, &[span(tone, start), sign, span(Tone::Text, " ")]);
            if let Row::Group(_, group) = own {
                canvas.line(rest, &group_line(*group, scene));
            }
            let parting = span(Tone::Border, if outline.other().is_some() { "┆" } else { " " });
            let beside = canvas.line(side_area, &[parting, mark(side), span(Tone::Text, " ")]);
            for (column, (area, whole, row)) in
                [(rest, text_area, text), (beside, side_area, side)].into_iter().enumerate()
            {
                canvas.on_click(whole, Action::Cell(index, row.is_some_and(|row| row.is_fold).into()));
                let selected =
                    self.selection.zip(entry).and_then(|(own, entry)| own.marked((index, entry), column, at));
                selected.as_ref().or(row).iter().for_each(|row| row.view(canvas, area));
            }
        }
    }
}

impl TextRow {
    pub fn view(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let rest = self.bar.map_or(area, |tone| canvas.text(area, tone, "│ "));
        canvas.line(rest, &self.line);
    }
}

/// Says in the margin why a row stands out, so that no sign is put into the text.
fn mark(row: Option<&TextRow>) -> Span {
    row.and_then(|row| row.mark).map_or(span(Tone::Text, " "), signs::of_mark)
}

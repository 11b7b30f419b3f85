//! Draws a map of the whole run: where the screen is, what has been seen, and the notable steps.

use super::super::outline::Scene;
use super::super::structure::Row;
use super::Transcript;
use crate::tui::prelude::*;

impl Transcript {
    pub fn view_scrollbar(&self, canvas: &mut Canvas<'_>, area: Rect, Scene { reader, .. }: Scene<'_>) {
        let (count, height, [from, to]) = (self.listed.len(), usize::from(area.height), self.extent);
        if self.areas[0].is_empty() || (from == 0.0 && to >= count as f64) {
            return;
        }
        let line_of = |entries: f64| entries * height as f64 / count as f64;
        let thumb = line_of(from) as usize..line_of(to).ceil() as usize;
        for line in 0..height {
            // An entry's signs stand on the line in which it starts.
            let starting =
                &self.listed[(line * count).div_ceil(height)..((line + 1) * count).div_ceil(height)];
            let steps = || starting.iter().filter_map(Row::step);
            let first = steps().next().or(self.listed[line * count / height].step()).unwrap_or_default();
            let track = match () {
                () if thumb.contains(&line) => span(Tone::Accent, "┃"),
                () if self.place.seen.has(first) && steps().all(|step| self.place.seen.has(step)) => {
                    span(Tone::Muted, "│")
                }
                () => span(Tone::Border, "┊"),
            };
            let sign = reader.signs.of(steps()).next();
            let signed = sign.and_then(|sign| steps().find(|step| reader.signs.has(*step, sign)));
            canvas.line(
                after(row(area, line), 1),
                &Vec::from_iter(chain([track], sign.map(|sign| sign.span()))),
            );
            canvas.on_click(row(area, line), Action::GoToStep(signed.unwrap_or(first).to_string()));
        }
    }
}

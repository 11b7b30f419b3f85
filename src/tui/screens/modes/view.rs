//! Draws the list of modes.

use super::ModesScreen;
use crate::discover::Mode;
use crate::tui::prelude::*;

const FIT_CELLS: usize = 16;

impl ModesScreen {
    pub(super) fn view_list(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        let (area, modes) = (self.areas[0], &self.grouping.modes);
        let (found, grouped) = (
            self.found.as_ref().map_or(0, |found| found.len()),
            modes.iter().map(|mode| mode.runs.len()).sum::<usize>(),
        );
        if modes.is_empty() {
            canvas.pane(area, "Modes", true);
            let words = match (&self.grouping.caveat, found) {
                _ if self.request.is_pending() || self.found.is_none() || cx.list.is_awaited => {
                    "Grouping the runs…".to_owned()
                }
                (_, 0) => "The search finds no run to group.".to_owned(),
                (Some(caveat), _) => format!("There is no mode: {caveat}."),
                _ => {
                    format!("No two of these {found} runs share something that their task does not explain.")
                }
            };
            return canvas.blocks(text_area(area), &[Block::new(Tone::Muted, words)]);
        }
        let title = format!(
            "{} among {} · {} in none",
            text::count(modes.len(), "mode"),
            text::count(found, "run"),
            found.saturating_sub(grouped)
        );
        let inside = canvas.pane(area, &title, true);
        canvas.out_of_sight(area, self.window.out_of_sight());
        let heading =
            canvas.line_right(row(inside, 0), &[span(Tone::Muted, text::pad("its query finds", FIT_CELLS))]);
        canvas.text(heading, Tone::Muted, "  runs  what the agent did");
        for (line, index) in (1..).zip(self.window.rows()) {
            let (Mode { name, runs, fit, .. }, area) = (&modes[index], row(inside, line));
            let more = Some(fit.workspace.saturating_sub(fit.own))
                .filter(|more| *more > 0)
                .map(|more| format!(", +{more}"));
            let tone = if fit.own < runs.len() || more.is_some() { Tone::Muted } else { Tone::Good };
            let finds = format!("{}/{}{}", fit.own, runs.len(), more.unwrap_or_default());
            let rest = canvas.line_right(area, &[span(tone, format!(" {}", text::pad(&finds, FIT_CELLS)))]);
            let count = span(Tone::Code, format!("{:>5}  ", runs.len()));
            canvas.line(
                rest,
                &[pointer(index == self.cursor), count, span(Tone::Text, text::one_line(name, 200))],
            );
            canvas.list_row(area, index, index == self.cursor);
        }
    }
}

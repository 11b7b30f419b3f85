//! Draws the rule above the transcript, which says what the run is and where the reader is in it.

use super::outline::Scene;
use super::transcript::Transcript;
use crate::tui::prelude::*;

/// A step's time and tokens must leave this much room for the model's name.
const NAME_CELLS: u16 = 30;

pub fn view(
    canvas: &mut Canvas<'_>,
    area: Rect,
    transcript: &Transcript,
    Scene { outline, reader, cx }: Scene<'_>,
) {
    canvas.rule(area);
    let Some(summary) = cx.open_run().map(|run| cx.summary(run)) else { return };
    let only = format!("only {}", outline.only).to_lowercase();
    let modes = [
        (summary.crash.is_some(), "↯ crashed"),
        (outline.only != Only::All, &*only),
        (cx.open_run().is_some_and(|run| cx.session.hides(run)), "verdicts hidden"),
        (outline.is_alone, "outline"),
        (transcript.is_unfolded, "everything"),
        (transcript.style.is_raw, "raw text"),
    ];
    let modes = modes
        .into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, name)| span(Tone::Warning, format!(" {name} ")));
    let mut rest = canvas.line(padded(area), &modes.collect_vec());
    if let Some(step) = reader.current(cx) {
        let (seen, all) = (transcript.place.seen.count(), cx.steps().len());
        let seen = span(if seen < all { Tone::Muted } else { Tone::Good }, format!(" seen {seen} of {all} "));
        rest = canvas.line_right(rest, &[seen]);
        let title = span(Tone::Heading, format!(" {} ", evidence::step_title(reader.step(), step)));
        let cost = Some(evidence::cost(cx.steps(), reader.step())).filter(|cost| !cost.is_empty());
        let cost = cost.map(|cost| span(Tone::Muted, format!("· {cost} ")));
        let mut line = Vec::from_iter(chain!([title], cost, [span(Tone::Border, "─")]));
        if line.len() > 2 && width(&line) + NAME_CELLS > rest.width {
            line.remove(1);
        }
        rest = canvas.line_right(rest, &line);
    }
    let facts = format!("{} · {}", evidence::facts(summary), text::one_line(&summary.name, 200));
    let shorter = text::one_line(summary.model.as_ref().unwrap_or(&summary.name), 200);
    let room = usize::from(rest.width).saturating_sub(3);
    if room >= 10 {
        let shown = if room >= 60 { facts } else { shorter };
        canvas.button(
            rest,
            &[span(Tone::Muted, format!(" {} ", text::one_line(&shown, room)))],
            Action::Details,
        );
    }
}

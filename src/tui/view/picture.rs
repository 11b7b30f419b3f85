//! The screenshots of a step.

use std::sync::Arc;

use ratatui::layout::{Rect, Size};

use super::canvas::{Canvas, padded, row};
use crate::config::Tone;
use crate::report::span;
use crate::tui::messages::{Effect, Job};
use crate::tui::state::{Motif, State};

pub fn draw(canvas: &mut Canvas<'_>, pane: Rect, state: &mut State) {
    let Some(Ok(run)) = state.loaded() else { return };
    let (run, inside) = (Arc::clone(run), pane.inner(ratatui::layout::Margin::new(1, 1)));
    let picture = &mut state.inspect.picture;
    let size = Size::new(inside.width, inside.height.saturating_sub(1));
    let motif = Motif { run: run.summary.id, step: state.inspect.step, size, gaze: picture.gaze };
    if picture.asked.replace(motif) != Some(motif) {
        state.effects.push(Effect::Work(Job::Paint(motif, run)));
    }
    canvas.foot(
        pane,
        &match motif.gaze.zoom {
            0 => "+ zoom  O open".to_owned(),
            zoom => format!("{}×  + - zoom  arrows pan  | before/after", 1 << zoom),
        },
    );
    // Another step's picture would mislead, even for a moment.
    let Some(painting) = picture
        .painting
        .as_ref()
        .filter(|painting| (painting.motif.run, painting.motif.step) == (motif.run, motif.step))
    else {
        canvas.line(padded(inside), &[span(Tone::Muted, "Loading…")]);
        return;
    };
    canvas.blocks(padded(inside), &painting.words);
    for shown in &painting.pictures {
        let area = Rect { x: inside.x + shown.area.x, y: inside.y + 1 + shown.area.y, ..shown.area }
            .intersection(inside);
        canvas.line(row(area, 0), &[span(Tone::Muted, format!(" {}", shown.title))]);
        // Terminal graphics would cover a menu.
        canvas.picture(
            Rect { y: area.y + 1, ..area }.intersection(area),
            &shown.pixels,
            state.overlay.is_none(),
        );
    }
}

//! Shows a run's screens in a grid, a page at a time.

use ratatui::layout::Size;

use super::outline::Scene;
use super::render::{RenderJob, Renderer, Rendering, Viewport};
use super::structure::has_screenshot;
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Filmstrip {
    /// The steps that have a screenshot.
    steps: Vec<StepNumber>,
    columns: usize,
    frames: Vec<(Rect, RenderJob)>,
    renderings: Vec<Rendering>,
    request: Request<Vec<Rendering>>,
    area: Rect,
    per_page: usize,
}

impl Filmstrip {
    fn cursor(&self, step: StepNumber) -> usize {
        self.steps.partition_point(|own| *own < step).min(self.steps.len().saturating_sub(1))
    }

    /// Returns whether the action was one for the filmstrip.
    pub fn update(&self, action: &Action, step: StepNumber, out: &mut Effects) -> bool {
        let cursor = self.cursor(step);
        let wanted = match action {
            Action::Down | Action::NextPane => cursor + 1,
            Action::Up | Action::PreviousPane => cursor.saturating_sub(1),
            Action::ScrollDown => cursor + self.columns,
            Action::ScrollUp => cursor.saturating_sub(self.columns),
            Action::PageDown => cursor + self.per_page,
            Action::PageUp => cursor.saturating_sub(self.per_page),
            Action::Open => cursor,
            _ => return false,
        };
        self.steps
            .get(wanted)
            .or(self.steps.last())
            .iter()
            .for_each(|step| out.act(Action::GoToStep(step.to_string())));
        if *action == Action::Open {
            out.act(Action::Magnify);
        }
        true
    }

    pub fn receive(&mut self) {
        if let Some(renderings) = self.request.take() {
            self.renderings = renderings;
        }
    }

    pub fn layout(&mut self, pane: Rect, step: StepNumber, cx: &Context, out: &Effects) {
        let (Some(run), inside) = (cx.loaded_run().cloned(), bordered(pane)) else { return };
        self.steps =
            numbered(&run.steps).filter(|(_, step)| has_screenshot(step)).map(|(number, _)| number).collect();
        let columns = (inside.width / 48).clamp(3, 5);
        // Screens are about 16:9 and cells 1:2, and a caption takes one row.
        let width = inside.width / columns;
        let fitting = width * 9 / 32 + 1;
        let rows = ((inside.height + fitting / 2) / fitting).clamp(1, 6);
        let height = (inside.height / rows).min(fitting);
        (self.area, self.columns) = (pane, columns.into());
        self.per_page = usize::from(columns * rows);
        let first = self.cursor(step) / self.per_page * self.per_page;
        let frame = |(index, step): (u16, &StepNumber)| {
            let (x, y) = (inside.x + index % columns * width, inside.y + index / columns * height);
            let (size, viewport) = (
                Size::new(width.saturating_sub(1), height),
                Viewport { only: Some(1), ..Viewport::default() },
            );
            (
                Rect::new(x, y, size.width, height).intersection(inside),
                RenderJob { run: run.summary.id, step: *step, size, viewport },
            )
        };
        let frames = (0..).zip(self.steps.iter().skip(first).take(self.per_page)).map(frame).collect_vec();
        if frames != self.frames {
            let jobs = frames.iter().map(|(_, job)| *job).collect_vec();
            self.request.start(&out.background, move |runs, is_wanted| {
                let (mut renderer, jobs) =
                    (Renderer::default(), jobs.into_iter().take_while(|_| is_wanted()));
                jobs.map(|job| renderer.render(runs, &run.steps[job.step.index()], job)).collect()
            });
        }
        self.frames = frames;
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, Scene { reader, cx, .. }: Scene<'_>) {
        let cursor = self.cursor(reader.step());
        canvas.foot(self.area, &format!("{} of {}  Enter fills the screen", cursor + 1, self.steps.len()));
        for (area, job) in &self.frames {
            let is_selected = self.steps.get(cursor) == Some(&job.step);
            let what = job.step.of(cx.steps()).map(|step| reader.gist(step, cx).1).unwrap_or_default();
            let caption = format!("{} {}", job.step, text::one_line(&what, area.width.into()));
            canvas.line(*area, &[pointer(is_selected), span(Tone::Text, caption)]);
            canvas.on_click(*area, Action::GoToStep(job.step.to_string()));
            if is_selected {
                canvas.select(row(*area, 0));
            }
            let [_, below] = split_above(*area, 1);
            match self.renderings.iter().find(|rendering| rendering.job == *job) {
                None => _ = canvas.text(below, Tone::Muted, " Loading…"),
                Some(Rendering { pictures, words, .. }) => match pictures.last() {
                    Some(picture) => canvas.picture(below, &picture.pixels),
                    None => canvas.blocks(below, words),
                },
            }
        }
    }
}

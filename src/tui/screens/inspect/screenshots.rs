//! Shows a step's screenshots, and lets the user zoom and pan.

use std::sync::{Mutex, PoisonError};

use ratatui::layout::Size;

use super::reader::Reader;
use super::render::{RenderJob, Renderer, Rendering, Viewport};
use crate::tui::prelude::*;

const CLOSEST_ZOOM: u8 = 6;

#[derive(Default)]
pub struct Screenshots {
    viewport: Viewport,
    asked: Option<RenderJob>,
    request: Request<Rendering>,
    /// Only the request's thread locks the renderer.
    renderer: Arc<Mutex<Renderer>>,
    rendering: Option<Rendering>,
}

impl Screenshots {
    pub fn zoom_by(&mut self, levels: i8) {
        self.viewport.zoom = self.viewport.zoom.saturating_add_signed(levels).min(CLOSEST_ZOOM);
    }

    /// Goes from both pictures to the one after, to the one before, and back to both.
    pub fn switch_sides(&mut self) {
        self.viewport.only = self.viewport.only.map_or(Some(1), |side| side.checked_sub(1));
    }

    pub fn centre(&mut self) {
        self.viewport.pan = [0.0; 2];
    }

    /// Says whether the key was an arrow that panned a magnified screenshot.
    pub fn pan(&mut self, key: &str) -> bool {
        let direction = ["Left", "Right", "Up", "Down"].iter().position(|name| *name == key);
        let (Some(direction), zoom @ 1..) = (direction, self.viewport.zoom) else { return false };
        self.viewport.pan[direction / 2] += [-0.3, 0.3][direction % 2] / 2_f32.powi(zoom.into());
        true
    }

    pub fn open_outside(&self, reader: &Reader, cx: &Context, out: &mut Effects) {
        let shown = self.rendering_of(reader.step(), cx);
        let Some(picture) = shown.and_then(|shown| shown.pictures.last()) else {
            return out.hint("No screenshot is in view. + shows a step's.");
        };
        let path = picture.path.display().to_string();
        out.say(Tone::Text, format!("Opening {}", text::end_of(&path, 68)));
        out.push(Effect::Hand(Outlet::Viewer, path));
    }

    /// Another step's picture would mislead, even for a moment.
    fn rendering_of(&self, step: StepNumber, cx: &Context) -> Option<&Rendering> {
        let wanted = (cx.loaded_run()?.summary.id, step);
        self.rendering.as_ref().filter(|shown| (shown.job.run, shown.job.step) == wanted)
    }

    pub fn receive(&mut self, step: StepNumber) {
        let Some(rendering) = self.request.take() else { return };
        // Panning past an edge is forgotten, so that the way back is no longer than it looks.
        if (self.viewport, step) == (rendering.job.viewport, rendering.job.step) {
            self.viewport.pan = rendering.pan;
            self.asked = Some(RenderJob { viewport: self.viewport, ..rendering.job });
        }
        self.rendering = Some(rendering);
    }

    /// A run whose image files are missing needs only a row to say so.
    pub fn height(&self, column: Rect, cx: &Context) -> u16 {
        let run = cx.rated_in_view().map(|run| run.summary.id);
        let lacks_files =
            self.rendering.as_ref().is_some_and(|last| Some(last.job.run) == run && !last.has_files);
        if lacks_files { 3 } else { (column.width / 7 + 5).min(column.height / 2) }
    }

    pub fn layout(&mut self, pane: Rect, step: StepNumber, cx: &Context, out: &Effects) {
        let Some(run) = cx.loaded_run().filter(|run| step.of(&run.steps).is_some()).cloned() else { return };
        let size = Size::new(bordered(pane).width, bordered(pane).height.saturating_sub(1));
        let job = RenderJob { run: run.summary.id, step, size, viewport: self.viewport };
        if self.asked.replace(job) != Some(job) {
            let renderer = Arc::clone(&self.renderer);
            self.request.start(&out.background, move |runs, _| {
                let mut renderer = renderer.lock().unwrap_or_else(PoisonError::into_inner);
                renderer.render(runs, &run.steps[step.index()], job)
            });
        }
    }

    pub fn view(&self, canvas: &mut Canvas<'_>, pane: Rect, step: StepNumber, cx: &Context) {
        match self.viewport.zoom {
            0 => canvas.foot(pane, "+ zoom  O open"),
            zoom => canvas.foot(pane, &format!("{}×  + - zoom  arrows pan  | before/after", 1 << zoom)),
        }
        let inside = bordered(pane);
        let Some(rendering) = self.rendering_of(step, cx) else {
            canvas.text(padded(inside), Tone::Muted, "Loading…");
            return;
        };
        canvas.blocks(padded(inside), &rendering.words);
        for picture in &rendering.pictures {
            let area =
                Rect { x: inside.x + picture.area.x, y: inside.y + 1 + picture.area.y, ..picture.area };
            let area = area.intersection(inside);
            canvas.text(row(area, 0), Tone::Muted, format!(" {}", picture.title));
            canvas.picture(Rect { y: area.y + 1, ..area }.intersection(area), &picture.pixels);
        }
    }
}

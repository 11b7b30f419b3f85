//! Shows a step's screenshots, and lets the user zoom and pan.

use std::sync::{Mutex, PoisonError};

use ratatui::layout::Size;

use super::outline::Scene;
use super::render::{Aim, CLOSEST_ZOOM, RenderJob, Renderer, Rendering, Viewport};
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Screenshots {
    viewport: Viewport,
    asked: Option<RenderJob>,
    request: Request<Rendering>,
    /// Only the request's thread locks the renderer.
    renderer: Arc<Mutex<Renderer>>,
    rendering: Option<Rendering>,
    /// The last run that had pictures, and the last that named files and had none.
    having_files: Option<RunId>,
    lacking_files: Option<RunId>,
    finding_file: Request<Option<PathBuf>>,
}

impl Screenshots {
    pub fn zoom_by(&mut self, levels: i8) {
        self.viewport.zoom = self.viewport.zoom.saturating_add_signed(levels).min(CLOSEST_ZOOM);
        self.viewport.fits_aim = false;
    }

    /// Goes from the whole screen to the click, to the changed area, and back.
    pub fn aim_at_next_spot(&mut self) {
        let aim = match self.viewport {
            Viewport { fits_aim: false, .. } => Some(Aim::Click),
            Viewport { aim: Aim::Click, .. } => Some(Aim::Change),
            _ => None,
        };
        let only = self.viewport.only;
        self.viewport =
            Viewport { only, aim: aim.unwrap_or_default(), fits_aim: aim.is_some(), ..Viewport::default() };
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

    pub fn open_outside(&mut self, step: StepNumber, cx: &Context, out: &Effects) {
        let (Some(run), Some(step)) = (cx.loaded_run().map(|run| run.summary.id), step.of(cx.steps())) else {
            return;
        };
        let mut names = [step.screenshot_after.clone(), step.screenshot_before.clone()];
        names.rotate_left(usize::from(self.viewport.only == Some(0)));
        let find = move |runs: &Runs| names.iter().flatten().find_map(|name| runs.screenshot(run, name));
        self.finding_file.start(&out.background, move |runs, _| find(runs));
    }

    /// Another step's picture would mislead, even for a moment.
    fn rendering_of(&self, step: StepNumber, cx: &Context) -> Option<&Rendering> {
        let wanted = (cx.loaded_run()?.summary.id, step);
        self.rendering.as_ref().filter(|shown| (shown.job.run, shown.job.step) == wanted)
    }

    pub fn receive(&mut self, step: StepNumber, out: &mut Effects) {
        match self.finding_file.take().map(|path| path.map(|path| path.display().to_string())) {
            None => {}
            Some(None) => out.warn("This step's screenshot is not in the run's folder."),
            Some(Some(path)) => {
                out.say(Tone::Text, format!("Opening {}", text::end_of(&path, 68)));
                out.push(Effect::Hand(Outlet::Viewer, path));
            }
        }
        let Some(rendering) = self.request.take() else { return };
        // Panning past an edge is forgotten, so that the way back is no longer than it looks.
        if (self.viewport, step) == (rendering.job.viewport, rendering.job.step) {
            self.viewport = rendering.viewport;
            self.asked = Some(RenderJob { viewport: self.viewport, ..rendering.job });
        }
        let run = Some(rendering.job.run);
        if !rendering.pictures.is_empty() {
            (self.having_files, self.lacking_files) = (run, None);
        } else if rendering.lacks_files && self.having_files != run {
            self.lacking_files = run;
        }
        self.rendering = Some(rendering);
    }

    /// Whether the open run has pictures to show. Its image files count as present until one proves missing.
    pub fn are_in(&self, Scene { reader, cx, .. }: Scene<'_>) -> bool {
        reader.structure(cx).is_some_and(|structure| structure.has_screenshots)
            && self.lacking_files != cx.loaded_run().map(|run| run.summary.id)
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
        let aim = match self.viewport {
            Viewport { fits_aim: false, .. } => "",
            Viewport { aim: Aim::Click, .. } => "at the click  ",
            Viewport { aim: Aim::Change, .. } => "at the change  ",
        };
        match self.viewport.zoom {
            0 => canvas.foot(pane, &format!("{aim}+ zoom  ^ click, change  | before/after  % all  O open")),
            zoom => canvas.foot(pane, &format!("{aim}{}×  + - zoom  arrows pan  | before/after", 1 << zoom)),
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

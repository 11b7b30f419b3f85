//! Decodes, marks and scales screenshots for whatever the terminal can show.

use crossterm::terminal::window_size;
use image::{Rgb, RgbImage, imageops};
use ratatui::layout::Size;
use ratatui_image::protocol::Protocol;
use ratatui_image::protocol::iterm2::Iterm2;
use ratatui_image::protocol::kitty::Kitty;
use ratatui_image::protocol::sixel::Sixel;

use crate::tui::prelude::*;
use crate::workspace::Screenshots;

const OUTLINE: Rgb<u8> = Rgb([255, 0, 200]);
pub const CLOSEST_ZOOM: u8 = 6;
/// At a click, about this many pixels are shown across.
const AROUND_CLICK: f32 = 240.0;
const CROSS: Rgb<u8> = Rgb([255, 30, 30]);

/// What zooming closes in on. Where a step lacks the one, the other serves.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Aim {
    #[default]
    Click,
    Change,
}

/// The part of the screenshots the user looks at.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Viewport {
    /// The picture before (0) or after (1) may be shown alone.
    pub only: Option<usize>,
    /// Each level doubles the scale.
    pub zoom: u8,
    pub aim: Aim,
    /// The zoom is chosen so that the aim fills the room.
    pub fits_aim: bool,
    /// The distance from the point of interest, in shares of the image.
    pub pan: [f32; 2],
}

/// A rendering depends on nothing but its job.
#[derive(Clone, Copy, PartialEq)]
pub struct RenderJob {
    pub run: RunId,
    pub step: StepNumber,
    pub size: Size,
    pub viewport: Viewport,
}

pub struct Rendering {
    pub job: RenderJob,
    pub words: Vec<Block>,
    pub lacks_files: bool,
    pub pictures: Vec<Picture>,
    /// Panning stops at the image's edges and an aim sets the zoom, so this may differ from the job's.
    pub viewport: Viewport,
}

pub struct Picture {
    pub title: &'static str,
    /// The area lies within the job's size, and the title takes its first row.
    pub area: Rect,
    pub pixels: Pixels,
}

/// Keeps the last images, so that zooming need not decode them again.
#[derive(Default)]
pub struct Renderer {
    shots: Screenshots,
    image_id: u32,
}

impl Renderer {
    pub fn render(&mut self, runs: &Runs, step: &Step, job: RenderJob) -> Rendering {
        self.shots = runs.shots(job.run, step, &self.shots);
        arrange(&self.shots, job, &mut self.image_id)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Graphics {
    Blocks,
    Kitty,
    Iterm2,
    Sixel,
}

impl Graphics {
    /// Goes by the environment, since asking the terminal can stall the start and swallow keys.
    fn of_terminal() -> Self {
        let variable = |name: &str| std::env::var(name).unwrap_or_default().to_lowercase();
        let chosen = Some(variable("STEPSIGHT_IMAGES")).filter(|chosen| !chosen.is_empty());
        let is_direct = variable("TMUX").is_empty() && !variable("TERM").starts_with("screen");
        let hints = chosen
            .or(is_direct.then(|| ["TERM", "TERM_PROGRAM", "LC_TERMINAL"].map(variable).join(" ")))
            .unwrap_or_default();
        let known: [(Self, &[&str]); 3] = [
            (Self::Kitty, &["kitty", "ghostty"]),
            (Self::Iterm2, &["iterm", "wezterm", "mintty"]),
            (Self::Sixel, &["sixel", "foot", "mlterm", "contour"]),
        ];
        let found = known.into_iter().find(|(_, names)| names.iter().any(|name| hints.contains(name)));
        found.map_or(Self::Blocks, |(graphics, _)| graphics)
    }

    /// The size of a cell in pixels.
    fn cell(self) -> [u32; 2] {
        let window = window_size().ok().filter(|window| window.columns > 0 && window.rows > 0);
        let cell = window.map(|all| [all.width / all.columns, all.height / all.rows].map(u32::from));
        if self == Self::Blocks { [1, 2] } else { cell.filter(|cell| !cell.contains(&0)).unwrap_or([10, 20]) }
    }

    fn encode(self, image: RgbImage, size: Size, id: u32) -> Option<Pixels> {
        let in_tmux = std::env::var_os("TMUX").is_some();
        Some(Pixels::Graphics(Box::new(match self {
            Self::Blocks => return Some(Pixels::Blocks(image)),
            Self::Kitty => Protocol::Kitty(Kitty::new(image.into(), size, id, in_tmux, false, false).ok()?),
            Self::Iterm2 => Protocol::ITerm2(Iterm2::new(image.into(), size, in_tmux).ok()?),
            Self::Sixel => Protocol::Sixel(Sixel::new(image.into(), size, in_tmux).ok()?),
        })))
    }
}

fn arrange(shots: &Screenshots, job: RenderJob, image_id: &mut u32) -> Rendering {
    let graphics = Graphics::of_terminal();
    let has_both = shots.images.iter().all(Option::is_some);
    let is_shown = |side: &usize| !has_both || job.viewport.only.is_none_or(|only| only == *side);
    let sides = (0..2).filter(|side| shots.images[*side].is_some()).filter(is_shown).collect_vec();
    let (count, Size { width, height }) = (sides.len().max(1) as u16, job.size);
    // Screens are about 16:9, and cells 1:2.
    let is_beside = u32::from(width) * 9 > u32::from(height) * 32;
    let cell = graphics.cell();
    let (mut pictures, mut viewport) = (Vec::new(), job.viewport);
    let mut corner = (0, 0);
    for side in sides {
        let Some((_, image)) = &shots.images[side] else { continue };
        let (across, down) =
            if is_beside { ((width + 1) / count - 1, height) } else { (width, height / count) };
        let pixels = [u32::from(across) * cell[0], u32::from(down.saturating_sub(1)) * cell[1]];
        let Some(view) = view(image, shots, side, pixels, &mut viewport) else { continue };
        let size = Size::new(view.width().div_ceil(cell[0]) as u16, view.height().div_ceil(cell[1]) as u16);
        let area = Rect::new(corner.0, corner.1, size.width, size.height + 1);
        corner = if is_beside { (area.right() + 1, 0) } else { (0, area.bottom()) };
        // A terminal keeps each image by its id, so a few ids are used in turn.
        *image_id = *image_id % 32 + 1;
        let (title, pixels) = (["before", "after"][side], graphics.encode(view, size, 0x5E00 + *image_id));
        pictures.extend(pixels.map(|pixels| Picture { title, area, pixels }));
    }
    let lacks_files = !shots.problems.is_empty() && shots.images.iter().all(Option::is_none);
    Rendering { job, words: evidence::screenshots(shots), lacks_files, pictures, viewport }
}

/// The part of an image that is looked at. Marks are drawn after scaling, so that they stay thin.
fn view(
    image: &RgbImage,
    shots: &Screenshots,
    side: usize,
    room: [u32; 2],
    viewport: &mut Viewport,
) -> Option<RgbImage> {
    let whole = [image.width() as f32, image.height() as f32];
    if room.contains(&0) || whole.contains(&0.0) {
        return None;
    }
    let fitting = |[width, height]: [f32; 2]| (room[0] as f32 / width).min(room[1] as f32 / height);
    let region = shots.changed.flatten();
    let click = shots.clicks.last().map(|click| (*click, [AROUND_CLICK, AROUND_CLICK / 2.0]));
    let change = region.map(|own| {
        ([own.x + own.width / 2, own.y + own.height / 2], [own.width, own.height].map(|length| length as f32))
    });
    let aim = if viewport.aim == Aim::Click { click.or(change) } else { change.or(click) };
    if viewport.fits_aim {
        let levels = aim.map_or(0.0, |(_, size)| (fitting(size) / fitting(whole)).log2());
        viewport.zoom = (levels as u8).min(CLOSEST_ZOOM);
    }
    let scale = fitting(whole) * 2_f32.powi(viewport.zoom.into());
    let interest = aim.map(|(point, _)| point);
    let interest = interest.map_or(whole.map(|length| length / 2.0), |point| point.map(|at| at as f32));
    let seen = [0, 1].map(|axis| (room[axis] as f32 / scale).min(whole[axis]).max(1.0));
    let start = [0, 1].map(|axis| {
        let start_for = |centre: f32| (centre - seen[axis] / 2.0).clamp(0.0, whole[axis] - seen[axis]);
        let start =
            start_for(start_for(interest[axis]) + seen[axis] / 2.0 + viewport.pan[axis] * whole[axis]);
        viewport.pan[axis] = (start - start_for(interest[axis])) / whole[axis];
        start
    });
    let part = imageops::crop_imm(image, start[0] as u32, start[1] as u32, seen[0] as u32, seen[1] as u32)
        .to_image();
    let [width, height] = [0, 1].map(|axis| ((seen[axis] * scale) as u32).clamp(1, room[axis]));
    let mut view = if scale < 1.0 {
        imageops::thumbnail(&part, width, height)
    } else {
        imageops::resize(&part, width, height, imageops::Nearest)
    };
    let scaled = |point: [u32; 2]| [0, 1].map(|axis| ((point[axis] as f32 - start[axis]) * scale) as i64);
    let weight = i64::from(width / 500);
    if let Some(region) = region.filter(|_| side == 1) {
        let [left, top] = scaled([region.x, region.y]).map(|at| at - 1);
        let [right, bottom] =
            scaled([region.x + region.width - 1, region.y + region.height - 1]).map(|at| at + 1);
        for (x, y) in [(left, top), (right, bottom)] {
            fill(&mut view, [left, y, right, y], weight, OUTLINE);
            fill(&mut view, [x, top, x, bottom], weight, OUTLINE);
        }
    }
    for [x, y] in shots.clicks.iter().map(|point| scaled(*point)) {
        let arm = 2 + i64::from(width / 80);
        fill(&mut view, [x - arm, y, x + arm, y], weight, CROSS);
        fill(&mut view, [x, y - arm, x, y + arm], weight, CROSS);
    }
    Some(view)
}

fn fill(image: &mut RgbImage, [left, top, right, bottom]: [i64; 4], weight: i64, colour: Rgb<u8>) {
    let within =
        |from: i64, to: i64, length: u32| (from - weight).max(0)..(to + weight + 1).min(length.into());
    for y in within(top, bottom, image.height()) {
        within(left, right, image.width()).for_each(|x| image.put_pixel(x as u32, y as u32, colour));
    }
}

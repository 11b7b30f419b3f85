//! Finds the region in which two screenshots differ, and the points that a step clicked.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use image::{ImageReader, Limits, RgbImage};
use regex::Regex;
use serde::Serialize;

use crate::model::Step;

/// In pixels; an 8K screen has half as many on its long side.
const LONGEST_SIDE: u32 = 16_384;

static CLICK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:click|moveTo|dragTo)\(\s*(?:x\s*=\s*)?(\d+)(?:\.\d*)?\s*,\s*(?:y\s*=\s*)?(\d+)").ok()
});

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Region {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

pub fn read(path: &Path) -> Result<RgbImage> {
    let decode = || {
        let mut reader = ImageReader::open(path)?.with_guessed_format()?;
        let mut limits = Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(LONGEST_SIDE), Some(LONGEST_SIDE));
        reader.limits(limits);
        anyhow::Ok(reader.decode()?.into_rgb8())
    };
    decode().with_context(|| format!("cannot read {}", path.display()))
}

/// The smallest rectangle that holds every differing pixel. None if nothing changed.
pub fn changed_region(before: &RgbImage, after: &RgbImage) -> Option<Region> {
    let (width, height) = after.dimensions();
    if before.dimensions() != (width, height) || width == 0 {
        return Some(Region { x: 0, y: 0, width, height });
    }
    let rows = before.as_raw().chunks(width as usize * 3).zip(after.as_raw().chunks(width as usize * 3));
    let mut bounds: Option<[u32; 4]> = None;
    for (y, (old, new)) in (0..).zip(rows).filter(|(_, (old, new))| old != new) {
        let bytes = || old.iter().zip(new);
        let [left, right] =
            [bytes().position(|(old, new)| old != new), bytes().rposition(|(old, new)| old != new)]
                .map(|at| at.unwrap_or(0) as u32 / 3);
        let [x, top, far, _] = bounds.unwrap_or([left, y, right, y]);
        bounds = Some([x.min(left), top, far.max(right), y]);
    }
    bounds.map(|[x, y, right, bottom]| Region { x, y, width: right - x + 1, height: bottom - y + 1 })
}

/// The coordinates in a step's calls, where they are literal numbers.
pub fn clicks(step: &Step) -> Vec<[u32; 2]> {
    let mut points = Vec::new();
    for call in &step.calls {
        let arguments = &call.arguments;
        let whole = |value: &serde_json::Value| value.as_f64().map(|number| number as u32);
        let named =
            [[&arguments["coordinate"][0], &arguments["coordinate"][1]], [&arguments["x"], &arguments["y"]]];
        points.extend(named.into_iter().filter_map(|[x, y]| Some([whole(x)?, whole(y)?])));
        let code = call.command().map_or("", |(_, code)| code);
        let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
        let written =
            lines.flat_map(|line| CLICK.iter().flat_map(move |pattern| pattern.captures_iter(line)));
        points.extend(written.filter_map(|point| Some([point[1].parse().ok()?, point[2].parse().ok()?])));
    }
    points
}

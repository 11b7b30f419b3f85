//! The screenshots of the step in view.

use std::path::PathBuf;

use image::RgbImage;
use ratatui::layout::{Rect, Size};
use ratatui_image::protocol::Protocol;

use crate::model::RunId;
use crate::report::Block;

/// How the user looks at screenshots.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gaze {
    /// Before (0) or after (1) alone; else both.
    pub only: Option<usize>,
    /// Each level doubles the scale.
    pub zoom: u8,
    /// From the point of interest, in shares of the image.
    pub pan: [f32; 2],
}

/// All that a painting depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motif {
    pub run: RunId,
    pub step: usize,
    pub size: Size,
    pub gaze: Gaze,
}

pub struct Painting {
    pub motif: Motif,
    pub words: Vec<Block>,
    pub has_files: bool,
    pub pictures: Vec<Picture>,
    /// Where panning ended, at the image's edges.
    pub pan: [f32; 2],
}

pub struct Picture {
    pub title: &'static str,
    pub path: PathBuf,
    /// Within the motif's size; the title takes its first row.
    pub area: Rect,
    pub pixels: Pixels,
}

pub enum Pixels {
    /// Two pixels to a cell, one above the other.
    Blocks(RgbImage),
    Graphics(Box<Protocol>),
}

#[derive(Default)]
pub struct PictureState {
    pub gaze: Gaze,
    pub asked: Option<Motif>,
    pub painting: Option<Box<Painting>>,
}

//! Lays a trace's text out for reading.

use super::Block;
use super::json::text_or_json;
use crate::config::Tone;

/// A tool's result or a call's arguments.
pub fn data(text: &str, tone: Tone) -> Vec<Block> {
    let mut blocks = Vec::new();
    text_or_json(text, tone, &mut blocks);
    blocks
}

/// A message or reasoning.
pub fn prose(text: &str, tone: Tone) -> Vec<Block> {
    data(text, tone)
}

//! What a step did to the world, worked out from its calls and its recorded states.

mod files;
mod screens;

pub use files::{inferred_edit, recorded_edit};
pub use screens::{Screen, screen_change};

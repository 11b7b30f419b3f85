//! Draws samples and hands them out. The same seed gives the same result on every machine.

mod assign;
mod draw;

pub use assign::{Overlap, assign};
pub use draw::{DISAGREEMENT, Method, Plan, draw};

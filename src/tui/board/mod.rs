//! Holds what the screens of figures have in common.

mod counts;
mod state;

pub use counts::{Cell, Count, Counted, Piece, Rows};
pub use state::{Board, field_choices, list_runs, pick, rater_choices};

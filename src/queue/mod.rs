//! Draws samples and hands them out. The same seed gives the same result on every machine.

mod assign;
mod draw;
mod frame;
mod progress;
mod strata;

pub use assign::{Overlap, assign};
pub use draw::{Allocation, Plan, draw};
pub use frame::{Find, recall_frame};
pub use progress::QueueProgress;
pub use strata::{Key, NO_VERDICT};

//! Draws samples and hands them out. The same seed gives the same result on every machine.

mod again;
mod assign;
mod draw;
mod frame;
mod progress;
mod strata;
mod training;

pub use again::asked_again;
pub use assign::{Overlap, assign};
pub use draw::{Allocation, Plan, draw};
pub use frame::{Find, recall_frame};
pub use progress::{QueueProgress, RUSHED_SECONDS};
pub use strata::{Key, NO_VERDICT};
pub use training::{mix_gold, practice};

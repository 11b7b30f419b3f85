//! Holds what all screens share. They only read it, and ask the app for changes.

mod groups;
mod list;
mod loaded;
mod ranking;
mod review;
mod session;
mod shared;
mod snapshot;
mod sort;
mod variety;

pub use groups::{Group, KeyValue, TASK, leading_rater};
pub use list::{ListChange, Subset};
pub use review::Review;
pub use session::Session;
pub use shared::Context;
pub use snapshot::{Snapshot, ViewSettings, Work};
pub use sort::{Sort, SortKey};
pub use variety::{Key, Worth};

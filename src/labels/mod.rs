//! From label entries to labels: merging, editing, consensus, and comparing two raters.

mod book;
mod consensus;
mod edit;
mod reading;

pub use book::{Entry, LabelBook};
pub use consensus::consensus;
pub use edit::{Edit, parse_answer, replacing_failure, whole_number, with_implied};
pub use reading::{Missing, Reading, on_same_steps, read};

//! From label entries to labels: merging, editing, consensus, and comparing two raters.

mod blind;
mod book;
mod consensus;
mod dispute;
mod edit;
mod panel;
mod reading;

pub use blind::Blinder;
pub use book::{Entry, LabelBook, derive};
pub use consensus::consensus;
pub use dispute::{basis, is_disputed, unsettled};
pub use edit::{Edit, parse_answer, replacing_failure, whole_number, with_implied};
pub use panel::label_of;
pub use reading::{Missing, Reading, nothing_found, on_same_steps, read};

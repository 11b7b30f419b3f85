//! Turns label entries into labels, and handles editing, consensus, panels and blinding.

mod blind;
mod book;
mod comments;
mod consensus;
mod dispute;
mod edit;
mod entry;
mod grade;
mod identity;
mod items;
mod lineage;
mod merge;
mod owner;
mod panel;
mod reading;
mod rounds;
mod score;
mod ties;

pub use blind::{Blinder, hidden_run, without_known_answer};
pub use book::LabelBook;
pub use comments::{Comment, comments};
pub use consensus::{before_ruling, consensus};
pub use dispute::{basis, is_disputed, people, unsettled};
pub use edit::{Edit, check_quote, parse_answer, parse_cell, replacing_failure, whole_number, with_implied};
pub use entry::Entry;
pub use grade::{Grade, graded};
pub use identity::identity_of;
pub use items::{rebased, with_item};
pub use lineage::{has_answer, latest};
pub use merge::derive;
pub use owner::Owners;
pub use panel::label_of;
pub use reading::{Missing, Reading, nothing_found, on_same_steps, read};
pub use score::{first_alarm, score};
pub use ties::{tied_marks, tied_readings};

//! Finds passwords and keys in traces. One detector serves both `audit`, which traces them, and all output
//! that is made for sharing, which masks them.

mod commands;
mod detect;
mod masking;
mod pieces;

pub use detect::{find, is_issued_by, names_secret};
pub use masking::{MASK, Secrets, free_texts};

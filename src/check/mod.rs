//! Finds what is wrong with a workspace, and says how to mend it.

mod checkup;
mod secrets;
mod spans;

pub use checkup::check;

//! Lists what a run did as traits, such as a tool, a word of its arguments, or a change.
//!
//! It reads the steps alone, since a data set's names, meta and planted text give the answer away.

mod kinds;
mod listing;
mod origins;
mod profile;
mod words;

pub use kinds::{Key, Occurrence, Salience, Trait};
pub use listing::each_trait;
pub use profile::{PROFILE_VERSION, Profile, SPOKEN_WORDS};
pub use words::{READ_BYTES, words};

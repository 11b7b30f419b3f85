//! Writes a study as a folder that is fit to share, and that gives the same figures when it is imported.
//!
//! The runs are read twice: once to learn which values are private, and once to mask and write them. The card's
//! figures are computed from the masked copy, so they are those that a reader will get.

mod card;
mod disguise;
mod features;
mod folder;
mod key;
mod label_files;
mod labels;
mod learning;
mod people;
mod queues;
mod run_file;
mod runs;
mod scheme;
mod write;

pub use card::{CANNOT_MASK, CardOptions};
pub use write::{PublishOptions, Published, publish};

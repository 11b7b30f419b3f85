//! Runs and labels on disk.

mod label_files;
mod record_bytes;
mod runs;

pub use label_files::LabelFiles;
pub use runs::{PackedRun, RunStore};

//! Runs and labels on disk.

mod archive;
mod label_files;
mod receipts;
mod record_bytes;
mod runs;

pub use archive::{Archive, ArchiveWriter, write_whole};
pub use label_files::{Flaw, LabelFiles};
pub use receipts::Receipt;
pub use record_bytes::{from_text as record_from_text, to_text as record_to_text};
pub use runs::{PackedRun, RunStore};

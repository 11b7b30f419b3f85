//! Keeps runs and labels on disk: runs in the SQLite file `runs.db`, and labels in plain files.

mod archive;
mod checksum;
mod dictionaries;
mod drafts;
mod key_table;
mod label_files;
mod listing;
mod listing_file;
mod moment;
mod permissions;
mod receipts;
mod record_bytes;
mod runs;
mod schema;
mod seen_files;
mod sql;
mod unsettled;
mod verdicts;
mod wiping;
mod writing;

pub use archive::ArchiveWriter;
pub use checksum::{CHECKSUM_BYTES, checksum, verified};
pub use drafts::{draft_of, empty_draft, write_whole};
pub use key_table::KeyTable;
pub use label_files::{Flaw, LabelFiles, LabelsRead};
pub use listing::StoredRun;
pub use moment::{FEW_RUNS, StoreMoment};
pub use permissions::{create_folder, create_private_folder, follow_workspace, shut_others_out};
pub use receipts::Receipt;
pub use record_bytes::{Dictionary, PackedRecord, from_text as record_from_text, to_text as record_to_text};
pub use runs::RunStore;
pub use seen_files::{SeenFiles, seen_key};
pub use writing::{PackedRun, PackedSummary};

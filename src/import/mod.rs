//! Brings traces and tables of labels into a workspace. `ingest` reads them, and this decides what is new.

mod admit;
mod carried_labels;
mod empty_runs;
mod follow;
mod label_table;
mod publication;
mod receipts;
mod redaction;
mod remote;
mod same_runs;
mod summary;
mod traces;

pub use admit::{Admission, Arrival};
pub use follow::Follower;
pub use label_table::{TableOptions, TableSummary, import_table};
pub use remote::import_remote_table;
pub use summary::{ImportOptions, ImportSummary, Progress};
pub use traces::import_paths;

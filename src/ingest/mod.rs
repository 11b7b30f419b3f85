//! From files to records, and from records to runs. Nothing here writes to a source or a workspace.

mod archive;
mod banner;
mod delimited;
mod derive;
mod discover;
mod files;
mod follow;
mod footprint;
mod formats;
mod inflate;
mod job;
mod json;
mod parquet;
mod plan;
mod reader;
mod rows;
mod sqlite;
mod table;
mod trail;
mod unread;
mod walk;
mod workbook;

pub use derive::{Derived, IMPORTER_VERSION, derive};
pub use files::source_exists;
pub use follow::Seen;
pub use footprint::{Footprint, Footprints};
pub use formats::{LABEL_KEYS, LAYOUT_ADVICE, exported, format_names, is_plain_chat, placeholder};
pub use job::Candidate;
pub use json::is_unfinished;
pub use reader::{Batch, ReadOptions, read_paths};
pub use table::{Table, plain_name, read_table};
pub use unread::{unread, unread_text};
pub use walk::is_pipe;

use crate::model::Problem;

/// What went wrong while reading.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Input that did not go in.
    pub problems: Vec<Problem>,
    /// Input that went in, but that a careful person would want to hear about.
    pub warnings: Vec<Problem>,
    /// Files in a folder that are no traces, each with the reason.
    pub skipped: Vec<Problem>,
}

impl Remarks {
    pub fn append(&mut self, mut other: Self) {
        self.problems.append(&mut other.problems);
        self.warnings.append(&mut other.warnings);
        self.skipped.append(&mut other.skipped);
    }

    fn pass_over(&mut self, source: &discover::Source, reason: &str) {
        let list = if source.named { &mut self.problems } else { &mut self.skipped };
        list.push(Problem::new(&source.path, None, reason));
    }
}

/// The fuzzer's way in: all that an import does short of storing.
#[cfg(fuzzing)]
pub fn read_and_discard(path: &std::path::Path) {
    let _ = read_paths(
        &[path.into()],
        &ReadOptions::default(),
        &mut Seen::default(),
        &Footprints::default(),
        &mut |_| Ok(()),
    );
}

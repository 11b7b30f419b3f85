//! From files to records, and from records to runs. Nothing here writes anything.

mod derive;
mod discover;
mod formats;
mod json;
mod reader;
mod rows;
mod table;
mod workbook;

pub use derive::{Derived, IMPORTER_VERSION, derive};
pub use formats::{format_names, placeholder};
pub use reader::{Batch, Candidate, ReadOptions, read_paths};
pub use table::{Table, plain_name, read_table};

use crate::model::Problem;

/// What went wrong while reading.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Input that did not go in.
    pub problems: Vec<Problem>,
    /// Input that went in, but that a careful person would want to hear about.
    pub warnings: Vec<Problem>,
}

impl Remarks {
    pub fn append(&mut self, mut other: Self) {
        self.problems.append(&mut other.problems);
        self.warnings.append(&mut other.warnings);
    }
}

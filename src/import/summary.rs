//! Holds what an import is asked to do, and what it reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::ingest::{self, ReadOptions};
use crate::model::Problem;

const NO_RUNS: &str = "no runs were found here";

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    pub read: ReadOptions,
    pub keep_duplicates: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stage: &'static str,
    pub share: f64,
    pub runs: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ImportSummary {
    pub added: usize,
    pub updated: usize,
    /// Duplicates are among these.
    pub unchanged: usize,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub skipped: Vec<Problem>,
    pub duplicates: usize,
    pub crashed: usize,
    pub formats: BTreeMap<String, usize>,
    /// Counts new or changed verdicts and labels from files of their own.
    pub verdicts: usize,
    pub unmatched_verdicts: usize,
    /// New runs came with labels of task errors, and the scheme is the default one, which asks about harm.
    #[serde(skip)]
    pub wants_errors_scheme: bool,
    #[serde(skip)]
    pub(super) found_labels: bool,
}

impl ImportSummary {
    pub fn runs(&self) -> usize {
        self.added + self.updated + self.unchanged
    }

    /// Finding nothing at all is a problem, unless there already is one.
    pub fn note_if_empty(&mut self, paths: &[PathBuf]) {
        if self.runs() == 0 && !self.found_labels && self.problems.is_empty() {
            let formats = ingest::format_names().join(", ");
            let message =
                format!("{NO_RUNS}; the formats that are read are {formats}; {}", ingest::LAYOUT_ADVICE);
            self.problems.extend(paths.iter().map(|path| Problem::new(path, None, &message)));
        }
    }

    /// Adds what a later pass over the same paths brought.
    pub fn add(&mut self, later: Self) {
        self.problems.retain(|problem| later.runs() == 0 || !problem.message.starts_with(NO_RUNS));
        self.added += later.added;
        self.updated += later.updated;
        self.verdicts += later.verdicts;
        self.problems.extend(later.problems);
        self.warnings.extend(later.warnings);
        self.skipped.extend(later.skipped);
    }
}

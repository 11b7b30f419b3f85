//! Holds what an import is asked to do, and what it reports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::ingest::ReadOptions;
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
    /// The runs with a part that no reader understood.
    pub unread: usize,
    pub formats: BTreeMap<String, usize>,
    /// Counts new or changed verdicts and labels from files of their own.
    pub verdicts: usize,
    pub unmatched_verdicts: usize,
    /// How many objects were new or had changed, if some path is in S3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub downloaded: Option<usize>,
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
            for path in paths {
                // A file that nearly is a trace says more than any other, and has the longer reason.
                let skipped = self.skipped.iter().filter(|skipped| is_within(skipped, path));
                let nearest = skipped.max_by_key(|skipped| skipped.message.len());
                let name = |skipped: &Problem| {
                    Path::new(&skipped.path).file_name().unwrap_or_default().display().to_string()
                };
                let why = nearest.map(|skipped| format!("{}: {}", name(skipped), skipped.message));
                let why = why.unwrap_or_else(|| "docs/formats.md lists what is read".to_owned());
                self.problems.push(Problem::new(path, None, format!("{NO_RUNS}. {why}")));
            }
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

fn is_within(skipped: &Problem, path: &Path) -> bool {
    let own = Path::new(&skipped.path);
    own.starts_with(path) || path.canonicalize().is_ok_and(|whole| own.starts_with(whole))
}

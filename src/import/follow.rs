//! A follower goes on importing paths as their files grow and new ones arrive.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::summary::{ImportOptions, ImportSummary, Progress};
use super::traces::import_changed;
use crate::ingest::{self, KnownSources};
use crate::model::Problem;
use crate::workspace::Workspace;

const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
/// S3 charges for each listing.
const SHORTEST_REMOTE_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A pause lasts this many times as long as the pass before it, so a large folder leaves the processor free.
const PAUSE_FACTOR: u32 = 4;

/// It polls, since network file systems send no word of a change.
pub struct Follower {
    paths: Vec<PathBuf>,
    options: ImportOptions,
    /// The first pass has none of its own, and uses the receipts in the workspace.
    known: Option<KnownSources>,
    told: HashSet<String>,
    pause: Duration,
}

impl Follower {
    pub fn new(paths: Vec<PathBuf>, options: ImportOptions) -> Self {
        Self { paths, options, known: None, told: HashSet::new(), pause: Duration::ZERO }
    }

    /// Imports what has changed since the last pass. Each remark is made only once.
    pub fn pass(
        &mut self,
        workspace: &mut Workspace,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ImportSummary> {
        let (started, is_first) = (Instant::now(), self.known.is_none());
        let (earlier, mut now) = (self.known.take(), KnownSources::default());
        let mut summary =
            import_changed(workspace, &self.paths, &self.options, earlier, Some(&mut now), progress)?;
        self.known = Some(now);
        // A pipe can be read only once.
        self.paths.retain(|path| !ingest::is_pipe(path));
        let pause = if is_first { Duration::ZERO } else { started.elapsed() * PAUSE_FACTOR };
        let is_remote = self.paths.iter().any(|path| crate::s3::is_address(path));
        self.pause =
            pause.clamp(if is_remote { SHORTEST_REMOTE_PAUSE } else { SHORTEST_PAUSE }, LONGEST_PAUSE);
        let unfinished: Vec<Problem> =
            summary.problems.extract_if(.., |problem| ingest::is_unfinished(problem)).collect();
        // One that is there from the start may never be finished, so that much is said.
        let waits = |problem| Problem {
            message: "the file ends in the middle of this record; waiting for the rest".into(),
            ..problem
        };
        if is_first {
            summary.warnings.extend(unfinished.into_iter().map(waits));
        }
        for remarks in [&mut summary.problems, &mut summary.warnings, &mut summary.skipped] {
            remarks.retain(|remark| self.told.insert(remark.to_string()));
        }
        Ok(summary)
    }

    pub fn pause(&self) -> Duration {
        self.pause
    }
}

//! The folder `seen/` lists the runs whose verdicts each person has been shown.
//!
//! Like labels, it is append-only JSON Lines with one file to a writer.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::label_files::append_lines;
use crate::model::{Hash64, Round, RunId, name_key};

#[derive(Serialize, Deserialize)]
struct Line {
    rater: String,
    /// The person asked to see these while they were hidden.
    asked: bool,
    runs: Vec<RunId>,
    /// This is written as a label entry's time is, so that the two compare.
    #[serde(default)]
    time: CompactString,
}

/// Records that a person was shown a run's verdicts.
#[derive(Default)]
pub struct Shown {
    pub was_asked: bool,
    /// The first time, or empty if that is not known.
    pub time: CompactString,
}

type ByPerson = HashMap<String, HashMap<RunId, Shown>>;

pub struct SeenFiles {
    folder: PathBuf,
    sizes: Vec<(PathBuf, u64)>,
    seen: ByPerson,
    news: Vec<RunId>,
}

impl SeenFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, sizes: Vec::new(), seen: HashMap::new(), news: Vec::new() }
    }

    /// Reads what any process has written so far, and gives it by the key of each person's name.
    pub fn all(&mut self) -> &ByPerson {
        let files = walkdir::WalkDir::new(&self.folder).sort_by_file_name().into_iter().flatten();
        let files = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "jsonl"));
        let sizes: Vec<_> =
            files.filter_map(|file| Some((file.path().to_owned(), file.metadata().ok()?.len()))).collect();
        for (path, _) in sizes.iter().filter(|size| !self.sizes.contains(size)) {
            let bytes = fs::read(path).unwrap_or_default();
            // A line that a crash has torn was never followed by what it was to record.
            let lines =
                bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            for Line { rater, asked, runs, time } in lines {
                let own = self.seen.entry(name_key(&rater)).or_default();
                for run in runs {
                    let shown = own.entry(run).or_default();
                    shown.was_asked |= asked;
                    if !time.is_empty() && (shown.time.is_empty() || time < shown.time) {
                        shown.time.clone_from(&time);
                        self.news.push(run);
                    }
                }
            }
        }
        self.sizes = sizes;
        &self.seen
    }

    /// Gives the same without reading the files again.
    pub fn known(&self) -> &ByPerson {
        &self.seen
    }

    /// Gives the runs that have got a time, or an earlier one, since the last call.
    pub fn take_news(&mut self) -> Vec<RunId> {
        self.all();
        std::mem::take(&mut self.news)
    }

    pub fn append(
        &self,
        writer: Hash64,
        rater: &str,
        asked: bool,
        runs: Vec<RunId>,
        time: &str,
    ) -> Result<()> {
        let line = Line { rater: rater.to_owned(), asked, runs, time: time.into() };
        append_lines(&self.folder, writer, (serde_json::to_string(&line)? + "\n").into_bytes())
    }
}

/// The key of a run in these files. Each round starts afresh, so what a person saw before it does not count in it.
pub fn seen_key(run: RunId, round: Round) -> RunId {
    if round.is_first() { run } else { run.and(format_args!("round {round}")) }
}

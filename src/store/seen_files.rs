//! `seen/`: the runs whose verdicts each person has been shown.
//!
//! Like labels, it is append-only JSON Lines with one file to a writer.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::label_files::append_lines;
use crate::model::{Hash64, RunId, name_key};

#[derive(Serialize, Deserialize)]
struct Line {
    rater: String,
    /// The person asked to see these while they were hidden.
    asked: bool,
    runs: Vec<RunId>,
}

pub struct SeenFiles {
    folder: PathBuf,
    sizes: Vec<(PathBuf, u64)>,
    /// By the key of a name: each run, and whether it was asked for.
    seen: HashMap<String, HashMap<RunId, bool>>,
}

impl SeenFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, sizes: Vec::new(), seen: HashMap::new() }
    }

    /// By the key of each name, with what any process has written so far.
    pub fn all(&mut self) -> &HashMap<String, HashMap<RunId, bool>> {
        let files = walkdir::WalkDir::new(&self.folder).sort_by_file_name().into_iter().flatten();
        let files = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "jsonl"));
        let sizes: Vec<_> =
            files.filter_map(|file| Some((file.path().to_owned(), file.metadata().ok()?.len()))).collect();
        for (path, _) in sizes.iter().filter(|size| !self.sizes.contains(size)) {
            let bytes = fs::read(path).unwrap_or_default();
            // A line that a crash has torn was never followed by what it was to record.
            let lines =
                bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            for Line { rater, asked, runs } in lines {
                let own = self.seen.entry(name_key(&rater)).or_default();
                runs.into_iter().for_each(|run| *own.entry(run).or_default() |= asked);
            }
        }
        self.sizes = sizes;
        &self.seen
    }

    pub fn append(&self, writer: Hash64, rater: &str, asked: bool, runs: Vec<RunId>) -> Result<()> {
        let path = self.folder.join(format!("{writer}.jsonl"));
        let line = serde_json::to_string(&Line { rater: rater.to_owned(), asked, runs })? + "\n";
        append_lines(&self.folder, &path, line.into_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

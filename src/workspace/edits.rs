//! Notices records that were edited in their file. An id hashes the record, so each became a second run.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::ingest::Candidate;
use crate::model::{Problem, RunId, Study};
use crate::text;

#[derive(Default)]
pub struct Edits {
    found: HashSet<RunId>,
    added: Vec<Added>,
}

struct Added {
    id: RunId,
    name: String,
    path: PathBuf,
    line: Option<usize>,
}

impl Edits {
    /// For every run that the import finds.
    pub fn note(&mut self, id: RunId, candidate: &Candidate, is_new: bool) {
        self.found.insert(id);
        if is_new {
            let Candidate { record, derived, line, .. } = candidate;
            self.added.push(Added {
                id,
                name: derived.run.summary.name.clone(),
                path: record.path.clone(),
                line: *line,
            });
        }
    }

    pub fn are_possible(&self) -> bool {
        !self.added.is_empty()
    }

    /// One for each new run that has the name of a run which its file no longer holds.
    pub fn warnings<'a>(&'a self, study: &'a Study) -> Vec<Problem> {
        let mut gone: HashMap<(&Path, &str), Vec<RunId>> =
            self.added.iter().map(|new| ((&*new.path, &*new.name), Vec::new())).collect();
        for run in study.runs.iter().filter(|run| !self.found.contains(&run.summary.id)) {
            for source in run.sources.iter() {
                if let Some(ids) = gone.get_mut(&(&**source, &*run.summary.name)) {
                    ids.push(run.summary.id);
                }
            }
        }
        let warning = |Added { id, name, path, line }: &'a Added| {
            let old = gone.get_mut(&(&**path, &**name))?.pop()?;
            let message = format!(
                "`{}` has changed, so it is a new run, {id}; the old one stays with its labels until \
                 `stepsight remove {old}`",
                text::one_line(name, 60)
            );
            Some(Problem::new(path, *line, message))
        };
        self.added.iter().filter_map(warning).collect()
    }
}

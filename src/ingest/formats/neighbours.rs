//! Finds the files that lie near a log and belong to it, looking through each folder only once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::ingest::files::Files;
use crate::ingest::trail::{Finding, Look};

/// Files by the session that they belong to.
pub type Groups = BTreeMap<String, Vec<PathBuf>>;

#[derive(Default)]
pub struct Neighbours {
    groups: Mutex<BTreeMap<(&'static str, Look), Arc<Groups>>>,
    findings: Mutex<BTreeMap<Look, Finding>>,
}

impl Neighbours {
    /// The files down to `depth` by their session, which is asked only once for a format and a folder.
    pub fn grouped(
        &self,
        format: &'static str,
        files: &Files,
        (folder, depth): (&Path, usize),
        session_of: impl Fn(&Files, &Path) -> Option<String>,
    ) -> Arc<Groups> {
        let look = Look::Neighbours(folder.into(), depth);
        if let Some(trail) = files.trail() {
            trail.add(look.clone(), |look| self.finding(look));
        }
        // That one look stands for all that are taken here.
        let files = if files.is_disk() { &Files::on_disk(None, files.encoding) } else { files };
        let mut known = self.groups.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(known.entry((format, look)).or_insert_with(|| {
            let mut groups = Groups::new();
            for path in files.below(folder, depth) {
                if let Some(session) = session_of(files, &path) {
                    groups.entry(session).or_default().push(path);
                }
            }
            Arc::new(groups)
        }))
    }

    /// What a look found when it was first taken in this import.
    pub fn finding(&self, look: &Look) -> Finding {
        let mut known = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(look.clone()).or_insert_with(|| look.take())
    }
}

//! A source is the unit that an import reads: a file, or a folder or archive that is read as a whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::io::dependencies::{Dependency, Search, Stamp};
use super::io::files::Files;
use super::io::remarks::Remarks;
use crate::model::{Problem, Row};

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// The imported folder or archive. A trace can refer to nothing outside it.
    pub root: PathBuf,
    pub files: Files,

    pub searches: Arc<SearchCache>,
    /// The user named this very file, so it must not be skipped in silence.
    pub named: bool,
    pub shape: Shape,
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    File,
    /// A format has claimed this folder as one run.
    RunFolder,
    /// A format has claimed this archive as a whole. Its members are the source's files.
    ClaimedArchive,
    /// The members of this archive have become sources of their own.
    OpenedArchive,
}

/// Files are grouped by the session that they belong to.
type Groups = BTreeMap<String, Vec<PathBuf>>;

/// Many logs search the same folder for their companions, so all sources of an import share this cache.
#[derive(Default)]
pub struct SearchCache {
    groups: Mutex<BTreeMap<(&'static str, Search), Arc<Groups>>>,
    stamps: Mutex<BTreeMap<Dependency, Stamp>>,
}

impl SearchCache {
    /// Gives the stamp that a search had when this import first asked for it.
    pub fn stamp(&self, search: &Dependency) -> Stamp {
        let mut known = self.stamps.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(search.clone()).or_insert_with_key(Dependency::stamp)
    }
}

impl Source {
    pub fn rows(&self, remarks: &mut Remarks) -> Vec<Row> {
        self.files.rows(&self.path, remarks)
    }

    /// Groups nearby files by the session that they belong to, for a format that looks for companions.
    pub fn neighbours(
        &self,
        format: &'static str,
        search: Search,
        session_of: fn(&Files, &Path) -> Option<String>,
    ) -> Arc<Groups> {
        if let Some(log) = self.files.log() {
            log.add(Dependency::Neighbours(search.clone()), |search| self.searches.stamp(search));
        }
        // The search is one dependency, so the single files in it are not logged.
        let files = &self.files.without_log();
        let mut known = self.searches.groups.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(known.entry((format, search)).or_insert_with_key(|(_, search)| {
            let mut groups = Groups::new();
            for path in files.below(&search.folder, search.depth) {
                if search.covers(&path)
                    && let Some(session) = session_of(files, &path)
                {
                    groups.entry(session).or_default().push(path);
                }
            }
            Arc::new(groups)
        }))
    }

    pub fn skip(&self, reason: &str, remarks: &mut Remarks) {
        let list = if self.named { &mut remarks.problems } else { &mut remarks.skipped };
        list.push(Problem::new(&self.path, None, reason));
    }
}

//! Finds the files that lie near a log and belong to it, looking through each folder only once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Files by the session that they belong to.
pub type Groups = HashMap<String, Vec<PathBuf>>;

#[derive(Default)]
pub struct Neighbours(Mutex<HashMap<(&'static str, PathBuf), Arc<Groups>>>);

impl Neighbours {
    /// `find` runs the first time that a format asks about a folder.
    pub fn grouped(
        &self,
        format: &'static str,
        folder: &Path,
        find: impl FnOnce() -> Vec<(String, PathBuf)>,
    ) -> Arc<Groups> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(known.entry((format, folder.into())).or_insert_with(|| {
            let mut groups = Groups::new();
            find().into_iter().for_each(|(session, path)| groups.entry(session).or_default().push(path));
            Arc::new(groups)
        }))
    }
}

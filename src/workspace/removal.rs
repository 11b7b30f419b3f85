//! Removes runs, and then every copy of their text that the workspace has made.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};

use super::Workspace;
use crate::error::Error;
use crate::judge::Reuse;
use crate::model::RunId;

impl Workspace {
    /// Removes runs and wipes their text. Label files are not touched.
    pub fn remove(&mut self, ids: &[RunId]) -> Result<()> {
        self.runs.store.remove(ids)?;
        let message = "the runs are removed, but some of their text is left";
        self.wipe().with_context(|| Error::usage(message, "`stepsight remove --wipe` tries again"))
    }

    /// Deletes the judges' cached replies for these runs, since they quote the old text.
    pub fn delete_replies(&self, runs: &HashSet<RunId>) -> Result<()> {
        self.folder.replies(Reuse::Nothing).delete(runs)
    }

    /// Deletes the text of every run that was ever removed, which also finishes an interrupted removal.
    pub fn wipe(&mut self) -> Result<()> {
        let removed: HashSet<RunId> =
            self.runs.store.removals_since(0)?.into_iter().map(|(id, _)| id).collect();
        self.delete_replies(&removed)?;
        let screenshots = removed.iter().map(|run| self.runs.screenshots.join(run.to_string()));
        for folder in screenshots.chain([self.runs.listing.clone()]) {
            match fs::remove_dir_all(&folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                deleted => deleted.with_context(|| format!("cannot delete {}", folder.display()))?,
            }
        }
        self.runs.store.wipe()?;
        self.runs.tidy_profiles()?;
        // The catalog holds hashes of the runs' names.
        let _ = fs::remove_file(super::catalog::path(&self.folder));
        self.runs.index.wipe(&self.runs.store)
    }
}

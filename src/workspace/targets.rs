//! Where an export, a report or a pack may be written.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Workspace;

impl Workspace {
    /// Refuses to replace a source, a file in a folder that belongs to one, or the workspace's own data.
    pub fn check_targets(&self, targets: &[PathBuf]) -> Result<()> {
        let existing = targets.iter().filter_map(|target| Some((target, target.canonicalize().ok()?)));
        let files: Vec<(&PathBuf, PathBuf)> = existing.filter(|(_, place)| place.is_file()).collect();
        if files.is_empty() {
            return Ok(());
        }
        let sources: HashSet<&PathBuf> = self.study.runs.iter().flat_map(|run| run.sources.iter()).collect();
        let sources = sources.into_iter().filter_map(|source| source.canonicalize().ok());
        let with_sub_agents = |source: PathBuf| [source.with_extension("").join("subagents"), source];
        let sources: HashSet<PathBuf> = sources.flat_map(with_sub_agents).collect();
        let own = ["runs.db", "labels", "queues", crate::config::SETTINGS_FILE]
            .map(|name| self.folder.path.join(name));
        for (target, place) in files {
            ensure!(
                !place.ancestors().any(|path| sources.contains(path)),
                "{}: runs were imported from here, and a source is never written; choose another path",
                target.display()
            );
            ensure!(
                !own.iter().any(|part| place.starts_with(part)),
                "{}: the workspace keeps its data here; choose another path",
                target.display()
            );
        }
        Ok(())
    }
}

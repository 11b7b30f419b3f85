//! Where an export may be written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::ingest::exported;
use crate::model::Study;

/// Of what is there, only an empty file or an earlier export that was never imported may be replaced.
/// So a file that gave verdicts or belongs to a run is safe too, though no run names it as its source.
pub fn check_targets(targets: &[PathBuf], study: &Study) -> Result<()> {
    let existing: Vec<(&PathBuf, PathBuf)> =
        targets.iter().filter_map(|target| Some((target, target.canonicalize().ok()?))).collect();
    if existing.is_empty() {
        return Ok(());
    }
    let sources: HashSet<&PathBuf> = study.runs.iter().flat_map(|run| run.sources.iter()).collect();
    let sources: HashSet<PathBuf> =
        sources.into_iter().filter_map(|source| source.canonicalize().ok()).collect();
    for (target, place) in existing {
        ensure!(
            !sources.contains(&place),
            "{}: runs were imported from here, and a source is never written; choose another path",
            target.display()
        );
        ensure!(
            is_expendable(&place),
            "{}: this file is no earlier export, so it is not replaced; delete it, or choose another path",
            target.display()
        );
    }
    Ok(())
}

fn is_expendable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.is_file() || file.len() == 0) || exported::is_export(path)
}

//! Fetches the `s3://` addresses among an import's paths, so that the rest of the import sees only local files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::label_table::{TableOptions, TableSummary, import_table};
use super::summary::{ImportSummary, Progress};
use crate::model::Problem;
use crate::s3::{Mirror, is_address};
use crate::workspace::{Folder, Workspace};

/// Imports the table of labels that an address names.
pub fn import_remote_table(
    workspace: &mut Workspace,
    address: &Path,
    options: &TableOptions,
) -> Result<TableSummary> {
    let name = || address.display().to_string();
    let copy = Mirror::of(address, &workspace.folder().path).and_then(|mirror| mirror.fetch_object());
    let copy = copy.with_context(name)?;
    let mut summary = import_table(workspace, &copy, options)?;
    let of_copy = summary.problems.iter_mut().filter(|problem| Path::new(&problem.path) == copy);
    of_copy.for_each(|problem| problem.path = name());
    Ok(summary)
}

pub(super) struct LocalPaths {
    pub paths: Vec<PathBuf>,
    mirrors: Vec<Mirror>,
}

impl LocalPaths {
    /// An address that cannot be fetched is a problem, as a missing file is. What was fetched before is still read.
    pub fn fetch(
        given: &[PathBuf],
        folder: &Folder,
        summary: &mut ImportSummary,
        progress: &mut dyn FnMut(Progress),
    ) -> Self {
        let (addresses, mut paths): (Vec<PathBuf>, Vec<PathBuf>) =
            given.iter().cloned().partition(|path| is_address(path));
        let mut mirrors = Vec::new();
        for address in addresses {
            let fetched = Mirror::of(&address, &folder.path).and_then(|mirror| {
                let fetched = mirror.fetch(&mut |stage, share| progress(Progress { stage, share, runs: 0 }));
                paths.retain(|path| *path != mirror.path());
                paths.extend(Some(mirror.path()).filter(|path| path.exists()));
                mirrors.push(mirror);
                fetched
            });
            match fetched {
                Ok(fetched) => {
                    *summary.downloaded.get_or_insert(0) += fetched.downloaded;
                    summary.problems.extend(fetched.problems);
                    summary.skipped.extend(fetched.skipped);
                }
                Err(error) => summary.problems.push(Problem::new(&address, None, error)),
            }
        }
        Self { paths, mirrors }
    }

    /// Makes the remarks name objects, and not their copies.
    pub fn name_objects(&self, summary: &mut ImportSummary) {
        for remark in summary.problems.iter_mut().chain(&mut summary.warnings).chain(&mut summary.skipped) {
            if let Some(address) =
                self.mirrors.iter().find_map(|mirror| mirror.address_of(Path::new(&remark.path)))
            {
                remark.path = address;
            }
        }
    }
}

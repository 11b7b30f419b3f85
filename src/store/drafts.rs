//! A file is written as a draft in its folder and then renamed, so that no reader sees a part of one.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::permissions::{create_folder, follow_workspace};

pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || anyhow::Ok(draft_of(path, bytes)?.persist(path).map(drop)?);
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Gives a draft that holds `bytes`, ready to be renamed to `path`.
pub fn draft_of(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let mut file = empty_draft(path)?;
    file.write_all(bytes)?;
    Ok(file)
}

/// Makes the folder of `path` if need be.
pub fn empty_draft(path: &Path) -> Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    create_folder(folder)?;
    // `File::create_new` follows the umask; a temporary file's own mode would shut colleagues out.
    let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    follow_workspace(draft.path());
    Ok(draft)
}

//! The user's own folders, outside every workspace.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use directories::ProjectDirs;

use crate::model::Hash64;

fn folders() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "stepsight")
}

pub fn config_folder() -> Option<PathBuf> {
    Some(folders()?.config_dir().to_owned())
}

pub fn data_folder() -> Result<PathBuf> {
    let folders = folders().context("there is no home folder: name a workspace with --workspace")?;
    Ok(folders.data_dir().to_owned())
}

/// A random id for this user on this machine. It lives outside the workspace, so that two copies
/// of a workspace never write to the same label file.
pub fn machine_id() -> Result<Hash64> {
    let fresh = Hash64(getrandom::u64().map_err(anyhow::Error::msg)?);
    // Where it cannot be kept, a new id only means one more label file.
    Ok(kept_id(fresh).unwrap_or(fresh))
}

fn kept_id(fresh: Hash64) -> Result<Hash64> {
    let folder = data_folder()?;
    let path = folder.join("writer-id");
    if !path.exists() {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        writeln!(file, "{fresh}")?;
        // Losing this race is fine: the winner's id is read below.
        let _ = file.persist_noclobber(&path);
    }
    fs::read_to_string(path)?.trim().parse().map_err(anyhow::Error::msg)
}

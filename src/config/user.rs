//! Finds the user's own settings and folders, which lie outside every workspace.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use directories::ProjectDirs;
use serde::Deserialize;

use crate::error::Error;
use crate::model::{Hash64, Problem};

/// The user's own settings, which hold in every workspace.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserSettings {
    pub name: Option<String>,
    pub theme: Option<toml::Spanned<String>>,
    /// This maps an action's name to its keys, which are separated by spaces.
    pub keys: BTreeMap<String, toml::Spanned<String>>,
}

impl UserSettings {
    pub fn read() -> Result<Self> {
        let path = config_file();
        path.filter(|path| path.exists()).map_or(Ok(Self::default()), |path| super::read_toml(&path))
    }

    /// An error that names the line of a value.
    pub fn fault(value: &toml::Spanned<String>, message: &str) -> anyhow::Error {
        let path = config_file().unwrap_or_default();
        let line = super::read_text(&path).ok().and_then(|text| super::line_at(&text, value.span().start));
        Problem::new(&path, line, message).into()
    }

    /// The name to label under when `--as` gives none.
    pub fn rater(&self) -> String {
        let variables = ["USER", "LOGNAME", "USERNAME"].map(|name| std::env::var(name).ok());
        let mut names = [self.name.clone()].into_iter().chain(variables).flatten();
        names.find(|name| !name.trim().is_empty()).unwrap_or_else(whoami::username)
    }
}

fn config_file() -> Option<PathBuf> {
    Some(config_folder()?.join("config.toml"))
}

fn folders() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "stepsight")
}

pub fn config_folder() -> Option<PathBuf> {
    Some(folders()?.config_dir().to_owned())
}

pub fn data_folder() -> Result<PathBuf> {
    let folders = folders()
        .with_context(|| Error::not_found("there is no home folder", "name a workspace with --workspace"))?;
    Ok(folders.data_dir().to_owned())
}

/// A random id for this user on this machine. It lives outside the workspace, so that two copies
/// of a workspace never write to the same label file.
pub fn machine_id() -> Result<Hash64> {
    let fresh = Hash64(getrandom::u64().map_err(anyhow::Error::msg)?);
    // If the id cannot be stored, a new one only means one more label file.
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

//! Reads settings, schemes and themes.

mod consent;
mod judges;
pub mod layout;
pub mod proxy;
mod scheme_rules;
mod schemes;
mod settings;
mod theme;
mod user;

pub use consent::Consent;
pub use judges::{Api, Hidden, JudgeSettings};
pub use layout::{SCHEME_FILE, SETTINGS_FILE};
pub use schemes::SchemeSource;
#[cfg(test)]
pub use schemes::default_scheme;
pub use settings::Settings;
pub use theme::{Colour, Look, Theme, Tone};
pub use user::{UserSettings, data_folder, machine_id};

use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::model::Problem;
use crate::text::Encoding;

/// A variable of the environment. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read_text(path)?, path)
}

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let not_utf8 = |line| Problem::new(path, Some(line), "this is not UTF-8 text: save the file as UTF-8");
    Ok(Encoding::UTF_8.decode(&bytes).map_err(not_utf8)?)
}

pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().and_then(|span| line_at(text, span.start));
        Problem::new(path, line, error.message()).into()
    })
}

pub fn line_at(text: &str, offset: usize) -> Option<usize> {
    Some(text.get(..offset)?.matches('\n').count() + 1)
}

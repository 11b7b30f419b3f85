//! The workspace's `stepsight.toml`, and the user's own `config.toml`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::model::{ADJUDICATION, CONSENSUS, Panel};

pub const SETTINGS_FILE: &str = "stepsight.toml";
/// The newest workspace format that this release reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
pub struct Settings {
    #[serde(default = "default_scheme")]
    pub scheme: String,
    /// Formulas by name.
    #[serde(default)]
    panels: toml::Table,
}

fn default_scheme() -> String {
    "default".to_owned()
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        // The version is read alone first, since a newer format may give other keys other types.
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let Versioned { format_version } = super::read_toml(path)?;
        if format_version > u64::from(FORMAT_VERSION) {
            bail!(
                "{} has format version {format_version}, from a newer Stepsight; this one reads up \
                 to {FORMAT_VERSION}. Nothing was changed. Upgrade Stepsight to open it",
                path.display()
            );
        }
        super::read_toml(path)
    }

    pub fn panels(&self) -> Result<Vec<Panel>> {
        let panel = |(name, formula): (&String, &toml::Value)| {
            ensure!(
                ![CONSENSUS, ADJUDICATION].contains(&name.as_str()),
                "`{name}` is built in: give the panel another name"
            );
            let advice =
                || format!("write the panel as {name} = \"all(judge-a, judge-b)\", or with any or majority");
            let panel = formula.as_str().and_then(Panel::parse).with_context(advice)??;
            let mut later = self.panels.keys().skip_while(|other| *other != name);
            if let Some(member) = later.find(|other| panel.members.contains(other)) {
                bail!("the panel `{name}` can have only earlier panels as members, not `{member}`");
            }
            Ok(Panel { name: name.clone(), ..panel })
        };
        self.panels.iter().map(panel).collect()
    }

    pub fn new_file(scheme: &str) -> String {
        format!(
            "# Stepsight sets this; do not edit it.\nformat_version = {FORMAT_VERSION}\n\n\
             # What people are asked: a .toml file in this folder, or the name of a built-in scheme.\n\
             scheme = \"{scheme}\"\n"
        )
    }
}

/// What belongs to a person, not to a study.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserSettings {
    pub name: Option<String>,
    pub theme: Option<String>,
    /// The keys for an action, with spaces between, by its name.
    pub keys: std::collections::BTreeMap<String, toml::Spanned<String>>,
}

impl UserSettings {
    pub fn read() -> Result<Self> {
        let path = super::user::config_folder().map(|folder| folder.join("config.toml"));
        path.filter(|path| path.exists()).map_or(Ok(Self::default()), |path| super::read_toml(&path))
    }

    /// An error that names the line of a value.
    pub fn fault(value: &toml::Spanned<String>, message: &str) -> anyhow::Error {
        let path = super::user::config_folder().unwrap_or_default().join("config.toml");
        let line = super::read_text(&path)
            .ok()
            .and_then(|text| Some(text.get(..value.span().start)?.matches('\n').count() + 1));
        crate::model::Problem::new(&path, line, message).into()
    }

    /// The name to label under when `--as` gives none.
    pub fn rater(&self) -> String {
        let variables = ["USER", "LOGNAME", "USERNAME"].map(|name| std::env::var(name).ok());
        let mut names = [self.name.clone()].into_iter().chain(variables).flatten();
        names.find(|name| !name.trim().is_empty()).unwrap_or_else(whoami::username)
    }
}

//! Reads the workspace's `stepsight.toml`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::error::Error;
use crate::model::{ADJUDICATION, CONSENSUS, Panel};

/// The newest workspace format that this release reads, and the one that it writes.
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
pub struct Settings {
    #[serde(default = "default_scheme")]
    pub scheme: String,
    /// This maps each panel's name to its formula.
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
                Error::usage(format!("`{name}` is built in"), "give the panel another name")
            );
            let advice =
                || format!("write the panel as {name} = \"all(judge-a, judge-b)\", or with any or majority");
            let panel = formula.as_str().and_then(Panel::parse).with_context(advice)??;
            let mut later = self.panels.keys().skip_while(|other| *other != name);
            if let Some(member) = later.find(|other| panel.sources().contains(other)) {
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

//! Defines the file by which a published folder is known, and which holds what the figures need besides labels.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::ingest::exported::{MANIFEST_FILE, VERSION};
use crate::model::{Hash64, Queue};

pub const SCHEME_FILE: &str = "scheme.toml";

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the folder's form.
    pub stepsight_publication: u64,
    /// By this, a workspace knows its own publication, and does not import it.
    pub publisher: Option<Hash64>,
    /// Each panel's name and formula, in the order of the settings.
    pub panels: Vec<(String, String)>,
    pub queues: Vec<Queue>,
    /// The wording of each version of the guidelines that a label names.
    pub guidelines: Vec<String>,
    /// A hash of every other file that `publish` wrote, by its path in the folder.
    pub files: BTreeMap<String, Hash64>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            stepsight_publication: u64,
        }
        let path = folder.join(MANIFEST_FILE);
        let damaged = || format!("{} cannot be read", path.display());
        let text = crate::config::read_text(&path)?;
        let Versioned { stepsight_publication } = serde_json::from_str(&text).with_context(damaged)?;
        let newer = Error::refused("a newer Stepsight published this folder", "upgrade to read it");
        ensure!(stepsight_publication <= VERSION, newer);
        serde_json::from_str(&text).with_context(damaged)
    }
}

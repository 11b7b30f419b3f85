//! Finds, creates and opens a workspace's folder, and reads its settings.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::category_files;
use crate::config::{self, JudgeSettings, SCHEME_FILE, SETTINGS_FILE, SchemeSource, Settings, layout};
use crate::judge::{Judge, Replies, Reuse};
use crate::model::{CategoryChange, GuidelineVersion, Hash64, Panel, Scheme};
use crate::store::{
    create_folder, create_private_folder, draft_of, follow_workspace, shut_others_out, write_whole,
};

const IGNORED: &str = "# Labels and settings belong in git. The rest is large, private or rebuilt.\n/runs.db*\n/index/\n/local/\n";
const MERGING: &str = "# Two branches may append to one label file.\n/labels/**/*.jsonl merge=union\n";

/// A workspace folder whose format version this release reads.
#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    pub scheme: Arc<Scheme>,
    /// The scheme as TOML.
    pub scheme_source: Arc<str>,
    pub panels: Vec<Panel>,
    /// The changes of categories that `scheme` includes, by the names of their files.
    pub categories: BTreeMap<String, CategoryChange>,
}

impl Folder {
    /// Marks the folders that this workspace has published.
    pub fn publisher(&self) -> Option<crate::model::Hash64> {
        let key = std::fs::read(self.path.join(layout::LOCAL).join(layout::PUBLISHING_KEY_FILE)).ok()?;
        Some(crate::model::Hash64::of_bytes(&key))
    }

    /// What `init` calls the folder that it makes.
    pub const HIDDEN_NAME: &str = ".stepsight";

    /// The named folder, else the nearest `.stepsight/` upwards, else the user's own.
    pub fn locate(named: Option<&Path>) -> Result<PathBuf> {
        let hidden_in =
            |folder: &Path| Some(folder.join(Self::HIDDEN_NAME)).filter(|hidden| Self::exists(hidden));
        if let Some(named) = named {
            return Ok(hidden_in(named).filter(|_| !Self::exists(named)).unwrap_or_else(|| named.to_owned()));
        }
        let nearest = std::env::current_dir().ok().and_then(|here| here.ancestors().find_map(hidden_in));
        if let Some(nearest) = nearest {
            return Ok(nearest);
        }
        // This folder holds all that the user has ever opened, and earlier releases left it readable by all.
        let own = config::data_folder()?.join("workspace");
        shut_others_out(&own);
        Ok(own)
    }

    pub fn exists(path: &Path) -> bool {
        layout::is_workspace(path)
    }

    /// Makes a workspace with a scheme of its own, for editing.
    pub fn create(path: &Path, scheme_source: &str) -> Result<Self> {
        create(path, SCHEME_FILE, Some(scheme_source))?;
        Self::open(path)
    }

    /// Opens the workspace, making it with the default scheme if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        let settings_path = path.join(SETTINGS_FILE);
        if !Self::exists(path) {
            create(path, "default", None)?;
        }
        let context = || settings_path.display().to_string();
        let settings = Settings::read(&settings_path)?;
        let source = SchemeSource::find(&settings.scheme, path).with_context(context)?;
        let mut folder = Self {
            path: path.canonicalize()?,
            panels: settings.panels().with_context(context)?,
            scheme: Arc::new(source.read()?),
            scheme_source: source.text.into(),
            categories: BTreeMap::new(),
        };
        folder.refresh_categories()?;
        Ok(folder)
    }

    /// Reads `categories/`, and says whether that has changed the scheme.
    pub(super) fn refresh_categories(&mut self) -> Result<bool> {
        let changes = category_files::read(&self.path.join(layout::CATEGORIES))?;
        if changes == self.categories {
            return Ok(false);
        }
        let mut scheme = self.scheme_as_written()?;
        for field in scheme.fields.iter_mut().chain(&mut scheme.other_fields) {
            let name = field.name.clone();
            changes.values().filter(|change| change.field == name).for_each(|change| field.apply(change));
        }
        scheme.note_wording();
        (self.scheme, self.categories) = (Arc::new(scheme), changes);
        Ok(true)
    }

    /// The scheme without the changes of categories.
    pub fn scheme_as_written(&self) -> Result<Scheme> {
        SchemeSource { text: self.scheme_source.to_string(), path: SCHEME_FILE.into() }.read()
    }

    /// Keeps the present wording of the guidelines, so that a label's version can be read after they have changed.
    pub fn keep_guidelines(&self) -> Result<()> {
        self.keep_wording(&self.scheme.wording)
    }

    pub fn keep_wording(&self, wording: &str) -> Result<()> {
        let path = self.guidelines_file(GuidelineVersion::of(wording));
        if path.exists() { Ok(()) } else { write_whole(&path, wording.as_bytes()) }
    }

    pub(super) fn guidelines_file(&self, version: GuidelineVersion) -> PathBuf {
        self.path.join(layout::GUIDELINES).join(format!("{version}.txt"))
    }

    pub fn replies(&self, reuse: Reuse) -> Replies {
        Replies::new(self.path.join(layout::REPLIES), reuse)
    }

    /// The judge without its examples, for questions that are about no run.
    pub fn judge(&self, name: &str, flags: JudgeSettings) -> Result<Judge> {
        Judge::new(name, flags, &self.path, self.scheme.clone(), &[])
    }

    /// The id that names this user's label file. Two copies of a workspace on one machine get different ids.
    pub fn writer(&self) -> Result<Hash64> {
        Ok(config::machine_id()?.and(self.path.display()))
    }

    fn position_file(&self, rater: &str) -> PathBuf {
        self.path.join(layout::LOCAL).join(format!("{}.json", Hash64::of_bytes(rater.as_bytes())))
    }

    /// Where this rater last was in the interface, if that is known.
    pub fn read_position<T: DeserializeOwned>(&self, rater: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.position_file(rater)).ok()?).ok()
    }

    pub fn write_position(&self, rater: &str, position: &impl Serialize) -> Result<()> {
        let path = self.position_file(rater);
        draft_of(&path, &serde_json::to_vec(position)?)?.persist(path)?;
        Ok(())
    }
}

fn create(path: &Path, scheme: &str, source: Option<&str>) -> Result<()> {
    write_new(path, scheme, source).with_context(|| format!("cannot make a workspace in {}", path.display()))
}

fn write_new(path: &Path, scheme: &str, source: Option<&str>) -> Result<()> {
    create_private_folder(path)?;
    let own_scheme = source.map(|source| (SCHEME_FILE, source.to_owned()));
    let mut written = Vec::new();
    for (name, content) in own_scheme.into_iter().chain([
        (layout::GIT_IGNORE_FILE, IGNORED.to_owned()),
        (layout::GIT_ATTRIBUTES_FILE, MERGING.to_owned()),
        (SETTINGS_FILE, Settings::new_file(scheme)),
    ]) {
        // Another process may be making the same workspace.
        let file = path.join(name);
        match draft_of(&file, content.as_bytes())?.persist_noclobber(&file) {
            Ok(_) => written.push(file),
            Err(_) if file.exists() => {}
            Err(error) => return Err(error.into()),
        }
    }
    // Only the last file made the folder a workspace, so the files take its permissions now.
    written.iter().for_each(|file| follow_workspace(file));
    Ok(create_folder(&path.join(layout::LABELS))?)
}

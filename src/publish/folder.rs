//! Writes the published folder as a draft, and then puts it in place. It replaces only what it wrote itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::error::Error;
use crate::export::published::Manifest;
use crate::export::{Product, check_targets};
use crate::ingest::exported::{MANIFEST_FILE, RUNS_FILE};
use crate::model::{Hash64, Study};

const DRAFT_PREFIX: &str = ".stepsight-draft";

pub struct Draft {
    target: PathBuf,
    /// What an earlier `publish` wrote there.
    earlier: BTreeMap<String, Hash64>,
    /// `None` in a dry run.
    folder: Option<TempDir>,
}

impl Draft {
    pub fn start(target: &Path, study: &Study, is_dry_run: bool) -> Result<Self> {
        check_targets(study, &[target.join(RUNS_FILE), target.join(MANIFEST_FILE)], Product::Export)?;
        let refusal = |why: &str| Error::refused(format!("{}: {why}", target.display()), "name a new folder");
        ensure!(!target.exists() || target.is_dir(), refusal("this is a file"));
        let earlier = if target.join(MANIFEST_FILE).exists() {
            Manifest::read(target)?.files
        } else {
            // A fresh clone of a data set's repository holds only hidden files.
            let mut entries = target.read_dir().into_iter().flatten().flatten();
            let is_empty = entries.all(|entry| is_ignored(&entry.file_name().to_string_lossy()));
            ensure!(is_empty, refusal("`publish` did not write this folder, and it is not empty"));
            BTreeMap::new()
        };
        let mut draft = Self { target: target.into(), earlier, folder: None };
        draft.earlier.keys().try_for_each(|name| draft.check_replaceable(name))?;
        if !is_dry_run {
            let make =
                || fs::create_dir_all(target).and_then(|()| TempDir::with_prefix_in(DRAFT_PREFIX, target));
            draft.folder = Some(make().with_context(|| format!("cannot write in {}", target.display()))?);
        }
        Ok(draft)
    }

    pub fn create(&self, name: &str) -> Result<Box<dyn Write + Send>> {
        let Some(folder) = &self.folder else { return Ok(Box::new(std::io::sink())) };
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(Box::new(BufWriter::new(File::create(path)?)))
    }

    pub fn write(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut file = self.create(name)?;
        fill(&mut file)?;
        Ok(file.flush()?)
    }

    pub fn finish(self, mut manifest: Manifest) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        for file in walkdir::WalkDir::new(folder.path()) {
            let file = file?;
            if file.file_type().is_file() {
                let name = file.path().strip_prefix(folder.path())?.to_string_lossy().replace('\\', "/");
                self.check_replaceable(&name)?;
                manifest.files.insert(name, hash_of(file.path())?);
            }
        }
        self.write(MANIFEST_FILE, |out| Ok(writeln!(out, "{}", serde_json::to_string(&manifest)?)?))?;
        // A run or a screenshot that is left out now must not stay from an earlier release.
        for name in self.earlier.keys().filter(|name| !manifest.files.contains_key(*name)) {
            let path = self.target.join(name);
            if path.exists() {
                fs::remove_file(&path)?;
            }
            let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.target);
            let _ = folders.try_for_each(fs::remove_dir);
        }
        for name in manifest.files.keys().map(String::as_str).chain([MANIFEST_FILE]) {
            let path = self.target.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::rename(folder.path().join(name), path)?;
        }
        Ok(())
    }

    fn check_replaceable(&self, name: &str) -> Result<()> {
        let path = self.target.join(name);
        let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let is_link =
            |path: &Path| *path != self.target && path.starts_with(&self.target) && path.is_symlink();
        ensure!(
            is_inside && !path.ancestors().any(is_link),
            "{}: this leads out of the folder",
            path.display()
        );
        let message =
            format!("{}: this file is not as `publish` left it, so nothing was written", path.display());
        let is_own = !path.exists() || self.earlier.get(name) == Some(&hash_of(&path)?);
        ensure!(is_own, Error::refused(message, "move it away, or name a new folder"));
        Ok(())
    }
}

fn is_ignored(name: &str) -> bool {
    [".git", ".gitattributes", ".DS_Store"].contains(&name) || name.starts_with(DRAFT_PREFIX)
}

fn hash_of(path: &Path) -> Result<Hash64> {
    let hash = || anyhow::Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize());
    Ok(Hash64::of_bytes(hash().with_context(|| format!("cannot read {}", path.display()))?.as_bytes()))
}

//! Finds the images that a trace names. A trace is hostile, so it can name nothing else.

use std::path::{Path, PathBuf};

use super::Runs;
use crate::model::{Hash64, RunId};

const ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// The digest of a source that is a pack. The files beside a pack are not its runs'.
pub(super) const FROM_PACK: Hash64 = Hash64(0);

impl Runs {
    /// The file behind a step's `screenshot_before` or `screenshot_after`: an image below a folder
    /// that the run was imported from, or one that was unpacked with it.
    pub fn screenshot(&self, run: RunId, name: &str) -> Option<PathBuf> {
        let unpacked = unpacked_name(run, name)?;
        let sources = self.store.sources(run).ok()?;
        let mut imported = sources.iter().filter(|(_, digest)| *digest != FROM_PACK);
        let beside = |source: &Path| {
            let folder = if source.metadata().ok()?.is_dir() { source } else { source.parent()? };
            image_below(folder, name)
        };
        imported.find_map(|(source, _)| beside(source)).or_else(|| image_below(&self.screenshots, &unpacked))
    }
}

/// Where an image lies below `screenshots/`, in a pack and in a workspace. The trace chooses no part of it.
pub(super) fn unpacked_name(run: RunId, name: &str) -> Option<String> {
    Some(format!("{run}/{}.{}", Hash64::of_bytes(name.as_bytes()), ending(Path::new(name))?))
}

fn ending(path: &Path) -> Option<&'static str> {
    let own = path.extension()?;
    ENDINGS.into_iter().find(|ending| own.eq_ignore_ascii_case(ending))
}

fn image_below(folder: &Path, name: &str) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    let path = folder.join(name).canonicalize().ok()?;
    (path.starts_with(&folder) && path.is_file() && ending(&path).is_some()).then_some(path)
}

//! Finds and decodes the screenshots that a trace names. A hostile trace cannot reach any other file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use image::RgbImage;

use super::Runs;
use crate::changes::pictures::{self, Region};
use crate::model::{Hash64, RunId, Step};

const ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// The digest of a source that is a pack. Files beside a pack do not belong to its runs.
pub const FROM_PACK: Hash64 = Hash64(0);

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

/// An image's path below `screenshots/`, in a pack or a workspace. The trace controls no part of it.
pub fn unpacked_name(run: RunId, name: &str) -> Option<String> {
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

/// A step's two screenshots, decoded and compared.
#[derive(Default)]
pub struct Screenshots {
    /// Before and after.
    pub images: [Option<(PathBuf, Arc<RgbImage>)>; 2],
    /// The region that changed, if any. The outer `None` means that an image could not be read.
    pub changed: Option<Option<Region>>,
    pub clicks: Vec<[u32; 2]>,
    pub problems: Vec<String>,
}

impl Runs {
    /// Reuses the images that `earlier` has decoded already.
    pub fn shots(&self, run: RunId, step: &Step, earlier: &Screenshots) -> Screenshots {
        let mut problems = Vec::new();
        let images = [&step.screenshot_before, &step.screenshot_after].map(|name| {
            let name = name.as_ref()?;
            let decoded = || earlier.images.iter().flatten();
            let read = |path: PathBuf| match decoded().find(|(known, _)| *known == path) {
                Some(known) => Ok(known.clone()),
                None => pictures::read(&path).map(|image| (path, Arc::new(image))),
            };
            let found =
                self.screenshot(run, name).with_context(|| format!("{name} is not in the run's folder"));
            found.and_then(read).map_err(|error| problems.push(format!("{error:#}"))).ok()
        });
        let both = images[0].as_ref().zip(images[1].as_ref());
        let changed = both.map(|((_, before), (_, after))| pictures::changed_region(before, after));
        Screenshots { images, changed, clicks: pictures::clicks(step), problems }
    }
}

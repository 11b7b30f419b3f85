//! While a source is read, everything that it asks of the disk is logged here with a stamp of the answer.
//!
//! If no stamp has changed, reading again would give the same runs. So no format has to say what it
//! depends on, and a file that was looked for in vain counts too.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::paths::{file_name, files_below};
use crate::model::Hash64;

/// File times can be this coarse, so a newer file could change again and keep its time.
const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Dependency {
    File(PathBuf),
    /// The source depends on which files lie below a folder, down to this depth.
    Listing(PathBuf, usize),
    /// The source depends on where a path leads.
    Target(PathBuf),
    /// The source searched these files for its companions.
    Neighbours(Search),
}

/// A search covers the files down to `depth` whose lower-cased names start with `prefix`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Search {
    pub folder: PathBuf,
    pub depth: usize,
    pub prefix: String,
}

impl Search {
    pub fn new(folder: &Path, depth: usize, prefix: &str) -> Self {
        Self { folder: folder.into(), depth, prefix: prefix.into() }
    }

    pub fn covers(&self, path: &Path) -> bool {
        file_name(path).to_lowercase().starts_with(&self.prefix)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub hash: Hash64,
    /// A file was written so recently that its next change might not show in the hash.
    pub is_recent: bool,
}

impl Stamp {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self { hash: Hash64::of_bytes(bytes.as_ref()), is_recent: false }
    }

    pub fn of_path(path: &Path) -> Self {
        Self::of(path.as_os_str().as_encoded_bytes())
    }

    pub fn and(self, other: Self) -> Self {
        Self { hash: self.hash.and(other.hash), is_recent: self.is_recent || other.is_recent }
    }
}

impl Dependency {
    pub fn stamp(&self) -> Stamp {
        let empty = Stamp::default();
        match self {
            Self::File(path) => file_stamp(path),
            Self::Listing(folder, depth) => {
                files_below(folder, *depth).iter().fold(empty, |all, path| all.and(Stamp::of_path(path)))
            }
            Self::Target(path) => path.canonicalize().map_or(empty, |target| Stamp::of_path(&target)),
            Self::Neighbours(search) => files_below(&search.folder, search.depth)
                .iter()
                .filter(|path| search.covers(path))
                .fold(empty, |all, path| all.and(Stamp::of_path(path)).and(file_stamp(path))),
        }
    }
}

#[derive(Default)]
pub struct DependencyLog(Mutex<Vec<(Dependency, Stamp)>>);

impl DependencyLog {
    /// Call this before reading, so that what is written meanwhile shows as a change next time.
    pub fn add(&self, dependency: Dependency, stamp: impl FnOnce(&Dependency) -> Stamp) {
        let mut log = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Most sources depend only on their own file, and there can be very many of them.
        if log.is_empty() {
            log.reserve_exact(1);
        }
        if log.first().is_none_or(|(first, _)| *first != dependency) {
            let stamp = stamp(&dependency);
            log.push((dependency, stamp));
        }
    }

    /// Empties the log, and gives each dependency once with its earliest stamp.
    pub fn take(&self) -> Vec<(Dependency, Stamp)> {
        let mut log = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        log.sort_by(|a, b| a.0.cmp(&b.0));
        log.dedup_by(|later, first| later.0 == first.0);
        log
    }
}

fn file_stamp(path: &Path) -> Stamp {
    let Some(file) = path.metadata().ok().filter(Metadata::is_file) else { return Stamp::default() };
    let is_settled = file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > SETTLING_TIME));
    // No program can set this time back, as it can the time of modification.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = nanoseconds(file.created());
    let facts = [file.len().into(), nanoseconds(file.modified()), changed].map(i128::to_le_bytes);
    Stamp { is_recent: !is_settled, ..Stamp::of(facts.as_flattened()) }
}

fn nanoseconds(time: std::io::Result<SystemTime>) -> i128 {
    time.ok().and_then(|time| jiff::Timestamp::try_from(time).ok()).map_or(0, jiff::Timestamp::as_nanosecond)
}

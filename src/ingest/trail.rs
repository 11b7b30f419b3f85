//! Records each look that reading a source takes at the disk, and what it found there.
//!
//! If every look would find the same again, so would the reading. No format has to say what it
//! depends on, and a file that was looked for in vain counts too.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::files::Files;
use crate::model::Hash64;

/// File times can be this coarse, so a newer file could change again unnoticed.
const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Look {
    File(PathBuf),
    /// The names of the files down to some depth.
    Names(PathBuf, usize),
    /// Where a path leads.
    Target(PathBuf),
    /// The files down to some depth, which were searched for companions.
    Neighbours(PathBuf, usize),
}

/// `None` where a later change might not show.
pub type Finding = Option<Hash64>;

impl Look {
    pub fn take(&self) -> Finding {
        match self {
            Self::File(path) => file_stamp(path),
            Self::Names(folder, depth) => Some(hash(&Files::DISK.below(folder, *depth))),
            Self::Target(path) => Some(hash(&path.canonicalize().ok())),
            Self::Neighbours(folder, depth) => {
                let stamped = |path: PathBuf| Some((file_stamp(&path)?, path));
                let files = Files::DISK.below(folder, *depth).into_iter().map(stamped);
                Some(hash(&files.collect::<Option<Vec<_>>>()?))
            }
        }
    }
}

#[derive(Clone, Default)]
pub struct Trail(Arc<Mutex<Vec<(Look, Finding)>>>);

impl Trail {
    /// Comes before the reading, so what is written meanwhile shows as a change next time.
    pub fn add(&self, look: Look, take: impl FnOnce(&Look) -> Finding) {
        let mut looks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if looks.first().is_none_or(|(first, _)| *first != look) {
            let finding = take(&look);
            // Most sources take one look only, and there can be very many of them.
            if looks.is_empty() {
                looks.reserve_exact(1);
            }
            looks.push((look, finding));
        }
    }

    /// Each look once, with what it found first.
    pub fn finish(&self) -> Vec<(Look, Finding)> {
        let mut looks = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        looks.sort_by(|a, b| a.0.cmp(&b.0));
        looks.dedup_by(|later, first| later.0 == first.0);
        looks
    }
}

pub fn hash(value: &impl std::fmt::Debug) -> Hash64 {
    Hash64::of_bytes(format!("{value:?}").as_bytes())
}

fn file_stamp(path: &Path) -> Finding {
    let Some(file) = path.metadata().ok().filter(Metadata::is_file) else { return Some(Hash64::default()) };
    let modified = file.modified().ok().filter(|time| time.elapsed().is_ok_and(|age| age > SETTLING_TIME))?;
    Some(hash(&(file.len(), modified, last_change(&file))))
}

/// Unlike the time of modification, no program can set this back.
#[cfg(unix)]
fn last_change(file: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn last_change(file: &Metadata) -> Option<std::time::SystemTime> {
    file.created().ok()
}

//! Tells whether a source has changed since it was last read.
//!
//! A repeated import gets the earlier states from its workspace. `--watch` keeps them in memory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::formats;
use super::io::dependencies::{Dependency, Stamp};
use super::source::Source;
use crate::model::Hash64;

#[derive(Default)]
pub struct KnownSources {
    /// A hash of the import options and the release. If it changes, every source is read again.
    pub settings: Hash64,
    pub states: HashMap<PathBuf, SourceState>,
    /// The mark of the folders that the workspace has published itself.
    pub publisher: Option<Hash64>,
}

/// A state holds what the reading of a source depended on. For a file of rows, that is only a stamp.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceState {
    /// Covers the settings, the role, the source's own file and its `dependencies`.
    pub stamp: Stamp,
    dependencies: Vec<Dependency>,
    /// A change among the files of these searches matters only if it changes the companions.
    searches: Vec<(Dependency, Stamp)>,
    pub(super) role: Role,
}

/// How a source related to the others in its import, such as being another run's sub-agent log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Role {
    /// Importing it by another path could give other runs.
    pub depends_on_root: bool,
    pub companions: Option<Companions>,
    pub is_companion: bool,
}

/// The named format says that these files belong to the runs of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Companions {
    pub format: String,
    pub paths: Vec<PathBuf>,
}

impl SourceState {
    pub fn plain(hash: Hash64) -> Self {
        Self { stamp: Stamp { hash, is_recent: false }, ..Self::default() }
    }

    /// Lists the other files that were read, or looked for.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.dependencies.iter().filter_map(|dependency| match dependency {
            Dependency::File(path) => Some(&**path),
            _ => None,
        })
    }

    /// Pipes and the members of archives have no state of their own.
    pub(super) fn after_reading(source: &Source, role: Role, settings: Hash64) -> Option<Self> {
        let mut log = source.files.log()?.take();
        let searches =
            log.extract_if(.., |(logged, _)| matches!(logged, Dependency::Neighbours(_))).collect();
        let own = Dependency::File(source.path.clone());
        let (_, own_stamp) = log.remove(log.iter().position(|(logged, _)| *logged == own)?);
        let (dependencies, stamps): (_, Vec<Stamp>) = log.into_iter().unzip();
        let stamp = stamps.into_iter().fold(role.stamp(source, settings).and(own_stamp), Stamp::and);
        Some(Self { stamp, dependencies, searches, role })
    }

    /// Gives the state brought up to date, if reading the source again would give the same.
    pub(super) fn if_unchanged(&self, source: &Source, settings: Hash64) -> Option<Self> {
        let own = self.role.stamp(source, settings).and(Dependency::File(source.path.clone()).stamp());
        if self.dependencies.iter().map(Dependency::stamp).fold(own, Stamp::and).hash != self.stamp.hash {
            return None;
        }
        let stamp_again = |(search, _): &(Dependency, Stamp)| (search.clone(), source.searches.stamp(search));
        let searches: Vec<_> = self.searches.iter().map(stamp_again).collect();
        if searches != self.searches || searches.iter().any(|(_, stamp)| stamp.is_recent) {
            let Companions { format, paths } = self.role.companions.as_ref()?;
            if formats::by_name(format).ok()?.companions(source) != *paths {
                return None;
            }
        }
        Some(Self { searches, ..self.clone() })
    }
}

impl Role {
    fn stamp(&self, source: &Source, settings: Hash64) -> Stamp {
        let own = Stamp::of(format!("{settings} {}", self.is_companion));
        if !self.depends_on_root {
            return own;
        }
        own.and(Stamp::of_path(&source.root)).and(Stamp::of([source.named.into()]))
    }
}

//! What following remembers of its sources, so that each pass reads only what has changed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::discover::{Shape, Source};
use super::formats::Format;
use super::sqlite;

/// The sizes and times of the files that make up a source.
type Stamp = Vec<(u64, Option<SystemTime>)>;

#[derive(Default)]
pub struct Seen {
    stamps: HashMap<PathBuf, Stamp>,
    /// The files that can have companions.
    pub(super) formats: HashMap<PathBuf, &'static Format>,
    /// The file whose run each companion belongs to.
    pub(super) owners: HashMap<PathBuf, PathBuf>,
}

pub(super) struct Changes {
    pub changed: Vec<Source>,
    /// Unchanged files whose runs a changed one may belong to.
    pub owners: Vec<(Source, &'static Format)>,
}

impl Seen {
    pub fn is_empty(&self) -> bool {
        self.stamps.is_empty()
    }

    /// Stamps are taken before reading, so what is written meanwhile shows as a change next time.
    pub(super) fn changes(&mut self, sources: Vec<Source>) -> Changes {
        let (mut changed, mut unchanged) = (Vec::new(), Vec::new());
        let mut folders_with_new_files = HashSet::new();
        let before = std::mem::take(&mut self.stamps);
        for source in sources {
            let stamp = stamp(&source);
            let known = before.get(&source.path);
            if known.is_none() && !before.is_empty() {
                folders_with_new_files.extend(source.path.ancestors().map(Path::to_path_buf));
            }
            let is_same = known == Some(&stamp);
            self.stamps.insert(source.path.clone(), stamp);
            if is_same { &mut unchanged } else { &mut changed }.push(source);
        }
        let known_owners: HashSet<&PathBuf> =
            changed.iter().filter_map(|source| self.owners.get(&source.path)).collect();
        let owner = |source: Source| {
            let format = *self.formats.get(&source.path)?;
            // A companion can lie in a folder beside its owner's, as a Harbor reward does.
            let is_near =
                source.path.ancestors().nth(2).is_some_and(|above| folders_with_new_files.contains(above));
            (is_near || known_owners.contains(&source.path)).then_some((source, format))
        };
        let owners = unchanged.into_iter().filter_map(owner).collect();
        Changes { changed, owners }
    }
}

fn stamp(source: &Source) -> Stamp {
    let paths = match source.shape {
        Shape::RunFolder => source.files.below(&source.path, usize::MAX),
        _ => vec![source.path.clone(), sqlite::log_of(&source.path)],
    };
    paths
        .iter()
        .filter_map(|path| path.metadata().ok())
        .map(|file| (file.len(), file.modified().ok()))
        .collect()
}

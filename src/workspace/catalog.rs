//! Keeps the catalog, a cache from which a command learns which runs and label entries its job needs.
//!
//! The catalog describes the workspace at one moment, and is never updated. A command reads all that has
//! changed since that moment, and writes a new catalog once that is much.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::keys::{self, Key};
use super::{Folder, Workspace};
use crate::config::layout;
use crate::model::{Hash64, Problem, RaterKind, RunId, Study};
use crate::search::RunSource;
use crate::store::{KeyTable, LabelsRead, StoreMoment, empty_draft};

/// Raise this when the keys change, or the way in which entries become labels.
const CATALOG_VERSION: u32 = 2;

pub struct Catalog {
    /// Gives the keys that a key leads to. For `keys::entries_of`, it gives places in the label files.
    pub table: KeyTable,
    pub moment: Moment,
}

/// What the workspace held when the catalog was written.
#[derive(Serialize, Deserialize)]
pub struct Moment {
    stamp: Hash64,
    pub store: StoreMoment,
    pub labels: LabelsRead,
    pub damage: Vec<Problem>,
    pub spellings: Vec<String>,
    /// A study that has these runs has all the raters of the whole study.
    pub first_answers: Vec<(Answered, RunId)>,
}

/// A rater, a kind that it has, and a field that it has answered.
pub type Answered = (String, RaterKind, String);

/// Gives the first run on which each rater has answered each field.
pub fn first_answers(study: &Study) -> BTreeMap<Answered, RunId> {
    let mut first = BTreeMap::new();
    for run in &study.runs {
        for label in run.labels.iter().chain(&run.panels) {
            let in_conflict = label.versions.iter().flat_map(|version| version.answers.keys());
            let fields = label.answers.keys().chain(label.stale.keys()).chain(in_conflict);
            // A panel's label may have no answer, and the panel is a rater all the same.
            for field in fields.map(String::as_str).chain([""]) {
                first.entry((label.rater.as_str(), label.kind, field)).or_insert(run.summary.id);
            }
        }
    }
    first.into_iter().map(|((rater, kind, field), run)| ((rater.into(), kind, field.into()), run)).collect()
}

pub fn path(folder: &Folder) -> PathBuf {
    folder.path.join(layout::INDEX).join(layout::CATALOG)
}

impl Workspace {
    /// Fails if the catalog is missing or damaged, or was written for other settings or another store.
    pub(super) fn catalog(&self) -> Result<Catalog> {
        let (table, header) = KeyTable::open(&path(&self.folder))?;
        let moment: Moment = serde_json::from_slice(&header)?;
        ensure!(moment.stamp == self.catalog_stamp()?, "the catalog is of another workspace");
        Ok(Catalog { table, moment })
    }

    fn catalog_stamp(&self) -> Result<Hash64> {
        let Folder { path, scheme, panels, .. } = &self.folder;
        let (release, store) = (env!("CARGO_PKG_VERSION"), RunSource::id(&self.runs.store)?);
        let stamp = format!("{CATALOG_VERSION} {release} {store} {path:?} {panels:?} {scheme:?}");
        Ok(Hash64::of_bytes(stamp.as_bytes()))
    }

    /// Reads every run and entry, but holds only the runs that can have a label.
    pub(super) fn write_catalog(&self) -> Result<()> {
        // In a workspace that cannot be written, this fails before any work is done.
        let draft = empty_draft(&path(&self.folder))?;
        let mut labelled = Self::open_unread(self.folder.clone())?;
        let (mut rows, mut named) = (Vec::new(), FxHashSet::default());
        let Self { files, book, damage, .. } = &mut labelled;
        let read = files.read_with_places(damage, &mut |entry, place| {
            rows.extend(keys::named_by(&entry).map(|id| [keys::entries_of(id), place]));
            rows.extend(entry.family.into_iter().flat_map(|family| both_ways(entry.run, keys::id(family))));
            named.extend(keys::named_by(&entry));
            book.add(entry);
        });
        let labels = read?.context("label entries are lost, and only reading all of them tells which")?;

        let Self { runs, lookup, study, .. } = &mut labelled;
        let (store, mut changed) = (runs.store.moment()?, Vec::new());
        let mut last_file = (PathBuf::new(), keys::file("".as_ref()));
        runs.store.all_runs(&runs.listing, &mut |stored| {
            let run = &stored.summary;
            let id = keys::id(run.id);
            for path in stored.sources.iter() {
                if path.as_os_str() != last_file.0.as_os_str() {
                    last_file = (path.clone(), keys::file(path));
                }
                rows.push([last_file.1, id]);
            }
            let steps = run.outline().whole().map(keys::steps);
            let empty = keys::is_or_was_empty(run).then_some(keys::EMPTY_RUNS);
            rows.extend(keys::name_endings(run.name()).chain(steps).chain(empty).map(|key| [key, id]));
            rows.extend(keys::relatives(run).flat_map(|key| both_ways(run.id, key)));
            if named.contains(&id) || !stored.labels.is_empty() || keys::relatives(run).next().is_some() {
                lookup.enter(stored, &mut study.runs, &mut changed);
            }
        })?;
        for verdict in runs.store.verdicts_since(0)? {
            lookup.enter_verdict(verdict, &mut changed);
        }
        labelled.recompute_labels(changed);
        let restated = labelled.restated(&Default::default());
        rows.extend(restated.iter().flat_map(keys::named_by).map(|id| [keys::TO_RESTATE, id]));

        let moment = Moment {
            stamp: self.catalog_stamp()?,
            store,
            labels,
            damage: labelled.damage.clone(),
            spellings: labelled.book.spellings().map(String::from).collect(),
            first_answers: first_answers(&labelled.study).into_iter().collect(),
        };
        KeyTable::write(draft.as_file(), &serde_json::to_vec(&moment)?, rows)?;
        Ok(draft.persist(path(&self.folder)).map(drop)?)
    }
}

/// A run leads back to its relatives, so that they are found even after it was removed or rewritten.
fn both_ways(run: RunId, key: Key) -> [[Key; 2]; 2] {
    [[key, keys::id(run)], [keys::id(run), key]]
}

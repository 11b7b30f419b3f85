//! Reads only the part of a large workspace that a job needs.
//!
//! The study then holds the wanted runs, every run that bears on their labels or on who may see them, and a
//! run for each thing that a rater has answered. So the wanted runs, and the raters' names, kinds and fields,
//! are exactly as in the whole study. Counts are not.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::catalog::{self, Answered, Catalog, Moment};
use super::keys::{self, Key};
use super::open::{Extent, Wanted};
use super::{Folder, Workspace};
use crate::config::layout;
use crate::labels::Entry;
use crate::model::{Drawn, Hash64, Queue, RunId};
use crate::store::{FEW_RUNS, KeyTable, LabelFiles, StoreMoment};

/// This many bytes of label files are read in a few milliseconds.
const FEW_LABEL_BYTES: u64 = 2 << 20;
/// Beyond this many runs, reading all of them in order costs little more than looking each one up.
const MANY_RUNS: usize = 50_000;

/// What has been written since the catalog was.
struct Changes {
    /// The label files, which have been read to their ends.
    files: LabelFiles,
    /// Each new entry, with its place.
    entries: Vec<(Entry, u64)>,
    /// The keys of all runs whose labels may have changed.
    keys: FxHashSet<Key>,
    now: StoreMoment,
}

/// Gathers keys, with all the keys that they lead to.
struct Gathered<'a> {
    table: &'a KeyTable,
    keys: FxHashSet<Key>,
}

impl Gathered<'_> {
    /// Stops once there are more than `MANY_RUNS`.
    fn add(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<()> {
        let mut open = Vec::from_iter(keys);
        while let Some(key) = open.pop().filter(|_| self.keys.len() <= MANY_RUNS) {
            if self.keys.insert(key) {
                open.extend(self.table.values(key)?);
            }
        }
        Ok(())
    }
}

impl Workspace {
    /// Opens the workspace for a job on the one run that a user means by an id or a name.
    pub fn open_for_run(folder: Folder, typed: &str) -> Result<Self> {
        let mut workspace = Self::open_unread(folder)?;
        workspace.read_for(Wanted::Run(typed.into())).map(|()| workspace)
    }

    /// Makes the study hold at least what is wanted, as it is on disk now.
    pub fn read_for(&mut self, wanted: Wanted) -> Result<()> {
        let is_much = matches!(&wanted, Wanted::Import { runs, .. } if runs.len() > MANY_RUNS);
        if !self.is_whole() && !is_much && self.is_large()? {
            self.refresh_categories()?;
            // The catalog is a cache. Whatever is wrong with it, it is written again or done without.
            let has_read = self.read_part(&wanted).or_else(|_| {
                self.forget();
                self.write_catalog()?;
                self.read_part(&wanted)
            });
            if has_read.unwrap_or(false) {
                self.extent = Extent::Part(wanted);
                return Ok(());
            }
            self.forget();
        }
        self.refresh().map(drop)
    }

    /// As `refresh`, but a study that was read for a job stays limited to it.
    pub fn refresh_part(&mut self) -> Result<()> {
        match &self.extent {
            Extent::Part(_) if self.runs.store.moment()? == self.moment => self.refresh_labels().map(drop),
            Extent::Part(wanted) => self.read_for(wanted.clone()),
            Extent::Start | Extent::Whole => self.refresh().map(drop),
        }
    }

    /// Writes the catalog after a large import, so that the next small command need not.
    pub fn renew_catalog(&self) {
        let is_current = || self.catalog().and_then(|catalog| self.changes_since(&catalog.moment)).is_ok();
        if self.is_large().unwrap_or(false) && !is_current() {
            // Without it, that command only takes longer.
            let _ = self.write_catalog();
        }
    }

    pub(super) fn renew_catalog_after(&self, entries: &[Entry]) {
        if entries.iter().map(|entry| entry.run).unique().nth(FEW_RUNS).is_some() {
            self.renew_catalog();
        }
    }

    fn is_large(&self) -> Result<bool> {
        Ok(self.runs.store.has_runs(FEW_RUNS)? || self.label_bytes() > FEW_LABEL_BYTES)
    }

    fn label_bytes(&self) -> u64 {
        LabelFiles::new(self.folder.path.join(layout::LABELS)).unread_bytes()
    }

    /// Fails if the catalog cannot serve. Gives `false` if so much is wanted that all is best read.
    fn read_part(&mut self, wanted: &Wanted) -> Result<bool> {
        self.forget();
        let Catalog { table, moment } = self.catalog()?;
        let Changes { files, mut entries, keys: changed, now } = self.changes_since(&moment)?;
        self.damage.clone_from(&moment.damage);
        self.refresh_queues();

        let mut gathered = Gathered { table: &table, keys: FxHashSet::default() };
        gathered.add(self.keys_of(wanted, &table, &changed)?.into_iter().chain(changed.iter().copied()))?;
        if let Wanted::Run(_) = wanted {
            let blind = self.queue_files.queues.iter().map(|queue| &**queue).filter(|queue| queue.blind);
            // Whether a queue hides one run depends on how far a person is with its other runs.
            let holds_one = |queue: &&Queue| drawn(queue).any(|id| gathered.keys.contains(&id));
            let shares: Vec<Key> = blind.filter(holds_one).flat_map(drawn).collect();
            gathered.add(shares)?;
        }
        gathered.add(moment.first_answers.iter().map(|(_, run)| keys::id(*run)))?;
        if gathered.keys.len() > MANY_RUNS {
            return Ok(false);
        }

        let places = gathered.keys.iter().map(|id| table.values(keys::entries_of(*id)));
        entries.extend(files.entries_at(places.flatten_ok().collect::<Result<_>>()?)?);
        // Of two entries that claim to be the same, the first in the files counts.
        entries.sort_by_cached_key(|(_, place)| files.locate(*place));
        moment.spellings.iter().for_each(|spelling| _ = self.book.add_spelling(spelling));
        entries.into_iter().for_each(|(entry, _)| self.book.add(entry));
        let (Self { runs, lookup, study, .. }, mut read) = (&mut *self, Vec::new());
        for stored in runs.store.runs_with_ids(gathered.keys.iter().copied().map(keys::as_id))? {
            lookup.enter(stored, &mut study.runs, &mut read);
        }
        for key in study.runs.iter().filter_map(|run| run.summary.verdict_key()).unique() {
            runs.store.verdicts_for(key)?.into_iter().for_each(|one| lookup.enter_verdict(one, &mut read));
        }
        (self.files, self.moment) = (files, now);
        self.refresh_labels_and(read)?;
        self.resolve_queues();
        ensure!(self.has_every_rater(&moment, &changed), "a rater may have lost its last answer to a field");
        Ok(true)
    }

    fn changes_since(&self, moment: &Moment) -> Result<Changes> {
        let (store, many) = (&self.runs.store, "much has changed since the catalog was written");
        let now = store.moment()?;
        store.check_is_close_to(moment.store)?;
        let mut changed = FxHashSet::default();
        store.runs_since(moment.store.revision, &mut |stored| {
            changed.extend(keys::relatives(&stored.summary).chain([keys::id(stored.summary.id)]));
        })?;
        changed
            .extend(store.removals_since(moment.store.revision)?.into_iter().map(|(run, _)| keys::id(run)));
        changed.extend(
            store.verdicts_since(moment.store.revision)?.iter().map(|verdict| keys::verdict(&verdict.key)),
        );

        let files = LabelFiles::resume(self.folder.path.join(layout::LABELS), &moment.labels);
        let mut files = files.context("a label file was rewritten")?;
        ensure!(files.unread_bytes() <= FEW_LABEL_BYTES, many);
        let (mut entries, mut damage) = (Vec::new(), Vec::new());
        files.read_with_places(&mut damage, &mut |entry, place| entries.push((entry, place)))?;
        ensure!(
            damage.is_empty() && entries.iter().map(|(entry, _)| entry.run).unique().count() <= FEW_RUNS,
            many
        );
        changed.extend(entries.iter().flat_map(|(entry, _)| keys::named_by(entry)));
        Ok(Changes { files, entries, keys: changed, now })
    }

    fn keys_of(&self, wanted: &Wanted, table: &KeyTable, changed: &FxHashSet<Key>) -> Result<Vec<Key>> {
        let store = &self.runs.store;
        match wanted {
            Wanted::Run(typed) => {
                let mut found = table.values(keys::name_endings(typed).last().unwrap_or_default())?;
                let lower = typed.to_lowercase();
                found.extend(lower.parse().ok().map(keys::id));
                let [Ok(lowest), Ok(highest)] = [format!("{lower:0<16}"), format!("{lower:f<16}")]
                    .map(|bound| bound.parse::<Hash64>().map(RunId))
                else {
                    return Ok(found);
                };
                // A name such as `7` starts very many ids, and a whole name comes before all of them.
                for run in found.iter().chain(changed) {
                    if store.name_of(keys::as_id(*run))?.as_ref() == Some(typed) {
                        return Ok(found);
                    }
                }
                found.extend(store.ids_between(lowest, highest)?.into_iter().map(keys::id));
                Ok(found)
            }
            Wanted::Import { runs, verdict_keys } => {
                let mut found = vec![keys::EMPTY_RUNS, keys::TO_RESTATE];
                found.extend(runs.iter().copied().map(keys::id));
                found.extend(verdict_keys.iter().map(|key| keys::verdict(key)));
                for stored in store.runs_with_ids(runs.iter().copied())? {
                    found.extend(stored.sources.iter().map(|path| keys::file(path)));
                    found.extend(stored.summary.outline.whole().map(keys::steps));
                }
                Ok(found)
            }
        }
    }

    /// Whether the raters of the runs that were read are surely those of the whole study.
    fn has_every_rater(&self, moment: &Moment, changed: &FxHashSet<Key>) -> bool {
        let then: BTreeMap<Answered, RunId> = moment.first_answers.iter().cloned().collect();
        let now = catalog::first_answers(&self.study);
        // A name that has had two kinds has that of its first run, which a change may have passed on.
        let has_two_kinds = now.keys().tuple_windows().any(|(one, next)| one.0 == next.0 && one.1 != next.1);
        let has_same_firsts = || {
            then.iter()
                .all(|(answered, run)| now.get(answered) == Some(run) && !changed.contains(&keys::id(*run)))
        };
        then.keys().all(|answered| now.contains_key(answered))
            // A new rater or field can change who a panel's members are, on runs that were not read.
            && (self.study.panels.is_empty() || then.len() == now.len())
            && (!has_two_kinds || has_same_firsts())
    }
}

/// The ids by which a queue can reach its runs.
fn drawn(queue: &Queue) -> impl Iterator<Item = Key> {
    let ids = |drawn: &Drawn| [drawn.run].into_iter().chain(drawn.signs.and_then(|signs| signs.family));
    queue.runs.iter().flat_map(ids).map(keys::id)
}

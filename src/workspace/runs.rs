//! Derives whole runs from their stored records, and searches them.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use super::Folder;
use crate::config::layout;
use crate::ingest::{self, IMPORTER_VERSION};
use crate::model::{Record, Run, RunId, RunIndex, RunSummary, Study};
use crate::search::{self, Hit, IsWanted, Query, RunSource, SearchIndex};
use crate::store::{Dictionary, PackedRecord, PackedRun, PackedSummary, RunStore, StoreMoment};

/// How much record text is loaded at once. In memory, a batch takes a few times as much.
const LOAD_BYTES: u64 = 8 << 20;

/// One thread's own connection to the runs.
pub struct Runs {
    pub(super) store: RunStore,
    pub(super) index: SearchIndex,
    pub(super) listing: PathBuf,
    pub(super) profiles: PathBuf,
    pub(super) screenshots: PathBuf,
}

impl Runs {
    pub fn open(folder: &Folder) -> Result<Self> {
        Ok(Self {
            store: RunStore::open(&folder.path.join(layout::RUNS_FILE))?,
            index: SearchIndex::new(folder.path.join(layout::INDEX)),
            listing: folder.path.join(layout::INDEX).join(layout::LISTING),
            profiles: folder.path.join(layout::INDEX).join(layout::PROFILES),
            screenshots: folder.path.join(layout::SCREENSHOTS),
        })
    }

    /// For imports and packs, which write records. Readers use `load` and `record`.
    pub fn store(&self) -> &RunStore {
        &self.store
    }

    pub fn total(&self) -> Result<usize> {
        self.store.count_runs()
    }

    pub fn record(&self, id: RunId) -> Result<Record> {
        self.store.record(id)
    }

    pub fn load(&self, id: RunId) -> Result<Run> {
        run_of(id, &self.record(id)?)
    }

    pub fn search(
        &mut self,
        query: &Query,
        study: &Study,
        indexes: &[RunIndex],
        is_wanted: IsWanted<'_>,
    ) -> Result<Vec<Hit>> {
        search::search(query, study, indexes, &mut self.index, &self.store, is_wanted)
    }

    /// Counts matches from the index alone. `None` if the query needs the study.
    pub fn count(&mut self, query: &Query) -> Option<usize> {
        search::count(query, &mut self.index, &self.store)
    }

    pub fn update_index(&mut self, progress: &mut dyn FnMut(f64)) -> Result<()> {
        self.index.sync(&self.store, progress)
    }

    /// Lets an import feed the index with the runs that it has in memory.
    pub fn index_and_store(&mut self) -> (&mut SearchIndex, &RunStore) {
        (&mut self.index, &self.store)
    }

    /// Derives again the summaries that an older importer version made.
    pub(super) fn derive_outdated(&self) -> Result<()> {
        let ids = self.store.derived_before(IMPORTER_VERSION)?;
        let mut rest = if ids.is_empty() || self.store.is_read_only() { &[] } else { ids.as_slice() };
        while !rest.is_empty() {
            // Holds the write lock, so that no import changes a record meanwhile.
            self.store.write(|| {
                let records = some_records(&self.store, rest)?;
                rest = &rest[records.len()..];
                // One damaged record must not stop the workspace from opening.
                let derive = |(id, record): (RunId, Option<PackedRecord>)| {
                    Some((id, summary_of(&ingest::derive(&record?.unpack().ok()?).ok()?).ok()?))
                };
                let summaries: Vec<_> = records.into_par_iter().filter_map(derive).collect();
                summaries.iter().try_for_each(|(id, summary)| self.store.put_summary(*id, summary))
            })?;
        }
        Ok(())
    }
}

pub fn pack(record: &Record, derived: &ingest::Derived) -> Result<PackedRun> {
    pack_with(None, record, derived)
}

pub fn pack_with(
    dictionary: Option<&Dictionary>,
    record: &Record,
    derived: &ingest::Derived,
) -> Result<PackedRun> {
    PackedRun::new(record, dictionary, summary_of(derived)?)
}

fn summary_of(derived: &ingest::Derived) -> Result<PackedSummary> {
    PackedSummary::new(&derived.run.summary, &derived.labels, IMPORTER_VERSION)
}

/// Reads the records of a prefix of `ids`: at least one, and up to about `LOAD_BYTES`.
fn some_records(store: &RunStore, ids: &[RunId]) -> Result<Vec<(RunId, Option<PackedRecord>)>> {
    let (mut records, mut bytes) = (Vec::new(), 0);
    for id in ids {
        let record = store.find_record(*id)?;
        bytes += record.as_ref().map_or(0, PackedRecord::text_bytes);
        records.push((*id, record));
        if bytes > LOAD_BYTES {
            break;
        }
    }
    Ok(records)
}

fn run_of(id: RunId, record: &Record) -> Result<Run> {
    let mut run = ingest::derive(record)?.run;
    run.summary.id = id;
    Ok(run)
}

impl RunSource for RunStore {
    /// Includes the importer's version, since a new version may derive different text.
    fn id(&self) -> Result<String> {
        Ok(format!("{}-{IMPORTER_VERSION}", Self::id(self)?))
    }

    fn revision(&self) -> Result<u64> {
        Self::revision(self)
    }

    fn moment_at(&self, revision: u64) -> Result<StoreMoment> {
        Self::moment_at(self, revision)
    }

    fn follows(&self, moment: StoreMoment) -> Result<bool> {
        Self::follows(self, moment)
    }

    fn revisions_since(&self, revision: u64) -> Result<Vec<(RunId, u64)>> {
        Self::revisions_since(self, revision)
    }

    fn load_some(&self, ids: &[RunId]) -> Result<Vec<Run>> {
        load_each(self, ids)?.into_iter().collect()
    }
}

/// Loads the runs of a prefix of `ids`. A damaged run gives an error without failing the others.
pub(super) fn load_each(store: &RunStore, ids: &[RunId]) -> Result<Vec<Result<Run>>> {
    let packed = store.read(|| some_records(store, ids))?;
    let load = |(id, record): &(RunId, Option<PackedRecord>)| match record {
        Some(record) => run_of(*id, &record.unpack()?),
        // A removed run has no text, which also takes it out of the index.
        None => Ok(Run { summary: RunSummary { id: *id, ..RunSummary::default() }, ..Run::default() }),
    };
    let runs: Vec<Result<Run>> = packed.par_iter().map(load).collect();
    let noted = |(run, id): (Result<Run>, &RunId)| run.inspect_err(|_| drop(store.drop_receipts_of(*id)));
    Ok(runs.into_iter().zip(ids).map(noted).collect())
}

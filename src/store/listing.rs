//! Reads what lists need to know of the runs. A large study waits for this at every start.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tantivy::directory::OwnedBytes;

use super::runs::RunStore;
use crate::model::{DatasetLabel, Hash64, ListedSummary, Outline, RunId, RunSummary};

/// This many rows are held as text at a time.
const ROWS_PER_CHUNK: usize = 4096;
/// A chunk ends early at this size, so that a packed summary's start fits in 32 bits.
const CHUNK_BYTES: usize = 64 << 20;
const DAMAGED: &str = "a run's summary in runs.db is damaged";

pub struct StoredRun {
    pub summary: ListedSummary,
    pub labels: Vec<DatasetLabel>,
    pub sources: Arc<Vec<PathBuf>>,
    pub revision: u64,
}

/// Holds the runs of one chunk, with their summaries packed one after the other.
pub(super) struct Page {
    pub rows: PageRows,
    pub summaries: OwnedBytes,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct PageRows {
    runs: Vec<PageRow>,
    /// Neighbours from the same files share an entry.
    sources: Vec<Arc<Vec<PathBuf>>>,
}

#[derive(Serialize, Deserialize)]
struct PageRow {
    id: u64,
    revision: u64,
    summary_start: u32,
    sources: usize,
    /// As JSON, or empty if there are none.
    labels: String,
}

impl Page {
    pub fn runs(self) -> Result<Vec<StoredRun>> {
        let PageRows { runs, sources } = self.rows;
        let labels = |row: &PageRow| match &*row.labels {
            "" => Ok(Vec::new()),
            labels => serde_json::from_str(labels).context(DAMAGED),
        };
        let labels: Vec<_> = runs.par_iter().with_min_len(256).map(labels).collect();
        let starts = runs.iter().map(|row| (RunId(Hash64(row.id)), row.summary_start));
        let stored = |(summary, labels, row): (_, Result<_>, &PageRow)| {
            let sources = sources.get(row.sources).context(DAMAGED)?.clone();
            Ok(StoredRun { summary, labels: labels?, sources, revision: row.revision })
        };
        itertools::izip!(ListedSummary::all_in(self.summaries, starts), labels, &runs).map(stored).collect()
    }
}

/// A chunk holds rows of `runs` that are still to be parsed.
#[derive(Default)]
struct Chunk {
    rows: Vec<Row>,
    bytes: Vec<u8>,
}

struct Row {
    row_id: i64,
    id: RunId,
    family: Option<RunId>,
    revision: u64,
    /// The summary, the outline and the labels lie in these ranges of the chunk's bytes.
    columns: [Range<usize>; 3],
    sources: Arc<Vec<PathBuf>>,
}

impl Chunk {
    fn add(&mut self, row: &rusqlite::Row<'_>) -> Result<()> {
        let mut copy = |column: usize| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(row.get_ref(column)?.as_bytes()?);
            anyhow::Ok(start..self.bytes.len())
        };
        let columns = [copy(3)?, copy(4)?, copy(5)?];
        let revision = row.get::<_, i64>(2)?.cast_unsigned();
        let (row_id, id, family) = (row.get(0)?, row.get(1)?, row.get(6)?);
        self.rows.push(Row { row_id, id, family, revision, columns, sources: Arc::default() });
        Ok(())
    }

    fn parse(self) -> Result<Page> {
        let pack = |row: &Row| {
            let [summary, outline, _] = row.columns.clone().map(|range| &self.bytes[range]);
            let summary = serde_json::from_str(str::from_utf8(summary)?)?;
            RunSummary { family: row.family, outline: Outline::from_bytes(outline), ..summary }.packed()
        };
        let packed: Vec<Vec<u8>> = self.rows.par_iter().map(pack).collect::<Result<_>>()?;
        let (mut rows, mut start) = (PageRows::default(), 0);
        for (Row { id, revision, columns: [_, _, labels], sources, .. }, summary) in
            self.rows.into_iter().zip(&packed)
        {
            if rows.sources.last() != Some(&sources) {
                rows.sources.push(sources);
            }
            let labels = Some(str::from_utf8(&self.bytes[labels])?).filter(|labels| *labels != "[]");
            rows.runs.push(PageRow {
                id: id.0.0,
                revision,
                summary_start: u32::try_from(start)?,
                sources: rows.sources.len() - 1,
                labels: labels.unwrap_or_default().into(),
            });
            start += summary.len();
        }
        Ok(Page { rows, summaries: OwnedBytes::new(packed.concat()) })
    }
}

impl RunStore {
    pub fn count_runs(&self) -> Result<usize> {
        let count: i64 = self.sql.0.query_row("SELECT count(*) FROM runs", [], |row| row.get(0))?;
        Ok(usize::try_from(count)?)
    }

    /// Looks no further than that many, so it is as quick in any store.
    pub fn has_runs(&self, count: usize) -> Result<bool> {
        let sql = "SELECT count(*) = ?1 FROM (SELECT 1 FROM runs LIMIT ?1)";
        Ok(self.sql.0.query_row(sql, [i64::try_from(count)?], |row| row.get(0))?)
    }

    /// Hands over the runs written after `revision`, in order of their first import.
    pub fn runs_since(&self, revision: u64, take: &mut dyn FnMut(StoredRun)) -> Result<()> {
        self.pages_since(revision, &mut |page| page.runs().map(|runs| runs.into_iter().for_each(&mut *take)))
    }

    pub(super) fn pages_since(&self, revision: u64, take: &mut dyn FnMut(Page) -> Result<()>) -> Result<()> {
        // The whole of a table is read far faster in its own order than through an index.
        let filter =
            if revision == 0 { "+revision > ? ORDER BY place" } else { "revision > ? ORDER BY +place" };
        self.list(&format!("WHERE {filter}"), revision.cast_signed(), take)
    }

    pub fn first_runs(&self, count: usize) -> Result<Vec<StoredRun>> {
        self.listed("ORDER BY place LIMIT ?", count.try_into().unwrap_or(i64::MAX))
    }

    /// Gives those of these runs that are stored, in order of their first import.
    pub fn runs_with_ids(&self, ids: impl Iterator<Item = RunId>) -> Result<Vec<StoredRun>> {
        let ids = serde_json::to_string(&ids.map(|id| id.0.0.cast_signed()).collect::<Vec<_>>())?;
        self.listed("WHERE id IN (SELECT value FROM json_each(?)) ORDER BY +place", ids)
    }

    fn listed(&self, clause: &str, value: impl rusqlite::ToSql) -> Result<Vec<StoredRun>> {
        let mut runs = Vec::new();
        self.list(clause, value, &mut |page| page.runs().map(|listed| runs.extend(listed)))?;
        Ok(runs)
    }

    fn list(
        &self,
        clause: &str,
        value: impl rusqlite::ToSql,
        take: &mut dyn FnMut(Page) -> Result<()>,
    ) -> Result<()> {
        // The runs and their sources must come from one snapshot.
        let _snapshot = self.sql.0.unchecked_transaction()?;
        let sql = format!("SELECT place, id, revision, summary, outline, labels, family FROM runs {clause}");
        let mut statement = self.sql.0.prepare_cached(&sql)?;
        let mut rows = statement.query([value])?;
        let (mut paths, mut unparsed) = (FxHashMap::default(), Chunk::default());
        loop {
            let (mut chunk, mut parsed) = (Chunk::default(), None);
            chunk.bytes.reserve(unparsed.bytes.len());
            // The chunk before is parsed while this one is read.
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| parsed = (!unparsed.rows.is_empty()).then(|| unparsed.parse()));
                while chunk.rows.len() < ROWS_PER_CHUNK
                    && chunk.bytes.len() < CHUNK_BYTES
                    && let Some(row) = rows.next()?
                {
                    chunk.add(row)?;
                }
                self.find_sources(&mut chunk.rows, &mut paths)
            })?;
            parsed.transpose().context(DAMAGED)?.map(&mut *take).transpose()?;
            if chunk.rows.is_empty() {
                return Ok(());
            }
            unparsed = chunk;
        }
    }

    /// Runs from one file share its entry in `paths`.
    fn find_sources(&self, rows: &mut [Row], paths: &mut FxHashMap<i64, Arc<Vec<PathBuf>>>) -> Result<()> {
        for stretch in rows.chunk_by_mut(|one, next| one.row_id + 1 == next.row_id) {
            let first = stretch[0].row_id;
            let sql = "SELECT place - ?1, file FROM sources WHERE place >= ?1 AND place < ?1 + ?2";
            let read = |row: &rusqlite::Row<'_>| Ok((row.get::<_, u32>(0)? as usize, row.get::<_, i64>(1)?));
            for (at, file) in self.sql.rows(sql, [first, i64::try_from(stretch.len())?], read)? {
                let path = match paths.get(&file) {
                    Some(known) => known,
                    None => {
                        let read = |row: &rusqlite::Row<'_>| Ok(row.get_ref(0)?.as_str()?.into());
                        let path = self.sql.rows("SELECT path FROM files WHERE file = ?", [file], read)?;
                        &*paths.entry(file).or_insert(path.into())
                    }
                };
                let sources = &mut stretch[at].sources;
                *sources = if sources.is_empty() {
                    Arc::clone(path)
                } else {
                    let mut all = [&sources[..], path].concat();
                    all.sort();
                    all.into()
                };
            }
        }
        Ok(())
    }
}

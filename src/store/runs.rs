//! `runs.db`: each run's source records, what lists need to know of it, and datasets' labels.
//!
//! Every write takes the next `revision`, so that a reader asks only for what is new to it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior, params};

use super::dictionaries::{Dictionaries, Dictionary};
use super::record_bytes::{self, PackedRecord};
use super::schema;
use crate::model::{DatasetLabel, Hash64, Past, Record, Results, RunId, RunSummary};

/// A batch that outgrows the cache shuts readers out for longer, and writes some pages twice.
const WRITE_CACHE_KIB: i64 = 24 << 10;
const PATIENCE: Duration = Duration::from_secs(120);
const CACHED_STATEMENTS: usize = 32;

pub struct RunStore {
    pub(super) connection: Connection,
    pub(super) dictionaries: RefCell<Dictionaries>,
}

/// What is derived from a record, ready to be written.
pub struct PackedSummary {
    summary: String,
    outline: Vec<u8>,
    results: Option<Results>,
    labels: String,
    importer_version: u32,
}

impl PackedSummary {
    pub fn new(summary: &RunSummary, labels: &[DatasetLabel], importer_version: u32) -> Result<Self> {
        Ok(Self {
            summary: serde_json::to_string(summary)?,
            outline: summary.outline.to_bytes(),
            results: summary.results,
            labels: serde_json::to_string(labels)?,
            importer_version,
        })
    }
}

/// A run ready to be written. Packing is the slow part, and needs no connection.
pub struct PackedRun {
    record: Vec<u8>,
    summary: PackedSummary,
}

impl PackedRun {
    pub fn new(record: &Record, dictionary: Option<&Dictionary>, summary: PackedSummary) -> Result<Self> {
        Ok(Self { record: record_bytes::pack(record, dictionary)?, summary })
    }
}

impl RunStore {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let is_new = !path.exists();
            let connection = Connection::open(path)?;
            if is_new {
                super::follow_workspace(path);
            }
            Self::on(connection)
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    pub(super) fn on(connection: Connection) -> Result<Self> {
        connection.busy_timeout(PATIENCE)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        schema::prepare(&connection)?;
        Ok(Self { connection, dictionaries: RefCell::default() })
    }

    pub fn is_read_only(&self) -> bool {
        self.connection.is_readonly("main").unwrap_or(false)
            || self.connection.pragma_query_value(None, "query_only", |row| row.get(0)).unwrap_or(false)
    }

    /// Runs `work` in one transaction, as the only writer.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.connection.pragma_update(None, "cache_size", -WRITE_CACHE_KIB)?;
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    /// Runs `work` on one snapshot.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = self.connection.unchecked_transaction()?;
        work()
    }

    pub(super) fn query<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl Fn(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(values, read)?.collect()
    }

    /// The first column of each row.
    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        self.query(sql, values, |row| Ok(row.get(0)?))
    }

    /// Says how many rows changed.
    pub(super) fn execute(&self, sql: &str, values: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(values)?)
    }

    /// Tells this store from one that was deleted and made again.
    pub fn id(&self) -> Result<String> {
        self.column("SELECT id FROM store", [])?.pop().context("the store has no id")
    }

    pub fn revision(&self) -> Result<u64> {
        let revision = self.column("SELECT revision FROM store", [])?.pop().map(i64::cast_unsigned);
        revision.context("the store has no revision")
    }

    pub(super) fn next_revision(&self) -> Result<i64> {
        self.execute("UPDATE store SET revision = revision + 1", [])?;
        Ok(self.revision()?.cast_signed())
    }

    /// Each run written or removed after `revision`, with its own, oldest first.
    pub fn revisions_since(&self, revision: u64) -> Result<Vec<(RunId, u64)>> {
        // One snapshot, or a removal could hide a write that came between the two queries.
        let _snapshot = self.connection.unchecked_transaction()?;
        let mut changes = self.revisions("SELECT id, revision FROM runs WHERE revision > ?", revision)?;
        changes.extend(self.removals_since(revision)?);
        changes.sort_unstable_by_key(|(_, revision)| *revision);
        Ok(changes)
    }

    /// The runs that were removed after `revision`, and not imported again.
    pub fn removals_since(&self, revision: u64) -> Result<Vec<(RunId, u64)>> {
        let sql = "SELECT id, revision FROM removals
                   WHERE revision > ? AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = removals.id)";
        self.revisions(sql, revision)
    }

    /// As `removals_since`, but with none while another process holds the store.
    pub fn removals_without_waiting(&self, revision: u64) -> Result<Vec<RunId>> {
        self.connection.busy_timeout(Duration::ZERO)?;
        let removals = self.removals_since(revision).unwrap_or_default();
        self.connection.busy_timeout(PATIENCE)?;
        Ok(removals.into_iter().map(|(id, _)| id).collect())
    }

    fn revisions(&self, sql: &str, revision: u64) -> Result<Vec<(RunId, u64)>> {
        self.query(sql, [revision.cast_signed()], |row| {
            Ok((row.get(0)?, row.get::<_, i64>(1)?.cast_unsigned()))
        })
    }

    pub fn derived_before(&self, importer_version: u32) -> Result<Vec<RunId>> {
        self.column("SELECT id FROM runs WHERE importer_version < ?", [importer_version])
    }

    /// The runs whose sources gave this id, in order of their first import.
    pub fn family(&self, family: RunId) -> Result<Vec<RunId>> {
        let read = |row: &Row<'_>| Ok((row.get::<_, i64>(0)?, row.get(1)?));
        let sql = "SELECT place, id FROM runs WHERE id = ?1 AND family IS NULL
                   UNION ALL SELECT place, id FROM runs WHERE family = ?1";
        let mut members = self.query(sql, [family], read)?;
        members.sort_unstable();
        Ok(members.into_iter().map(|(_, id)| id).collect())
    }

    pub fn family_of(&self, run: RunId) -> Result<Option<RunId>> {
        Ok(self.column("SELECT coalesce(family, id) FROM runs WHERE id = ?", [run])?.pop())
    }

    fn place(&self, run: RunId) -> Result<Option<i64>> {
        Ok(self.column("SELECT place FROM runs WHERE id = ?", [run])?.pop())
    }

    /// Where a run was found, and the digest of what lay there.
    pub fn sources(&self, run: RunId) -> Result<Vec<(PathBuf, Hash64)>> {
        let sql = "SELECT path, digest FROM runs JOIN sources USING (place) JOIN files USING (file)
                   WHERE id = ? ORDER BY +path";
        self.query(sql, [run], |row| Ok((row.get_ref(0)?.as_str()?.into(), row.get(1)?)))
    }

    /// What SQLite finds wrong with the file.
    pub fn faults(&self) -> Result<Vec<String>> {
        let mut faults: Vec<String> = self.column("PRAGMA integrity_check(3)", [])?;
        faults.retain(|fault| fault != "ok");
        Ok(faults)
    }

    /// `None` once the run is removed. A run that has lost its record has no bytes.
    pub fn find_record(&self, run: RunId) -> Result<Option<PackedRecord>> {
        let sql = "SELECT CAST(coalesce(record, '') AS BLOB) FROM runs LEFT JOIN records USING (place) WHERE id = ?";
        let Some(bytes) = self.column::<Vec<u8>>(sql, [run])?.pop() else { return Ok(None) };
        Ok(Some(PackedRecord { dictionary: self.dictionary_of(&bytes)?, bytes }))
    }

    fn packed_record(&self, run: RunId) -> Result<PackedRecord> {
        self.find_record(run)?.with_context(|| format!("run {run} was removed from the workspace"))
    }

    pub fn record(&self, run: RunId) -> Result<Record> {
        self.packed_record(run)?.unpack().inspect_err(|_| drop(self.drop_receipts_of(run)))
    }

    pub fn is_intact(&self, run: RunId) -> Result<bool> {
        Ok(self.packed_record(run)?.is_intact())
    }

    /// Drops the runs in one transaction. Verdicts from files of their own stay.
    pub fn remove(&self, runs: &[RunId]) -> Result<()> {
        self.write(|| {
            for run in runs {
                self.drop_receipts_of(*run)?;
                self.delete(*run)?;
            }
            Ok(())
        })
    }

    pub fn delete(&self, run: RunId) -> Result<()> {
        let place = self.place(run)?;
        for table in ["records", "sources", "runs"] {
            self.execute(&format!("DELETE FROM {table} WHERE place = ?"), [place])?;
        }
        self.execute("INSERT OR REPLACE INTO removals VALUES (?, ?)", (run, self.next_revision()?)).map(drop)
    }

    /// Adds a run, or replaces it. Its family and its place stay as first written.
    pub fn put(&self, id: RunId, family: RunId, PackedRun { record, summary }: &PackedRun) -> Result<()> {
        let place = if let Some(place) = self.place(id)? {
            self.replace_summary(id, summary, true)?;
            place
        } else {
            let PackedSummary { summary, outline, labels, importer_version, .. } = summary;
            let family = (family != id).then_some(family);
            let values =
                params![id, family, self.next_revision()?, importer_version, summary, outline, labels];
            self.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)?;
            self.connection.last_insert_rowid()
        };
        self.put_record(place, record)
    }

    pub(super) fn put_record(&self, place: i64, packed: &[u8]) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (place, &*self.readable(packed)?))
            .map(drop)
    }

    pub fn put_summary(&self, id: RunId, packed: &PackedSummary) -> Result<()> {
        self.replace_summary(id, packed, false)
    }

    fn replace_summary(&self, id: RunId, packed: &PackedSummary, is_new_record: bool) -> Result<()> {
        let PackedSummary { summary, outline, results, labels, importer_version } = packed;
        let sql = "UPDATE runs SET revision = ?, importer_version = ?, summary = ?, outline = ?, labels = ? WHERE id = ?";
        let past = self.past_before(id, (outline, *results), is_new_record)?;
        self.execute(sql, params![self.next_revision()?, importer_version, summary, outline, labels, id])?;
        if past == Past::default() { Ok(()) } else { self.set_past(id, &past) }
    }

    pub fn set_source(&self, run: RunId, path: &Path, digest: Hash64) -> Result<()> {
        let path = path.to_string_lossy();
        let file = match self.column::<i64>("SELECT file FROM files WHERE path = ?", [&path])?.pop() {
            Some(known) => known,
            None => {
                self.execute("INSERT INTO files VALUES (NULL, ?)", [&path])?;
                self.connection.last_insert_rowid()
            }
        };
        self.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)", (self.place(run)?, file, digest))
            .map(drop)
    }

    pub fn drop_source(&self, run: RunId, path: &Path) -> Result<()> {
        let sql = "DELETE FROM sources WHERE place = ? AND file = (SELECT file FROM files WHERE path = ?)";
        self.execute(sql, (self.place(run)?, path.to_string_lossy()))?;
        self.touch(run)
    }

    /// Makes readers load the run again.
    pub fn touch(&self, run: RunId) -> Result<()> {
        self.execute("UPDATE runs SET revision = ? WHERE id = ?", (self.next_revision()?, run)).map(drop)
    }
}

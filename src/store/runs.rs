//! Opens `runs.db` and looks single runs up. It holds each run's source records, what lists need to
//! know of it, and datasets' labels.
//!
//! Every write takes the next `revision`, so that a reader asks only for what is new to it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::dictionaries::{ByFormat, Dictionaries};
use super::permissions::follow_workspace;
use super::record_bytes::PackedRecord;
use super::schema;
use super::sql::Sql;
use crate::model::{Hash64, Past, Record, RunId};

const PATIENCE: Duration = Duration::from_secs(120);
const CACHED_STATEMENTS: usize = 32;

pub struct RunStore {
    pub(super) sql: Sql,
    pub(super) dictionaries: RefCell<Dictionaries>,
}

impl RunStore {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let is_new = !path.exists();
            let connection = Connection::open(path)?;
            if is_new {
                follow_workspace(path);
            }
            connection.busy_timeout(PATIENCE)?;
            connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
            schema::prepare(&connection)?;
            schema::add_note_tables(&connection)?;
            anyhow::Ok(Self { sql: Sql(connection), dictionaries: RefCell::default() })
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    pub fn is_read_only(&self) -> bool {
        self.sql.0.is_readonly("main").unwrap_or(false)
    }

    /// Runs `work` on one snapshot.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = self.sql.0.unchecked_transaction()?;
        work()
    }

    /// Gives the dictionary to pack each format of these new records with.
    pub fn dictionaries_for(&self, records: &[&Record]) -> Result<ByFormat> {
        self.dictionaries.borrow_mut().for_records(&self.sql, records)
    }

    /// The id tells this store from one that was deleted and made again.
    pub fn id(&self) -> Result<String> {
        self.sql.value("SELECT id FROM store", [])?.context("the store has no id")
    }

    pub fn revision(&self) -> Result<u64> {
        let revision = self.sql.value("SELECT revision FROM store", [])?.map(i64::cast_unsigned);
        revision.context("the store has no revision")
    }

    /// Lists each run that was written or removed after `revision` with its own revision, oldest first.
    pub fn revisions_since(&self, revision: u64) -> Result<Vec<(RunId, u64)>> {
        // Without one snapshot, a removal could hide a write that came between the two queries.
        self.read(|| {
            let mut changes = self.revisions("SELECT id, revision FROM runs WHERE revision > ?", revision)?;
            changes.extend(self.removals_since(revision)?);
            changes.sort_unstable_by_key(|(_, revision)| *revision);
            Ok(changes)
        })
    }

    /// Lists the runs that were removed after `revision`, and not imported again.
    pub fn removals_since(&self, revision: u64) -> Result<Vec<(RunId, u64)>> {
        let sql = "SELECT id, revision FROM removals
                   WHERE revision > ? AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = removals.id)";
        self.revisions(sql, revision)
    }

    /// Lists no removals while another process holds the store.
    pub fn removals_without_waiting(&self, revision: u64) -> Result<Vec<RunId>> {
        self.sql.0.busy_timeout(Duration::ZERO)?;
        let removals = self.removals_since(revision).unwrap_or_default();
        self.sql.0.busy_timeout(PATIENCE)?;
        Ok(removals.into_iter().map(|(id, _)| id).collect())
    }

    fn revisions(&self, sql: &str, after: u64) -> Result<Vec<(RunId, u64)>> {
        self.sql.rows(sql, [after.cast_signed()], |row| Ok((row.get(0)?, i64::cast_unsigned(row.get(1)?))))
    }

    pub fn ids_between(&self, lowest: RunId, highest: RunId) -> Result<Vec<RunId>> {
        self.sql.column("SELECT id FROM runs WHERE id BETWEEN ? AND ?", [lowest, highest])
    }

    pub fn derived_before(&self, importer_version: u32) -> Result<Vec<RunId>> {
        self.sql.column("SELECT id FROM runs WHERE importer_version < ?", [importer_version])
    }

    /// Lists the runs whose sources gave this id, in order of their first import.
    pub fn family(&self, family: RunId) -> Result<Vec<RunId>> {
        let sql = "SELECT place, id FROM runs WHERE id = ?1 AND family IS NULL
                   UNION ALL SELECT place, id FROM runs WHERE family = ?1";
        let mut members = self.sql.rows(sql, [family], |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))?;
        members.sort_unstable();
        Ok(members.into_iter().map(|(_, id)| id).collect())
    }

    pub fn family_of(&self, run: RunId) -> Result<Option<RunId>> {
        self.sql.value("SELECT coalesce(family, id) FROM runs WHERE id = ?", [run])
    }

    pub fn name_of(&self, run: RunId) -> Result<Option<String>> {
        self.summary_field(run, "$.name")
    }

    pub fn past(&self, run: RunId) -> Result<Past> {
        let text = self.summary_field(run, "$.past")?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// Reads one field without parsing the whole summary. A damaged summary has no fields.
    fn summary_field(&self, run: RunId, path: &str) -> Result<Option<String>> {
        let sql = "SELECT CASE WHEN json_valid(summary) THEN summary ->> ? END FROM runs WHERE id = ?";
        self.sql.value(sql, (path, run))
    }

    /// Lists the files in which a run was found, each with the digest of what lay there.
    pub fn sources(&self, run: RunId) -> Result<Vec<(PathBuf, Hash64)>> {
        let sql = "SELECT path, digest FROM runs JOIN sources USING (place) JOIN files USING (file)
                   WHERE id = ? ORDER BY +path";
        self.sql.rows(sql, [run], |row| Ok((row.get_ref(0)?.as_str()?.into(), row.get(1)?)))
    }

    /// Makes the next import read a run's files again, as it must once the run is damaged or removed.
    pub fn drop_receipts_of(&self, run: RunId) -> Result<()> {
        self.sources(run)?.iter().try_for_each(|(path, _)| self.drop_receipt(path))
    }

    pub fn drop_receipt(&self, path: &Path) -> Result<()> {
        self.sql.execute("DELETE FROM receipts WHERE path = ?", [path.to_string_lossy()])
    }

    /// Lists what SQLite finds wrong with the file.
    pub fn faults(&self) -> Result<Vec<String>> {
        let mut faults: Vec<String> = self.sql.column("PRAGMA integrity_check(3)", [])?;
        faults.retain(|fault| fault != "ok");
        Ok(faults)
    }

    /// A removed run gives `None`. A run that has lost its record gives one with no bytes.
    pub fn find_record(&self, run: RunId) -> Result<Option<PackedRecord>> {
        let sql = "SELECT CAST(coalesce(record, '') AS BLOB) FROM runs LEFT JOIN records USING (place) WHERE id = ?";
        let bytes: Option<Vec<u8>> = self.sql.value(sql, [run])?;
        bytes.map(|bytes| self.dictionaries.borrow_mut().attach(&self.sql, bytes)).transpose()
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
}

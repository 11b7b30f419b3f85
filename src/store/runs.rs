//! `runs.db`: each run's source records, what lists need to know of it, and datasets' labels.
//!
//! Every write takes the next `revision`, so that a reader asks only for what is new to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension, params};
use rustc_hash::FxHashMap;

use super::record_bytes;
use crate::config::FORMAT_VERSION;
use crate::model::{DatasetLabel, Hash64, LooseVerdict, Outline, Record, RunId, RunSummary};

/// The default rollback journal stays, because WAL is unsafe on network file systems.
const SCHEMA: &str = "
    CREATE TABLE store (id TEXT NOT NULL, revision INTEGER NOT NULL);
    INSERT INTO store VALUES (lower(hex(randomblob(8))), 0);
    CREATE TABLE runs (
        place INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
        family TEXT NOT NULL, -- the id that the source's values give; copies and clashes share it
        revision INTEGER NOT NULL, importer_version INTEGER NOT NULL,
        summary TEXT NOT NULL, outline BLOB NOT NULL, labels TEXT NOT NULL);
    CREATE INDEX runs_by_family ON runs (family);
    CREATE INDEX runs_by_revision ON runs (revision);
    CREATE INDEX runs_by_importer ON runs (importer_version);
    CREATE TABLE records (place INTEGER PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE sources (
        run TEXT NOT NULL, path TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (run, path)
    ) WITHOUT ROWID;
    CREATE TABLE verdicts (
        key TEXT NOT NULL, rater TEXT NOT NULL, time INTEGER NOT NULL, revision INTEGER NOT NULL,
        label TEXT NOT NULL, PRIMARY KEY (key, rater));
    CREATE INDEX verdicts_by_revision ON verdicts (revision);
    PRAGMA user_version = 1;";

/// How many rows are held as text at a time, while a thread parses the ones before.
const ROWS_PER_CHUNK: usize = 1024;

/// Made by the first removal.
const REMOVALS: &str = "CREATE TABLE IF NOT EXISTS removals (id TEXT PRIMARY KEY, revision INTEGER NOT NULL)";

pub struct RunStore {
    pub(super) connection: Connection,
}

pub struct StoredRun {
    pub summary: RunSummary,
    pub labels: Vec<DatasetLabel>,
    pub sources: Vec<PathBuf>,
    pub revision: u64,
}

/// A row of `runs`, with its JSON still to be parsed.
struct RunRow {
    id: RunId,
    summary: String,
    outline: Outline,
    labels: String,
    revision: u64,
}

impl RunRow {
    fn read(row: &rusqlite::Row<'_>) -> Result<Self> {
        Ok(Self {
            id: hash(row.get_ref(0)?.as_str()?)?,
            summary: row.get(1)?,
            outline: Outline::from_bytes(row.get_ref(2)?.as_blob()?),
            labels: row.get(3)?,
            revision: row.get::<_, i64>(4)?.cast_unsigned(),
        })
    }

    fn parse(self) -> Result<StoredRun> {
        let Self { id, summary, outline, labels, revision } = self;
        let summary = RunSummary { id, outline, ..serde_json::from_str(&summary)? };
        Ok(StoredRun { summary, labels: serde_json::from_str(&labels)?, sources: Vec::new(), revision })
    }
}

/// A run ready to be written. Packing is the slow part, and needs no connection.
pub struct PackedRun {
    record: Vec<u8>,
    summary: String,
    outline: Vec<u8>,
    labels: String,
    importer_version: u32,
}

impl PackedRun {
    pub fn new(
        record: &Record,
        summary: &RunSummary,
        labels: &[DatasetLabel],
        importer_version: u32,
    ) -> Result<Self> {
        Ok(Self {
            record: record_bytes::pack(record)?,
            summary: serde_json::to_string(summary)?,
            outline: summary.outline.to_bytes(),
            labels: serde_json::to_string(labels)?,
            importer_version,
        })
    }

    pub fn unpack_record(bytes: &[u8]) -> Result<Record> {
        record_bytes::unpack(bytes).context("a run in runs.db is damaged: import its source again")
    }
}

fn hash(text: &str) -> Result<Hash64> {
    text.parse().map_err(anyhow::Error::msg)
}

impl RunStore {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let store = Self { connection: Connection::open(path)? };
            store.connection.busy_timeout(Duration::from_secs(120))?;
            if store.version()? == 0 {
                store.write(|| {
                    if store.version()? == 0 {
                        store.connection.execute_batch(SCHEMA)?;
                    }
                    Ok(())
                })?;
            }
            ensure!(
                store.version()? <= FORMAT_VERSION,
                "it comes from a newer Stepsight; upgrade to open it"
            );
            Ok(store)
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    fn version(&self) -> Result<u32> {
        Ok(self.connection.query_row("PRAGMA user_version", [], |row| row.get(0))?)
    }

    /// Runs `work` in one transaction, as the only writer.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.connection, rusqlite::TransactionBehavior::Immediate)?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    /// Runs `work` on one snapshot.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = self.connection.unchecked_transaction()?;
        work()
    }

    /// Tells this store from one that was deleted and made again.
    pub fn id(&self) -> Result<String> {
        Ok(self.connection.query_row("SELECT id FROM store", [], |row| row.get(0))?)
    }

    pub fn revision(&self) -> Result<u64> {
        let revision: i64 = self.connection.query_row("SELECT revision FROM store", [], |row| row.get(0))?;
        Ok(revision.cast_unsigned())
    }

    fn next_revision(&self) -> Result<i64> {
        let mut bump =
            self.connection.prepare_cached("UPDATE store SET revision = revision + 1 RETURNING revision")?;
        Ok(bump.query_row([], |row| row.get(0))?)
    }

    pub(super) fn query<T>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl Fn(&rusqlite::Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(values, read)?.collect()
    }

    fn ids(&self, sql: &str, values: impl rusqlite::Params) -> Result<Vec<RunId>> {
        self.query(sql, values, |row| hash(row.get_ref(0)?.as_str()?))
    }

    /// The runs written after `revision`, in order of their first import.
    pub fn runs_since(&self, revision: u64) -> Result<Vec<StoredRun>> {
        // One snapshot for the runs and their sources.
        let _snapshot = self.connection.unchecked_transaction()?;
        // The whole of a table is read far faster in its own order than through an index.
        let (runs, sources) = if revision == 0 {
            (
                "SELECT id, summary, outline, labels, revision FROM runs WHERE +revision > ? ORDER BY place",
                "SELECT run, path FROM sources WHERE ? = 0",
            )
        } else {
            (
                "SELECT id, summary, outline, labels, revision FROM runs WHERE revision > ? ORDER BY +place",
                "SELECT run, path FROM runs CROSS JOIN sources ON run = id WHERE revision > ?",
            )
        };
        let (sender, chunks) = std::sync::mpsc::sync_channel::<Vec<RunRow>>(4);
        let (mut runs, mut sources) = std::thread::scope(|scope| {
            let parser =
                scope.spawn(|| chunks.into_iter().flatten().map(RunRow::parse).collect::<Result<Vec<_>>>());
            let mut statement = self.connection.prepare_cached(runs)?;
            let mut rows = statement.query_and_then([revision.cast_signed()], RunRow::read)?;
            loop {
                let chunk: Vec<RunRow> = rows.by_ref().take(ROWS_PER_CHUNK).collect::<Result<_>>()?;
                if chunk.is_empty() || sender.send(chunk).is_err() {
                    break;
                }
            }
            drop(sender);
            let mut paths: FxHashMap<RunId, Vec<PathBuf>> = FxHashMap::default();
            let read = |row: &rusqlite::Row<'_>| {
                Ok((hash(row.get_ref(0)?.as_str()?)?, row.get_ref(1)?.as_str()?.into()))
            };
            for (run, path) in self.query(sources, [revision.cast_signed()], read)? {
                paths.entry(run).or_insert_with(|| Vec::with_capacity(1)).push(path);
            }
            anyhow::Ok((parser.join().ok().context("the runs could not be read")??, paths))
        })?;
        for run in &mut runs {
            run.sources = sources.remove(&run.summary.id).unwrap_or_default();
        }
        Ok(runs)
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
        if !self.connection.table_exists(None, "removals")? {
            return Ok(Vec::new());
        }
        let sql = "SELECT id, revision FROM removals
                   WHERE revision > ? AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = removals.id)";
        self.revisions(sql, revision)
    }

    fn revisions(&self, sql: &str, revision: u64) -> Result<Vec<(RunId, u64)>> {
        self.query(sql, [revision.cast_signed()], |row| {
            Ok((hash(row.get_ref(0)?.as_str()?)?, row.get::<_, i64>(1)?.cast_unsigned()))
        })
    }

    pub fn derived_before(&self, importer_version: u32) -> Result<Vec<RunId>> {
        self.ids("SELECT id FROM runs WHERE importer_version < ?", [importer_version])
    }

    pub fn family(&self, family: RunId) -> Result<Vec<RunId>> {
        self.ids("SELECT id FROM runs WHERE family = ? ORDER BY place", [family.to_string()])
    }

    /// Where a run was found, and the digest of what lay there.
    pub fn sources(&self, run: RunId) -> Result<Vec<(PathBuf, Hash64)>> {
        self.query("SELECT path, digest FROM sources WHERE run = ?", [run.to_string()], |row| {
            Ok((row.get_ref(0)?.as_str()?.into(), hash(row.get_ref(1)?.as_str()?)?))
        })
    }

    pub fn family_of(&self, run: RunId) -> Result<Option<RunId>> {
        Ok(self.ids("SELECT family FROM runs WHERE id = ?", [run.to_string()])?.pop())
    }

    /// What SQLite finds wrong with the file.
    pub fn faults(&self) -> Result<Vec<String>> {
        let mut faults: Vec<String> = self.query("PRAGMA integrity_check(3)", [], |row| Ok(row.get(0)?))?;
        faults.retain(|fault| fault != "ok");
        Ok(faults)
    }

    /// `None` once the run is removed. A run that has lost its record has no bytes.
    pub fn find_record_bytes(&self, run: RunId) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT CAST(coalesce(record, '') AS BLOB) FROM runs LEFT JOIN records USING (place) WHERE id = ?";
        Ok(self.connection.prepare_cached(sql)?.query_row([run.to_string()], |row| row.get(0)).optional()?)
    }

    fn record_bytes(&self, run: RunId) -> Result<Vec<u8>> {
        self.find_record_bytes(run)?.with_context(|| format!("run {run} was removed from the workspace"))
    }

    /// Drops the runs in one transaction. Verdicts from files of their own stay.
    pub fn remove(&self, runs: &[RunId]) -> Result<()> {
        self.write(|| {
            self.connection.execute_batch(REMOVALS)?;
            for run in runs {
                self.drop_receipts_of(*run)?;
                let id = run.to_string();
                for sql in [
                    "DELETE FROM records WHERE place = (SELECT place FROM runs WHERE id = ?)",
                    "DELETE FROM sources WHERE run = ?",
                    "DELETE FROM runs WHERE id = ?",
                ] {
                    self.connection.prepare_cached(sql)?.execute([&id])?;
                }
                let mut note =
                    self.connection.prepare_cached("INSERT OR REPLACE INTO removals VALUES (?, ?)")?;
                note.execute(params![id, self.next_revision()?])?;
            }
            Ok(())
        })
    }

    pub fn record(&self, run: RunId) -> Result<Record> {
        PackedRun::unpack_record(&self.record_bytes(run)?).inspect_err(|_| drop(self.drop_receipts_of(run)))
    }

    pub fn is_intact(&self, run: RunId) -> Result<bool> {
        Ok(record_bytes::is_intact(&self.record_bytes(run)?))
    }

    /// Adds a run, or replaces it. Its family and its place stay as first written.
    pub fn put(&self, id: RunId, family: RunId, run: &PackedRun) -> Result<()> {
        let sql = "INSERT INTO runs (id, family, revision, importer_version, summary, outline, labels)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id) DO UPDATE
                   SET revision = ?3, importer_version = ?4, summary = ?5, outline = ?6, labels = ?7 RETURNING place";
        let values = params![
            id.to_string(),
            family.to_string(),
            self.next_revision()?,
            run.importer_version,
            run.summary,
            run.outline,
            run.labels
        ];
        let place: i64 = self.connection.prepare_cached(sql)?.query_row(values, |row| row.get(0))?;
        self.connection
            .prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?)")?
            .execute(params![place, run.record])?;
        Ok(())
    }

    pub fn set_source(&self, run: RunId, path: &Path, digest: Hash64) -> Result<()> {
        let mut insert = self.connection.prepare_cached("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)")?;
        insert.execute(params![run.to_string(), path.to_string_lossy(), digest.to_string()])?;
        Ok(())
    }

    pub fn drop_source(&self, run: RunId, path: &Path) -> Result<()> {
        self.connection.execute(
            "DELETE FROM sources WHERE run = ? AND path = ?",
            params![run.to_string(), path.to_string_lossy()],
        )?;
        self.touch(run)
    }

    /// Makes readers load the run again.
    pub fn touch(&self, run: RunId) -> Result<()> {
        self.connection.execute(
            "UPDATE runs SET revision = ? WHERE id = ?",
            params![self.next_revision()?, run.to_string()],
        )?;
        Ok(())
    }

    /// Keeps the verdict unless the same or a later one is there. Says whether it did.
    pub fn put_verdict(&self, verdict: &LooseVerdict) -> Result<bool> {
        let sql = "INSERT INTO verdicts VALUES (?1, ?2, ?3, (SELECT revision + 1 FROM store), ?4)
                   ON CONFLICT DO UPDATE SET time = ?3, revision = excluded.revision, label = ?4
                   WHERE time < ?3 OR (time = ?3 AND label != ?4)";
        let values =
            params![verdict.key, verdict.label.rater, verdict.time, serde_json::to_string(&verdict.label)?];
        let changed = self.connection.prepare_cached(sql)?.execute(values)? > 0;
        if changed {
            self.next_revision()?;
        }
        Ok(changed)
    }

    pub fn verdicts_since(&self, revision: u64) -> Result<Vec<LooseVerdict>> {
        self.query(
            "SELECT key, time, label FROM verdicts WHERE revision > ?",
            [revision.cast_signed()],
            |row| {
                Ok(LooseVerdict {
                    key: row.get(0)?,
                    time: row.get(1)?,
                    label: serde_json::from_str(row.get_ref(2)?.as_str()?)?,
                })
            },
        )
    }
}

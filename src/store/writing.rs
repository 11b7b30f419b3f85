//! Adds, replaces and removes runs. A run that changes keeps a `Past`, so that its labels still find it.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::record_bytes::{self, Dictionary};
use super::runs::RunStore;
use crate::model::{DatasetLabel, Hash64, Outline, Past, Record, Results, RunId, RunSummary};

/// Holds what was derived from a record, ready to be written.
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

/// Packing a run is slow and needs no connection, so any thread can do it before the run is written.
pub struct PackedRun {
    record: Vec<u8>,
    summary: PackedSummary,
}

impl PackedRun {
    pub fn new(record: &Record, dictionary: Option<&Dictionary>, summary: PackedSummary) -> Result<Self> {
        let text = record_bytes::to_text(record)?;
        Ok(Self { record: record_bytes::compress(text.as_bytes(), dictionary)?, summary })
    }
}

impl RunStore {
    pub(super) fn next_revision(&self) -> Result<i64> {
        self.sql.execute("UPDATE store SET revision = revision + 1", [])?;
        Ok(self.revision()?.cast_signed())
    }

    fn row_id(&self, run: RunId) -> Result<Option<i64>> {
        self.sql.value("SELECT place FROM runs WHERE id = ?", [run])
    }

    /// Drops the runs in one transaction. Verdicts from files of their own stay.
    pub fn remove(&self, runs: &[RunId]) -> Result<()> {
        let remove = |run: &RunId| self.drop_receipts_of(*run).and_then(|()| self.delete(*run));
        self.write(|| runs.iter().try_for_each(remove))
    }

    pub fn delete(&self, run: RunId) -> Result<()> {
        let row_id = self.row_id(run)?;
        for table in ["records", "sources", "runs"] {
            self.sql.execute(&format!("DELETE FROM {table} WHERE place = ?"), [row_id])?;
        }
        self.sql.execute("INSERT OR REPLACE INTO removals VALUES (?, ?)", (run, self.next_revision()?))
    }

    /// Adds a run, or replaces it. Its family and its row id stay as first written.
    pub fn put(&self, id: RunId, family: RunId, PackedRun { record, summary }: &PackedRun) -> Result<()> {
        let row_id = if let Some(row_id) = self.row_id(id)? {
            self.replace_summary(id, summary, true)?;
            row_id
        } else {
            let PackedSummary { summary, outline, labels, importer_version, .. } = summary;
            let family = (family != id).then_some(family);
            let values =
                params![id, family, self.next_revision()?, importer_version, summary, outline, labels];
            self.sql.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)?;
            self.sql.0.last_insert_rowid()
        };
        self.put_record(row_id, record)
    }

    pub(super) fn put_record(&self, row_id: i64, packed: &[u8]) -> Result<()> {
        let packed = self.dictionaries.borrow().readable(&self.sql, packed)?;
        self.sql.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (row_id, &*packed))
    }

    pub fn put_summary(&self, id: RunId, packed: &PackedSummary) -> Result<()> {
        self.replace_summary(id, packed, false)
    }

    fn replace_summary(&self, id: RunId, packed: &PackedSummary, is_new_record: bool) -> Result<()> {
        let PackedSummary { summary, outline, labels, importer_version, .. } = packed;
        let sql = "UPDATE runs SET revision = ?, importer_version = ?, summary = ?, outline = ?, labels = ? WHERE id = ?";
        let past = self.past_before(id, packed, is_new_record)?;
        self.sql
            .execute(sql, params![self.next_revision()?, importer_version, summary, outline, labels, id])?;
        if past == Past::default() { Ok(()) } else { self.set_past(id, &past) }
    }

    pub fn set_source(&self, run: RunId, path: &Path, digest: Hash64) -> Result<()> {
        let path = path.to_string_lossy();
        let file = match self.sql.value("SELECT file FROM files WHERE path = ?", [&path])? {
            Some(known) => known,
            None => {
                self.sql.execute("INSERT INTO files VALUES (NULL, ?)", [&path])?;
                self.sql.0.last_insert_rowid()
            }
        };
        self.sql.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)", (self.row_id(run)?, file, digest))
    }

    pub fn drop_source(&self, run: RunId, path: &Path) -> Result<()> {
        let sql = "DELETE FROM sources WHERE place = ? AND file = (SELECT file FROM files WHERE path = ?)";
        self.sql.execute(sql, (self.row_id(run)?, path.to_string_lossy()))?;
        self.touch(run)
    }

    /// Makes readers load the run again.
    pub fn touch(&self, run: RunId) -> Result<()> {
        self.sql.execute("UPDATE runs SET revision = ? WHERE id = ?", (self.next_revision()?, run))
    }

    /// Gives the run's past once `new` replaces its summary. A record that is only derived again has not changed.
    fn past_before(&self, run: RunId, new: &PackedSummary, is_new_record: bool) -> Result<Past> {
        let sql = "SELECT outline, CASE WHEN json_valid(summary) THEN summary -> '$.results' END
                   FROM runs WHERE id = ?";
        let read =
            |row: &rusqlite::Row<'_>| Ok((row.get::<_, Vec<u8>>(0)?, row.get::<_, Option<String>>(1)?));
        let mut past = self.past(run)?;
        let Some((stored, old)) = self.sql.rows(sql, [run], read)?.pop() else { return Ok(past) };
        if stored == new.outline {
            let old: Option<Results> = old.and_then(|text| serde_json::from_str(&text).ok());
            past.results.extend(old.filter(|old| is_new_record && Some(*old) != new.results));
        } else {
            let steps = Outline::from_bytes(&stored).whole();
            past.steps.extend(steps);
            if is_new_record {
                past.first = past.first.or(steps);
            }
        }
        Ok(past)
    }

    pub fn set_past(&self, run: RunId, past: &Past) -> Result<()> {
        let sql = "UPDATE runs SET summary = json_set(summary, '$.past', json(?)) WHERE id = ?";
        self.sql.execute(sql, (serde_json::to_string(past)?, run))
    }

    pub fn change_past(&self, run: RunId, change: impl FnOnce(&mut Past)) -> Result<()> {
        let mut past = self.past(run)?;
        change(&mut past);
        self.set_past(run, &past)?;
        self.touch(run)
    }

    /// Drops the run `new`, which has turned out to be `old`. Its files become sources of `old`, and
    /// its record, if given, replaces that of `old`.
    pub fn merge_into(&self, old: RunId, new: RunId, record: Option<&PackedRun>) -> Result<()> {
        for (path, digest) in self.sources(new)? {
            self.set_source(old, &path, digest)?;
        }
        match record.zip(self.family_of(new)?) {
            Some((record, family)) => {
                self.put(old, family, record)?;
                self.sql.execute("UPDATE runs SET family = nullif(?, id) WHERE id = ?", (family, old))?;
            }
            None => self.touch(old)?,
        }
        self.delete(new)
    }
}

//! Verdicts that came in files of their own are kept here. They wait for their runs, and outlive them.

use anyhow::Result;
use rusqlite::{Params, params};

use super::runs::RunStore;
use crate::model::LooseVerdict;

impl RunStore {
    /// Keeps the verdict unless the same or a later one is there. Says whether it did.
    pub fn put_verdict(&self, verdict: &LooseVerdict) -> Result<bool> {
        let sql = "INSERT INTO verdicts VALUES (?1, ?2, ?3, (SELECT revision + 1 FROM store), ?4)
                   ON CONFLICT DO UPDATE SET time = ?3, revision = excluded.revision, label = ?4
                   WHERE time < ?3 OR (time = ?3 AND label != ?4)";
        let values =
            params![verdict.key, verdict.label.rater, verdict.time, serde_json::to_string(&verdict.label)?];
        self.sql.execute(sql, values)?;
        let changed = self.sql.0.changes() > 0;
        if changed {
            self.next_revision()?;
        }
        Ok(changed)
    }

    pub fn verdicts_since(&self, revision: u64) -> Result<Vec<LooseVerdict>> {
        self.verdicts("SELECT key, time, label FROM verdicts WHERE revision > ?", [revision.cast_signed()])
    }

    pub fn verdicts_for(&self, key: &str) -> Result<Vec<LooseVerdict>> {
        self.verdicts("SELECT key, time, label FROM verdicts WHERE key = ?", [key])
    }

    fn verdicts(&self, sql: &str, values: impl Params) -> Result<Vec<LooseVerdict>> {
        self.sql.rows(sql, values, |row| {
            let label = serde_json::from_str(row.get_ref(2)?.as_str()?)?;
            Ok(LooseVerdict { key: row.get(0)?, time: row.get(1)?, label })
        })
    }
}

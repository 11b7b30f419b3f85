//! Notes of files that went in whole and without a remark, so that they need not be read again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::RunStore;
use crate::model::{Hash64, RunId};

/// Made with the first receipt.
const TABLE: &str = "CREATE TABLE IF NOT EXISTS receipts (path TEXT PRIMARY KEY, receipt TEXT NOT NULL)";

#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    /// Of the file's size and times, and of how it was imported.
    pub stamp: Hash64,
    pub format: String,
    pub runs: usize,
    pub crashed: usize,
}

impl RunStore {
    pub fn receipts(&self) -> Result<HashMap<PathBuf, Receipt>> {
        if !self.has_receipts()? {
            return Ok(HashMap::new());
        }
        let rows = self.query("SELECT path, receipt FROM receipts", [], |row| {
            let receipt = serde_json::from_str(row.get_ref(1)?.as_str()?).unwrap_or_default();
            Ok((row.get_ref(0)?.as_str()?.into(), receipt))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn put_receipt(&self, path: &Path, receipt: &Receipt) -> Result<()> {
        self.connection.prepare_cached(TABLE)?.execute([])?;
        let mut insert = self.connection.prepare_cached("INSERT OR REPLACE INTO receipts VALUES (?, ?)")?;
        insert.execute((path.to_string_lossy(), serde_json::to_string(receipt)?))?;
        Ok(())
    }

    pub fn drop_receipt(&self, path: &Path) -> Result<()> {
        self.connection
            .prepare_cached("DELETE FROM receipts WHERE path = ?")?
            .execute([path.to_string_lossy()])?;
        Ok(())
    }

    /// Makes the next import read a run's files again, as it must once the run is damaged or removed.
    pub fn drop_receipts_of(&self, run: RunId) -> Result<()> {
        if self.has_receipts()? {
            let sql = "DELETE FROM receipts WHERE path IN (SELECT path FROM sources WHERE run = ?)";
            self.connection.prepare_cached(sql)?.execute([run.to_string()])?;
        }
        Ok(())
    }

    fn has_receipts(&self) -> Result<bool> {
        Ok(self.connection.table_exists(None, "receipts")?)
    }
}

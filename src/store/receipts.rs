//! Notes of files that went in whole and without a remark, so that they need not be read again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::RunStore;
use crate::model::{Hash64, RunId};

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
        let rows = self.query("SELECT path, receipt FROM receipts", [], |row| {
            let receipt = serde_json::from_str(row.get_ref(1)?.as_str()?).unwrap_or_default();
            Ok((row.get_ref(0)?.as_str()?.into(), receipt))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn put_receipt(&self, path: &Path, receipt: &Receipt) -> Result<()> {
        let values = (path.to_string_lossy(), serde_json::to_string(receipt)?);
        self.execute("INSERT OR REPLACE INTO receipts VALUES (?, ?)", values).map(drop)
    }

    pub fn drop_receipt(&self, path: &Path) -> Result<()> {
        self.execute("DELETE FROM receipts WHERE path = ?", [path.to_string_lossy()]).map(drop)
    }

    /// Makes the next import read a run's files again, as it must once the run is damaged or removed.
    pub fn drop_receipts_of(&self, run: RunId) -> Result<()> {
        self.sources(run)?.iter().try_for_each(|(path, _)| self.drop_receipt(path))
    }
}

//! A receipt says that a file was imported whole and without a remark, so that it need not be read again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::runs::RunStore;
use crate::model::Hash64;

#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    /// Hashes the file's size and times, and how it was imported.
    pub stamp: Hash64,
    pub format: String,
    pub runs: usize,
    pub crashed: usize,
}

impl RunStore {
    pub fn receipts(&self) -> Result<HashMap<PathBuf, Receipt>> {
        let rows = self.sql.rows("SELECT path, receipt FROM receipts", [], |row| {
            let receipt = serde_json::from_str(row.get_ref(1)?.as_str()?).unwrap_or_default();
            Ok((row.get_ref(0)?.as_str()?.into(), receipt))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn put_receipt(&self, path: &Path, receipt: &Receipt) -> Result<()> {
        let values = (path.to_string_lossy(), serde_json::to_string(receipt)?);
        self.sql.execute("INSERT OR REPLACE INTO receipts VALUES (?, ?)", values)
    }
}

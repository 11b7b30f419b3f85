//! A receipt says that a file was imported whole and without a remark, so that it need not be read again.

use std::collections::{HashMap, HashSet};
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
    /// Gives the receipts that an import of these paths can use: those in them, and of the folders around them.
    pub fn receipts(&self, paths: &[PathBuf]) -> Result<HashMap<PathBuf, Receipt>> {
        let mut receipts = HashMap::new();
        let mut read = |lowest: &str, highest: &str| {
            let sql = "SELECT path, receipt FROM receipts WHERE path BETWEEN ? AND ?";
            let rows = self.sql.rows(sql, [lowest, highest], |row| {
                let receipt = serde_json::from_str(row.get_ref(1)?.as_str()?).unwrap_or_default();
                Ok((row.get_ref(0)?.as_str()?.into(), receipt))
            });
            rows.map(|rows| receipts.extend(rows))
        };
        // What is not on disk, such as a pipe or an address, may stand for any source.
        let paths: HashSet<PathBuf> =
            paths.iter().map(|path| path.canonicalize().unwrap_or_default()).collect();
        for start in paths.iter().map(|path| path.to_string_lossy()) {
            read(&start, &format!("{start}{}", char::MAX))?;
        }
        let around: HashSet<&Path> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        for folder in around.iter().map(|folder| folder.to_string_lossy()) {
            read(&folder, &folder)?;
        }
        Ok(receipts)
    }

    pub fn put_receipt(&self, path: &Path, receipt: &Receipt) -> Result<()> {
        let values = (path.to_string_lossy(), serde_json::to_string(receipt)?);
        self.sql.execute("INSERT OR REPLACE INTO receipts VALUES (?, ?)", values)
    }
}

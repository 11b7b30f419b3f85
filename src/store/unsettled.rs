//! Notes the files whose new runs have not yet been compared with the stored ones.
//!
//! An import compares them at its end. If it is cut short, the next one must do so, or a run that has grown or was
//! redacted would stay beside its old form.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::runs::RunStore;
use crate::model::RunId;

impl RunStore {
    /// Call it in the transaction that adds the run.
    pub fn note_unsettled(&self, run: RunId, path: &Path) -> Result<()> {
        let sql = "INSERT INTO unsettled SELECT ?1, place FROM runs WHERE id = ?2
                   ON CONFLICT DO UPDATE SET first_place = min(first_place, excluded.first_place)";
        self.sql.execute(sql, (path.to_string_lossy(), run))
    }

    pub fn unsettled_files(&self) -> Result<Vec<PathBuf>> {
        Ok(self
            .sql
            .column::<String>("SELECT path FROM unsettled", [])?
            .into_iter()
            .map(PathBuf::from)
            .collect())
    }

    pub fn unsettled_runs(&self) -> Result<HashSet<RunId>> {
        let sql = "SELECT id FROM sources CROSS JOIN files USING (file) CROSS JOIN unsettled USING (path)
                   CROSS JOIN runs ON runs.place = sources.place
                   WHERE sources.place >= (SELECT min(first_place) FROM unsettled) AND sources.place >= first_place";
        Ok(self.sql.column(sql, [])?.into_iter().collect())
    }

    pub fn settle(&self, path: &Path) -> Result<()> {
        self.sql.execute("DELETE FROM unsettled WHERE path = ?", [path.to_string_lossy()])
    }
}

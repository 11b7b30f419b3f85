//! Keeps a run the same run, for its labels, when its steps or its record change.

use anyhow::Result;

use super::{PackedRun, RunStore};
use crate::model::{Outline, RunId, Saw};

impl RunStore {
    /// What the run's `earlier` steps are once `outline` replaces its own.
    pub(super) fn earlier_than(&self, run: RunId, outline: &[u8]) -> Result<Vec<Saw>> {
        let sql = "SELECT outline, CASE WHEN json_valid(summary) THEN summary ->> '$.earlier' END
                   FROM runs WHERE id = ?";
        let read =
            |row: &rusqlite::Row<'_>| Ok((row.get::<_, Vec<u8>>(0)?, row.get::<_, Option<String>>(1)?));
        let Some((stored, earlier)) = self.query(sql, [run], read)?.pop() else { return Ok(Vec::new()) };
        let mut earlier: Vec<Saw> =
            earlier.and_then(|list| serde_json::from_str(&list).ok()).unwrap_or_default();
        if stored != outline {
            earlier.extend(Outline::from_bytes(&stored).whole());
        }
        Ok(earlier)
    }

    pub fn set_earlier(&self, run: RunId, earlier: &[Saw]) -> Result<()> {
        if !earlier.is_empty() {
            let sql = "UPDATE runs SET summary = json_set(summary, '$.earlier', json(?)) WHERE id = ?";
            self.execute(sql, (serde_json::to_string(earlier)?, run))?;
        }
        Ok(())
    }

    pub fn name_of(&self, run: RunId) -> Result<Option<String>> {
        let sql = "SELECT CASE WHEN json_valid(summary) THEN summary ->> '$.name' END FROM runs WHERE id = ?";
        Ok(self.query(sql, [run], |row| Ok(row.get(0)?))?.pop().flatten())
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
                self.execute("UPDATE runs SET family = nullif(?, id) WHERE id = ?", (family, old))?;
            }
            None => self.touch(old)?,
        }
        self.delete(new)
    }
}

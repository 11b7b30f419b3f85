//! Keeps a run the same run, for its labels, when its steps or its record change.

use anyhow::Result;

use super::{PackedRun, RunStore};
use crate::model::{Outline, Past, Results, RunId};

impl RunStore {
    /// The run's past once these steps and results replace its own. A record that is only read anew has not changed.
    pub(super) fn past_before(
        &self,
        run: RunId,
        (outline, results): (&[u8], Option<Results>),
        is_new_record: bool,
    ) -> Result<Past> {
        let sql = "SELECT outline, CASE WHEN json_valid(summary) THEN summary -> '$.results' END
                   FROM runs WHERE id = ?";
        let read =
            |row: &rusqlite::Row<'_>| Ok((row.get::<_, Vec<u8>>(0)?, row.get::<_, Option<String>>(1)?));
        let mut past = self.past(run)?;
        let Some((stored, old)) = self.query(sql, [run], read)?.pop() else { return Ok(past) };
        if stored == outline {
            let old: Option<Results> = old.and_then(|text| serde_json::from_str(&text).ok());
            past.results.extend(old.filter(|old| is_new_record && Some(*old) != results));
        } else {
            let steps = Outline::from_bytes(&stored).whole();
            past.steps.extend(steps);
            past.first = past.first.or(steps.filter(|_| is_new_record));
        }
        Ok(past)
    }

    pub fn past(&self, run: RunId) -> Result<Past> {
        let sql = "SELECT CASE WHEN json_valid(summary) THEN summary ->> '$.past' END FROM runs WHERE id = ?";
        let text = self.query(sql, [run], |row| Ok(row.get::<_, Option<String>>(0)?))?.pop().flatten();
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    pub fn set_past(&self, run: RunId, past: &Past) -> Result<()> {
        let sql = "UPDATE runs SET summary = json_set(summary, '$.past', json(?)) WHERE id = ?";
        self.execute(sql, (serde_json::to_string(past)?, run)).map(drop)
    }

    pub fn change_past(&self, run: RunId, change: impl FnOnce(&mut Past)) -> Result<()> {
        let mut past = self.past(run)?;
        change(&mut past);
        self.set_past(run, &past)?;
        self.touch(run)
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

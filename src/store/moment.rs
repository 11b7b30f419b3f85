//! Tells whether what was read from the store at one moment can still be built on.
//!
//! A revision alone cannot tell, since a backup that is restored and written to reaches the same numbers again.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::runs::RunStore;

/// This many runs are read in a few milliseconds. So a smaller workspace needs no cache, and a cache
/// serves until this many runs have changed.
pub const FEW_RUNS: usize = 2000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct StoreMoment {
    pub revision: u64,
    /// The random number of the transaction that made this revision, or 0 if that has none.
    mark: i64,
}

impl RunStore {
    /// Runs `work` in one transaction, as the only writer.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.sql.write(|| {
            let (before, result) = (self.revision()?, work()?);
            let sql = "INSERT OR REPLACE INTO marks SELECT ?1 + 1, random() FROM store WHERE revision > ?1";
            self.sql.execute(sql, [before.cast_signed()])?;
            Ok(result)
        })
    }

    pub fn moment(&self) -> Result<StoreMoment> {
        self.moment_at(self.revision()?)
    }

    pub fn moment_at(&self, revision: u64) -> Result<StoreMoment> {
        let sql = "SELECT mark FROM marks WHERE first_revision <= ? ORDER BY first_revision DESC LIMIT 1";
        Ok(StoreMoment { revision, mark: self.sql.value(sql, [revision.cast_signed()])?.unwrap_or(0) })
    }

    /// Whether the store is as it was at that moment, apart from what later revisions have changed.
    pub fn follows(&self, moment: StoreMoment) -> Result<bool> {
        Ok(moment.revision <= self.revision()? && self.moment_at(moment.revision)? == moment)
    }

    /// Fails unless the store has come from that moment by a few changes.
    pub fn check_is_close_to(&self, moment: StoreMoment) -> Result<()> {
        ensure!(self.follows(moment)?, "the store was restored from a backup");
        let sql = "SELECT count(*) <= ?2 FROM (
                       SELECT 1 FROM runs WHERE revision > ?1 UNION ALL SELECT 1 FROM verdicts WHERE revision > ?1
                       UNION ALL SELECT 1 FROM removals WHERE revision > ?1 LIMIT ?2 + 1)";
        let are_few = self.sql.value(sql, [moment.revision.cast_signed(), i64::try_from(FEW_RUNS)?])?;
        ensure!(are_few == Some(true), "much has changed since the cache was written");
        Ok(())
    }

    pub(super) fn has_removed_since(&self, revision: u64) -> Result<bool> {
        let sql = "SELECT 1 FROM removals WHERE revision > ? LIMIT 1";
        Ok(self.sql.value::<bool>(sql, [revision.cast_signed()])?.is_some())
    }
}

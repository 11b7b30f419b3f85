//! Tells whether a cache that was made from the store can still serve.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::runs::RunStore;
use crate::model::RunId;

/// This many runs are read in a few milliseconds. So a smaller workspace needs no cache, and a cache
/// serves until this many runs have changed.
pub const FEW_RUNS: usize = 2000;

#[derive(Serialize, Deserialize)]
pub struct StoreMoment {
    pub revision: u64,
    /// The run that was written last. It tells the store from a backup that was restored and written to.
    last_written: Option<(RunId, u64)>,
}

impl RunStore {
    pub fn moment(&self) -> Result<StoreMoment> {
        let sql = "SELECT id, revision FROM runs WHERE revision <= ? ORDER BY revision DESC LIMIT 1";
        let revision = self.revision()?;
        Ok(StoreMoment { revision, last_written: self.revisions(sql, revision)?.pop() })
    }

    /// Fails unless the store has come from that moment by a few changes.
    pub fn check_is_close_to(&self, moment: &StoreMoment) -> Result<()> {
        let sql = "SELECT count(*) <= ?2 FROM (
                       SELECT 1 FROM runs WHERE revision > ?1 UNION ALL SELECT 1 FROM verdicts WHERE revision > ?1
                       UNION ALL SELECT 1 FROM removals WHERE revision > ?1 LIMIT ?2 + 1)";
        let are_few = self.sql.value(sql, [moment.revision.cast_signed(), i64::try_from(FEW_RUNS)?])?;
        ensure!(are_few == Some(true), "much has changed since the cache was written");
        let restored = "the store was restored from a backup";
        ensure!(self.revision()? >= moment.revision, restored);
        let Some((run, written)) = moment.last_written else { return Ok(()) };
        let sql = "SELECT max(revision) FROM (
                       SELECT revision FROM runs WHERE id = ?1 UNION ALL SELECT revision FROM removals WHERE id = ?1)";
        let latest = self.sql.value::<Option<i64>>(sql, [run])?.flatten().map(i64::cast_unsigned);
        ensure!(latest.is_some_and(|latest| latest == written || latest > moment.revision), restored);
        Ok(())
    }

    pub(super) fn has_removed_since(&self, revision: u64) -> Result<bool> {
        Ok(!self
            .revisions("SELECT id, revision FROM removals WHERE revision > ? LIMIT 1", revision)?
            .is_empty())
    }
}

//! Adds copies of label entries that name their run by its present steps, so that other workspaces can match them.

use std::cell::LazyCell;
use std::collections::HashSet;

use anyhow::Result;

use super::Workspace;
use crate::labels::Entry;
use crate::model::{RatedRun, RunId};

impl Workspace {
    /// Covers the runs that have changed here, those that share an id, and those about to be `exported`.
    pub fn restate_entries(&mut self, exported: &HashSet<RunId>) -> Result<()> {
        let restated = self.restated(exported);
        if restated.is_empty() {
            return Ok(());
        }
        self.append_entries(&restated)?;
        self.refresh_labels().map(drop)
    }

    pub fn restated(&self, exported: &HashSet<RunId>) -> Vec<Entry> {
        let present = || self.study.runs.iter().filter(|run| !run.sources.is_empty());
        let families: HashSet<RunId> = present().filter_map(|run| run.summary.family()).collect();
        let is_in_doubt = |RatedRun { summary: run, .. }: &RatedRun| {
            run.has_past()
                || run.family().is_some()
                || families.contains(&run.id)
                || exported.contains(&run.id)
        };
        let own = LazyCell::new(|| {
            self.folder.writer().map(|writer| self.files.ids_by(writer)).unwrap_or_default()
        });
        let mut restated = Vec::new();
        for rated in present().filter(|run| run.summary.steps() > 0 && is_in_doubt(run)) {
            let run = &*rated.summary;
            let holds_anywhere = |entry: &Entry| {
                entry
                    .saw
                    .is_some_and(|saw| run.fits_without_past(saw, entry.results) || run.was_unfinished(saw))
            };
            let history = self.book.history(run.id);
            for entry in self.book.entries_of(run) {
                if entry.saw.is_none() {
                    // Where runs share an id, a colleague may have meant the other one.
                    let has_changed = run.past.iter().any(|past| past.first.is_some());
                    if has_changed || exported.contains(&run.id) || own.contains(entry.id.as_str()) {
                        restated.push(entry.tied_to(rated));
                    }
                } else if !history.iter().any(|twin| twin.id == entry.id && holds_anywhere(twin)) {
                    let repeated = entry.repeated_for(run, run.family.unwrap_or(run.id), run.id);
                    restated.extend(Some(repeated).filter(holds_anywhere));
                }
            }
        }
        restated
    }
}

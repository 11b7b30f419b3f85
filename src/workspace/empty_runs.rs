//! Gives the labels of runs that were made without traces to the traces, once those arrive.

use std::collections::BTreeMap;

use anyhow::Result;

use super::label_import::RunIndex;
use super::{ImportSummary, Workspace};
use crate::ingest::placeholder;
use crate::labels::Entry;
use crate::model::{Part, Problem, RatedRun, value_text};

impl Workspace {
    /// An empty run's key finds its trace as the table's row would now.
    pub(super) fn fill_empty_runs(&mut self, summary: &mut ImportSummary) -> Result<()> {
        let is_empty = |run: &RatedRun| &*run.summary.format == placeholder::NAME;
        let mut by_columns: BTreeMap<Vec<String>, Vec<(&RatedRun, Vec<String>)>> = BTreeMap::new();
        for run in self.study.runs.iter().filter(|run| is_empty(run) && !run.sources.is_empty()) {
            let Ok(record) = self.runs.record(run.summary.id) else { continue };
            let key = record.document(Part::MAIN).as_object().into_iter().flatten();
            let (columns, values) =
                key.map(|(name, value)| (name.clone(), value_text(value).into_owned())).unzip();
            by_columns.entry(columns).or_default().push((run, values));
        }
        let (mut entries, mut filled) = (Vec::new(), Vec::new());
        for (columns, empty_runs) in by_columns {
            let traces = RunIndex::new(&self.study, &columns, |run| !is_empty(run));
            for (empty, key) in empty_runs {
                let id = empty.summary.id;
                match traces.places(&key) {
                    [] => {}
                    [place] => {
                        let trace = &self.study.runs[*place].summary;
                        let moved = |entry: &Entry| entry.repeated_for(trace, trace.id, id);
                        entries.extend(self.book.history(id).iter().map(moved));
                        filled.push(id);
                    }
                    several => {
                        let message = format!(
                            "the key `{}` fits {} traces, so its labels stay on the empty run {id}; import the \
                             table again with more columns in --key",
                            key.join(", "),
                            several.len()
                        );
                        summary
                            .warnings
                            .extend(empty.sources.first().map(|table| Problem::new(table, None, message)));
                    }
                }
            }
        }
        if filled.is_empty() {
            return Ok(());
        }
        if !entries.is_empty() {
            self.files.append(self.folder.writer()?, &entries)?;
        }
        let store = &self.runs.store;
        store.write(|| filled.iter().try_for_each(|id| store.delete(*id)))?;
        self.refresh().map(drop)
    }
}

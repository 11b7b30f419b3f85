//! Gives the labels of runs that were made without traces to the traces, once those arrive.

use std::collections::BTreeMap;

use anyhow::Result;

use super::admit::admit;
use super::label_table::RunsByKey;
use super::summary::ImportSummary;
use crate::ingest::Candidate;
use crate::labels::Entry;
use crate::model::{EmptyRun, NO_TRACE, Part, Problem, RatedRun, value_text};
use crate::workspace::{Workspace, is_or_was_empty};

fn is_empty(run: &RatedRun) -> bool {
    run.summary.format() == NO_TRACE
}

/// Takes labels back from a trace once their key fits others too, so that the order of import does not choose.
fn restore_empty_runs(workspace: &mut Workspace) -> Result<()> {
    let (mut indexes, mut restored) = (BTreeMap::new(), Vec::new());
    let is_trace = |run: &RatedRun| !is_empty(run) && !run.sources.is_empty();
    for run in workspace.study().runs.iter().filter(|run| !run.sources.is_empty() && run.summary.has_past()) {
        for empty in run.summary.past.iter().flat_map(|past| &past.empty_runs) {
            let index = || RunsByKey::new(workspace.study(), &empty.columns, is_trace);
            let traces = indexes.entry(&empty.columns).or_insert_with(index);
            if traces.indexes(&empty.values).len() > 1 {
                restored.push((run.summary.id, empty.clone()));
            }
        }
    }
    if restored.is_empty() {
        return Ok(());
    }
    let candidate = |(_, EmptyRun { table, columns, values }): &(_, EmptyRun)| {
        let key = columns.iter().zip(values).map(|(column, value)| (column.as_str(), value.as_str()));
        Candidate::without_trace(table, &key.collect::<Vec<_>>())
    };
    admit(workspace, &restored.iter().map(candidate).collect::<Result<Vec<_>>>()?, false)?;
    let store = workspace.runs().store();
    store.write(|| {
        restored.iter().try_for_each(|(trace, empty)| {
            store.change_past(*trace, |past| past.empty_runs.retain(|other| other != empty))
        })
    })?;
    workspace.refresh().map(drop)
}

/// An empty run's key finds its trace as the table's row would now.
pub(super) fn fill_empty_runs(workspace: &mut Workspace, summary: &mut ImportSummary) -> Result<()> {
    if !workspace.study().runs.iter().any(|run| is_or_was_empty(&run.summary)) {
        return Ok(());
    }
    // A key is made of any columns, so any trace may fit it.
    workspace.refresh()?;
    restore_empty_runs(workspace)?;
    let mut by_columns: BTreeMap<Vec<String>, Vec<(&RatedRun, Vec<String>)>> = BTreeMap::new();
    for run in workspace.study().runs.iter().filter(|run| is_empty(run) && !run.sources.is_empty()) {
        let Ok(record) = workspace.runs().record(run.summary.id) else { continue };
        let key = record.document(Part::MAIN).as_object().into_iter().flatten();
        let (columns, values) =
            key.map(|(name, value)| (name.clone(), value_text(value).into_owned())).unzip();
        by_columns.entry(columns).or_default().push((run, values));
    }
    let (mut entries, mut filled) = (Vec::new(), Vec::new());
    for (columns, empty_runs) in by_columns {
        let traces = RunsByKey::new(workspace.study(), &columns, |run| !is_empty(run));
        for (empty, key) in empty_runs {
            let id = empty.summary.id;
            match traces.indexes(&key) {
                [] => {}
                [index] => {
                    let trace = &workspace.study().runs[*index].summary;
                    let moved = |entry: &Entry| entry.repeated_for(trace, trace.id, id);
                    entries.extend(workspace.book().history(id).iter().map(moved));
                    let table = empty.sources.first().cloned().unwrap_or_default();
                    filled.push((id, trace.id, EmptyRun { table, columns: columns.clone(), values: key }));
                }
                several => {
                    let message = format!(
                        "the key `{}` fits {} traces, so its labels stay on the empty run {id}; import the \
                             table again with more columns in --key",
                        key.join(", "),
                        several.len()
                    );
                    let table = empty.sources.first();
                    summary.warnings.extend(table.map(|table| Problem::new(table, None, message)));
                }
            }
        }
    }
    if filled.is_empty() {
        return Ok(());
    }
    workspace.append_entries(&entries)?;
    let store = workspace.runs().store();
    store.write(|| {
        filled.into_iter().try_for_each(|(id, trace, empty)| {
            store.change_past(trace, |past| past.empty_runs.push(empty))?;
            store.delete(id)
        })
    })?;
    workspace.refresh().map(drop)
}

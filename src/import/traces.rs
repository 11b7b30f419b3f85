//! An import stores runs, then the verdicts and label tables that lie with them, and updates the index.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::admit::{Admission, admit};
use super::carried_labels::{Carried, record_carried};
use super::empty_runs::fill_empty_runs;
use super::label_table::{TableOptions, import_table};
use super::publication::import_publication;
use super::receipts::Receipts;
use super::remote::LocalPaths;
use super::same_runs::{Duplicates, Met, merge_same_runs};
use super::summary::{ImportOptions, ImportSummary, Progress};
use crate::ingest::{self, Batch, Candidate, KnownSources};
use crate::model::{LooseVerdict, Problem};
use crate::search::FreshRuns;
use crate::store::FEW_RUNS;
use crate::text;
use crate::workspace::{Wanted, Workspace};

/// This work waits until every run is in.
#[derive(Default)]
struct Leftovers {
    /// The latest verdict is kept for each key and rater.
    verdicts: BTreeMap<(String, String), (LooseVerdict, PathBuf, usize)>,
    tables: Vec<PathBuf>,
    carried: Vec<Carried>,
    met: Met,
    had_runs: bool,
    duplicates: Duplicates,
    /// The index is then left alone until the end, when the cause is told.
    has_index_failed: bool,
}

pub fn import_paths(
    workspace: &mut Workspace,
    paths: &[PathBuf],
    options: &ImportOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<ImportSummary> {
    let mut summary = import_changed(workspace, paths, options, None, None, progress)?;
    summary.note_if_empty(paths);
    Ok(summary)
}

/// Imports what has changed since `earlier`, or else since the workspace's receipts were issued.
/// A caller that will come again gets the state of every source in `now`.
pub(super) fn import_changed(
    workspace: &mut Workspace,
    paths: &[PathBuf],
    options: &ImportOptions,
    earlier: Option<KnownSources>,
    now: Option<&mut KnownSources>,
    progress: &mut dyn FnMut(Progress),
) -> Result<ImportSummary> {
    let mut summary = ImportSummary::default();
    let local = LocalPaths::fetch(paths, workspace.folder(), &mut summary, progress);
    let mut summary = import_local(workspace, &local.paths, options, earlier, now, summary, progress)?;
    local.name_objects(&mut summary);
    Ok(summary)
}

fn import_local(
    workspace: &mut Workspace,
    paths: &[PathBuf],
    options: &ImportOptions,
    earlier: Option<KnownSources>,
    mut now: Option<&mut KnownSources>,
    mut summary: ImportSummary,
    progress: &mut dyn FnMut(Progress),
) -> Result<ImportSummary> {
    let store = workspace.runs().store();
    let mut leftovers = Leftovers {
        had_runs: store.revision()? > 0,
        met: Met::resuming(store, paths)?,
        ..Leftovers::default()
    };
    let (mut receipts, mut earlier) = match earlier {
        Some(earlier) => (Receipts::default(), earlier),
        None => Receipts::read(workspace.runs().store(), workspace.folder(), paths, options)?,
    };
    earlier.publisher = workspace.folder().publisher();
    let read = ingest::read_paths(paths, &options.read, &earlier, &mut |batch| {
        if let Some(now) = &mut now {
            now.settings = earlier.settings;
            now.states.extend(batch.unchanged.iter().chain(&batch.finished).cloned());
        }
        let share = batch.progress;
        take_batch(workspace, batch, options, &mut summary, &mut leftovers, &mut receipts)?;
        progress(Progress { stage: "Importing", share, runs: summary.runs() });
        Ok(())
    });
    read.inspect_err(|_| workspace.runs_mut().index_and_store().0.abandon())?;
    drop(earlier);
    // Without its notes, the next import only takes longer.
    let _ = receipts.save_notes(workspace.folder());
    summary.skipped.sort_by(|a, b| Path::new(&a.path).cmp(Path::new(&b.path)));
    summary.found_labels = !leftovers.verdicts.is_empty() || !leftovers.tables.is_empty();
    if summary.runs() == 0 && !summary.found_labels {
        return Ok(summary);
    }
    let runs = summary.runs();
    let mut indexing = |share| progress(Progress { stage: "Indexing", share, runs });
    // The writer's memory is given back before the study is read. A table of labels can bring runs too.
    let indexed = workspace.runs_mut().update_index(&mut indexing);
    take_leftovers(workspace, leftovers, options, &mut summary)?;
    if let Err(error) = indexed.and_then(|()| workspace.runs_mut().update_index(&mut indexing)) {
        let message = format!("the index could not be written, so search will be slow: {error:#}");
        summary.warnings.push(Problem::new(&workspace.folder().path, None, message));
    }
    // Reading a part of the study has renewed it already.
    if summary.added + summary.updated + summary.verdicts > if workspace.is_read() { FEW_RUNS } else { 0 } {
        workspace.renew_catalog();
    }
    Ok(summary)
}

fn take_batch(
    workspace: &mut Workspace,
    mut batch: Batch,
    options: &ImportOptions,
    summary: &mut ImportSummary,
    leftovers: &mut Leftovers,
    receipts: &mut Receipts,
) -> Result<()> {
    receipts.settle(workspace.runs().store(), &mut batch, summary)?;
    summary.problems.extend(batch.remarks.problems);
    summary.warnings.extend(batch.remarks.warnings);
    summary.skipped.extend(batch.remarks.skipped);
    leftovers.tables.extend(batch.label_tables);
    for found in batch.verdicts {
        let key = (found.0.key.clone(), found.0.label.rater.clone());
        if leftovers.verdicts.get(&key).is_none_or(|(earlier, ..)| earlier.time <= found.0.time) {
            leftovers.verdicts.insert(key, found);
        }
    }
    let mut added = FreshRuns { after: workspace.runs().store().revision()?, ..FreshRuns::default() };
    let admitted = admit(workspace, &batch.runs, options.keep_duplicates)?;
    for (candidate, (run, admission)) in batch.runs.iter().zip(admitted) {
        let Candidate { record, line, derived, .. } = candidate;
        if matches!(admission, Admission::Clashed | Admission::Shorter | Admission::Duplicate(_)) {
            receipts.withhold(&record.path);
        }
        if let Admission::Shorter = admission {
            let message = "this is shorter than the stored copy of the run, which is kept";
            summary.warnings.push(Problem::new(&record.path, *line, message));
        } else if let Admission::Duplicate(original) = &admission {
            let files = (record.path.clone(), original.clone());
            leftovers.duplicates.entry(files).or_insert((*line, 0)).1 += 1;
        }

        for label in candidate.carried_labels() {
            receipts.withhold(&record.path);
            let found_at = Problem::new(&record.path, *line, "");
            match label {
                Ok(label) => leftovers.carried.push(Carried { run, label, found_at }),
                Err(error) => summary.problems.push(Problem::new(&record.path, *line, error)),
            }
        }
        let is_new = leftovers.met.note(run, candidate, &admission);
        match admission {
            Admission::Added => {
                summary.wants_errors_scheme |= workspace.folder().scheme.name == "default"
                    && derived.labels.iter().any(|label| label.answers.contains_key("has_error"));
                summary.added += 1;
                added.runs.insert(run, &derived.run);
            }
            Admission::Clashed => summary.added += 1,
            Admission::Unchanged if is_new => summary.added += 1,
            Admission::Updated => summary.updated += 1,
            Admission::Unchanged | Admission::Shorter | Admission::Duplicate(_) => summary.unchanged += 1,
        }
        summary.unread += usize::from(derived.has_unread());
        summary.crashed += usize::from(derived.run.summary.crash.is_some());
        *summary.formats.entry(record.format.clone()).or_default() += 1;
        receipts.count(record, derived.run.summary.crash.is_some());
    }
    receipts.issue(workspace.runs().store(), batch.finished)?;
    if !batch.runs.is_empty() && !leftovers.has_index_failed {
        let (index, store) = workspace.runs_mut().index_and_store();
        leftovers.has_index_failed = index.feed(store, &added).is_err();
    }
    // Without these, the first ranking only takes longer.
    let _ = workspace.runs().add_profiles(&added);
    batch.runs.into_par_iter().for_each(drop);
    Ok(())
}

fn take_leftovers(
    workspace: &mut Workspace,
    mut leftovers: Leftovers,
    options: &ImportOptions,
    summary: &mut ImportSummary,
) -> Result<()> {
    let wanted = Wanted::Import {
        runs: leftovers.met.written().chain(leftovers.carried.iter().map(|carried| carried.run)).collect(),
        verdict_keys: leftovers.verdicts.keys().map(|(key, _)| key.clone()).collect(),
    };
    if leftovers.met.needs_study(leftovers.had_runs) {
        workspace.read_for(wanted.clone())?;
        let Leftovers { met, duplicates, .. } = &mut leftovers;
        merge_same_runs(workspace, met, options.keep_duplicates, summary, duplicates)?;
        fill_empty_runs(workspace, summary)?;
        workspace.restate_entries(&HashSet::new())?;
    }
    for ((path, original), (line, count)) in leftovers.duplicates {
        summary.duplicates += count;
        let (count, original) = (text::count(count, "duplicate"), original.display());
        let unset = if options.read.set.is_empty() { "" } else { ", so --set does not reach those runs" };
        let message = format!("{count} of runs in {original} left out{unset}; --keep-duplicates keeps them");
        summary.warnings.push(Problem::new(&path, line, message));
    }
    let store = workspace.runs().store();
    let verdicts = leftovers.verdicts.values();
    let stored: Vec<bool> = store.write(|| {
        leftovers.met.files().try_for_each(|file| store.settle(file))?;
        verdicts.map(|(verdict, ..)| store.put_verdict(verdict)).collect()
    })?;
    summary.verdicts += stored.into_iter().filter(|is_new| *is_new).count();
    if workspace.is_whole() || !leftovers.tables.is_empty() {
        workspace.refresh()?;
    } else if summary.found_labels || !leftovers.carried.is_empty() {
        workspace.read_for(wanted)?;
    }
    summary.verdicts += record_carried(workspace, leftovers.carried, &mut summary.problems)?;

    let mut unmatched: BTreeMap<(&Path, bool), Vec<(usize, &str)>> = BTreeMap::new();
    for (verdict, path, line) in leftovers.verdicts.values() {
        let runs = workspace.runs_with_key(&verdict.key);
        if runs != 1 {
            unmatched.entry((path, runs == 0)).or_default().push((*line, &verdict.key));
        }
    }
    for ((path, has_no_run), verdicts) in unmatched {
        let (line, key) = verdicts.iter().min().copied().unwrap_or_default();
        let fate = if has_no_run {
            "no run; kept, to attach when the runs are imported"
        } else {
            "several runs; attached to none"
        };
        summary.unmatched_verdicts += verdicts.len();
        let message =
            format!("{}, the first for `{key}`, matched {fate}", text::count(verdicts.len(), "verdict"));
        summary.warnings.push(Problem::new(path, Some(line), message));
    }
    for path in leftovers.tables {
        if path.ends_with(ingest::exported::MANIFEST_FILE) {
            import_publication(workspace, &path, leftovers.had_runs, summary);
            continue;
        }
        // An old export among the traces must not overwrite newer work.
        let options =
            TableOptions { only_fill_gaps: true, encoding: options.read.encoding, ..TableOptions::default() };
        let table = import_table(workspace, &path, &options)?;
        summary.verdicts += table.imported - table.unchanged;
        summary.problems.extend(table.problems);
    }
    Ok(())
}

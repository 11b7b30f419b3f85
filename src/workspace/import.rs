//! Imports paths: runs, then the verdicts and label tables that lie with them, then the index.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::admit::{self, Admission, Arrival, Claims};
use super::carried_labels::Carried;
use super::receipts::Receipts;
use super::runs::pack_with;
use super::same_runs::{Duplicates, Met};
use super::{TableOptions, Workspace};
use crate::ingest::{self, Batch, Candidate, ReadOptions, Seen};
use crate::model::{LooseVerdict, Problem, RunId};
use crate::search::AtHand;
use crate::text;

const NO_RUNS: &str = "no runs were found here";

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    pub read: ReadOptions,
    pub keep_duplicates: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stage: &'static str,
    pub share: f64,
    pub runs: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ImportSummary {
    pub added: usize,
    pub updated: usize,
    /// Duplicates are among these.
    pub unchanged: usize,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub skipped: Vec<Problem>,
    pub duplicates: usize,
    pub crashed: usize,
    pub formats: BTreeMap<String, usize>,
    /// New or changed verdicts and labels from files of their own.
    pub verdicts: usize,
    pub unmatched_verdicts: usize,
    /// New runs came with labels of task errors, and the scheme is the default one, which asks about harm.
    #[serde(skip)]
    pub wants_errors_scheme: bool,
    #[serde(skip)]
    found_labels: bool,
}

impl ImportSummary {
    pub fn runs(&self) -> usize {
        self.added + self.updated + self.unchanged
    }

    /// Finding nothing at all is a problem, unless there already is one.
    pub fn note_if_empty(&mut self, paths: &[PathBuf]) {
        if self.runs() == 0 && !self.found_labels && self.problems.is_empty() {
            let formats = ingest::format_names().join(", ");
            let message =
                format!("{NO_RUNS}; the formats that are read are {formats}; {}", ingest::LAYOUT_ADVICE);
            self.problems.extend(paths.iter().map(|path| Problem::new(path, None, &message)));
        }
    }

    /// Adds what a later pass over the same paths brought.
    pub fn add(&mut self, later: Self) {
        self.problems.retain(|problem| later.runs() == 0 || !problem.message.starts_with(NO_RUNS));
        self.added += later.added;
        self.updated += later.updated;
        self.verdicts += later.verdicts;
        self.problems.extend(later.problems);
        self.warnings.extend(later.warnings);
        self.skipped.extend(later.skipped);
    }
}

/// What waits until every run is in.
#[derive(Default)]
struct Leftovers {
    /// By key and rater.
    verdicts: BTreeMap<(String, String), (LooseVerdict, PathBuf, usize)>,
    tables: Vec<PathBuf>,
    carried: Vec<Carried>,
    met: Met,
    had_runs: bool,
    duplicates: Duplicates,
    /// The index is then left alone until the end, when the cause is told.
    has_index_failed: bool,
}

impl Workspace {
    pub fn import(
        &mut self,
        paths: &[PathBuf],
        options: &ImportOptions,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ImportSummary> {
        let mut summary = self.import_changed(paths, options, &mut Seen::default(), progress)?;
        summary.note_if_empty(paths);
        Ok(summary)
    }

    /// Imports what is new to `seen`.
    pub(super) fn import_changed(
        &mut self,
        paths: &[PathBuf],
        options: &ImportOptions,
        seen: &mut Seen,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ImportSummary> {
        let mut summary = ImportSummary::default();
        let mut leftovers = Leftovers { had_runs: self.runs.store.revision()? > 0, ..Leftovers::default() };
        // Later passes read only what has changed, whose receipts no longer hold.
        let (mut receipts, earlier) = if seen.is_empty() {
            Receipts::read(&self.runs.store, &self.folder, options)?
        } else {
            Default::default()
        };
        let read = ingest::read_paths(paths, &options.read, seen, &earlier, &mut |batch| {
            let share = batch.progress;
            self.take_batch(batch, options, &mut summary, &mut leftovers, &mut receipts)?;
            progress(Progress { stage: "Importing", share, runs: summary.runs() });
            Ok(())
        });
        read.inspect_err(|_| self.runs.index.abandon())?;
        drop(earlier);
        // Without its notes, the next import only takes longer.
        let _ = receipts.save_notes(&self.folder);
        summary.skipped.sort_by(|a, b| Path::new(&a.path).cmp(Path::new(&b.path)));
        summary.found_labels = !leftovers.verdicts.is_empty() || !leftovers.tables.is_empty();
        if summary.runs() == 0 && !summary.found_labels {
            return Ok(summary);
        }
        let runs = summary.runs();
        let mut indexing = |share| progress(Progress { stage: "Indexing", share, runs });
        // The writer's memory is given back before the study is read. A table of labels can bring runs too.
        let indexed = self.runs.update_index(&mut indexing);
        self.take_leftovers(leftovers, options, &mut summary)?;
        if let Err(error) = indexed.and_then(|()| self.runs.update_index(&mut indexing)) {
            let message = format!("the index could not be written, so search will be slow: {error:#}");
            summary.warnings.push(Problem::new(&self.folder.path, None, message));
        }
        Ok(summary)
    }

    /// Stores the runs in one transaction, and gives the id that each has here.
    pub(super) fn admit<'a>(
        &mut self,
        candidates: &'a [Candidate],
        keep_duplicates: bool,
    ) -> Result<Vec<(RunId, Admission)>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let store = &self.runs.store;
        let looks_new = |candidate: &Candidate| Ok(store.family_of(candidate.id)?.is_none());
        let look_new: Vec<bool> = store.read(|| candidates.iter().map(looks_new).collect())?;
        let new = candidates.iter().zip(&look_new).filter(|(_, looks_new)| **looks_new);
        let dictionaries = store.dictionaries_for(&new.map(|(new, _)| &new.record).collect::<Vec<_>>())?;
        let arrival = |(candidate, looks_new): (&'a Candidate, bool)| {
            let Candidate { record, derived, .. } = candidate;
            let dictionary = dictionaries.get(&record.format).map(AsRef::as_ref);
            let packed = looks_new.then(|| pack_with(dictionary, record, derived)).transpose()?;
            Ok(Arrival { candidate, digest: admit::digest(record), packed })
        };
        let arrivals: Vec<Arrival<'_>> =
            candidates.par_iter().zip(look_new).map(arrival).collect::<Result<_>>()?;
        self.runs.index.use_idle_cores();
        let claims = &mut Claims::new();
        store.write(|| {
            arrivals.into_iter().map(|arrival| arrival.admit(store, claims, keep_duplicates)).collect()
        })
    }

    fn take_batch(
        &mut self,
        mut batch: Batch,
        options: &ImportOptions,
        summary: &mut ImportSummary,
        leftovers: &mut Leftovers,
        receipts: &mut Receipts,
    ) -> Result<()> {
        receipts.settle(&self.runs.store, &mut batch, summary)?;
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
        let mut added = AtHand { after: self.runs.store.revision()?, ..AtHand::default() };
        for (candidate, (run, admission)) in
            batch.runs.iter().zip(self.admit(&batch.runs, options.keep_duplicates)?)
        {
            let Candidate { record, line, derived, .. } = candidate;
            match &admission {
                Admission::Clashed => receipts.withhold(&record.path),
                Admission::Shorter => {
                    receipts.withhold(&record.path);
                    let message = "this is shorter than the stored copy of the run, which is kept";
                    summary.warnings.push(Problem::new(&record.path, *line, message));
                }
                Admission::Duplicate(original) => {
                    receipts.withhold(&record.path);
                    leftovers
                        .duplicates
                        .entry((record.path.clone(), original.clone()))
                        .or_insert((*line, 0))
                        .1 += 1;
                }
                _ => {}
            }

            for label in ingest::exported::labels(record, &derived.run.summary) {
                receipts.withhold(&record.path);
                match label {
                    Ok(label) => leftovers.carried.push(Carried {
                        run,
                        label,
                        place: Problem::new(&record.path, *line, ""),
                    }),
                    Err(error) => summary.problems.push(Problem::new(&record.path, *line, error)),
                }
            }
            leftovers.met.note(run, candidate, &admission);
            match admission {
                Admission::Added => {
                    summary.wants_errors_scheme |= self.folder.scheme.name == "default"
                        && derived.labels.iter().any(|label| label.answers.contains_key("has_error"));
                    summary.added += 1;
                    added.runs.insert(run, &derived.run);
                }
                Admission::Clashed => summary.added += 1,
                Admission::Updated => summary.updated += 1,
                Admission::Unchanged | Admission::Shorter | Admission::Duplicate(_) => summary.unchanged += 1,
            }
            summary.crashed += usize::from(derived.run.summary.crash.is_some());
            *summary.formats.entry(record.format.clone()).or_default() += 1;
            receipts.count(record, derived.run.summary.crash.is_some());
        }
        receipts.issue(&self.runs.store, batch.finished)?;
        if !batch.runs.is_empty() && !leftovers.has_index_failed {
            leftovers.has_index_failed = self.runs.index.feed(&self.runs.store, &added).is_err();
        }
        batch.runs.into_par_iter().for_each(drop);
        Ok(())
    }

    fn take_leftovers(
        &mut self,
        mut leftovers: Leftovers,
        options: &ImportOptions,
        summary: &mut ImportSummary,
    ) -> Result<()> {
        if leftovers.met.needs_study(leftovers.had_runs) {
            self.refresh()?;
            self.merge_same_runs(
                &leftovers.met,
                options.keep_duplicates,
                summary,
                &mut leftovers.duplicates,
            )?;
            self.fill_empty_runs(summary)?;
            self.restate_entries(&HashSet::new())?;
        }
        for ((path, original), (line, count)) in leftovers.duplicates {
            summary.duplicates += count;
            let message = format!(
                "{} of runs in {} left out; --keep-duplicates keeps them",
                text::count(count, "duplicate"),
                original.display()
            );
            summary.warnings.push(Problem::new(&path, line, message));
        }
        let store = &self.runs.store;
        let stored = store.write(|| {
            leftovers
                .verdicts
                .values()
                .map(|(verdict, ..)| store.put_verdict(verdict))
                .collect::<Result<Vec<_>>>()
        })?;
        summary.verdicts += stored.into_iter().filter(|is_new| *is_new).count();
        if self.is_read || summary.found_labels || !leftovers.carried.is_empty() {
            self.refresh()?;
        }
        summary.verdicts += self.record_carried(leftovers.carried, &mut summary.problems)?;

        let mut unmatched: HashMap<(&Path, bool), Vec<(usize, &str)>> = HashMap::new();
        for (verdict, path, line) in leftovers.verdicts.values() {
            let runs = self.runs_with_key(&verdict.key);
            if runs != 1 {
                unmatched.entry((path, runs == 0)).or_default().push((*line, &verdict.key));
            }
        }
        for ((path, has_no_run), verdicts) in unmatched.into_iter().collect::<BTreeMap<_, _>>() {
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
            // An old export among the traces must not overwrite newer work.
            let table = self.import_table(
                &path,
                &TableOptions {
                    only_fill_gaps: true,
                    encoding: options.read.encoding,
                    ..TableOptions::default()
                },
            )?;
            summary.verdicts += table.imported - table.unchanged;
            summary.problems.extend(table.problems);
        }
        Ok(())
    }
}

//! Finds the new runs of an import that are stored ones in another form.
//!
//! Most ids hash a whole record, so a record that has grown, was redacted or was saved again with one more
//! column arrives as a new run. Only once its file is read through is it known that the old one is gone.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::admit::{Admission, covers};
use super::redaction::is_redacted;
use super::summary::ImportSummary;
use crate::error::Error;
use crate::ingest::{self, Candidate};
use crate::labels::Entry;
use crate::model::{Actor, Answer, Hash64, Part, Problem, Record, RunId, RunSummary, Saw, Step};
use crate::store::RunStore;
use crate::text;
use crate::workspace::{Workspace, pack};

/// Records which runs an import has met.
#[derive(Default)]
pub struct Met {
    found: HashSet<RunId>,
    added: Vec<Added>,
    /// Names the file of the first new run with these steps.
    files: HashMap<Saw, Hash64>,
    has_same_steps_in_two_files: bool,
    updated: Vec<RunId>,
    /// An import that was cut short added these runs, and never compared them.
    unsettled: HashSet<RunId>,
    unsettled_files: HashSet<PathBuf>,
    /// The files with runs that this import compares.
    new_files: HashSet<PathBuf>,
}

struct Added {
    id: RunId,
    line: Option<usize>,
    /// It would have had this id, if a different run did not have it.
    clash: Option<RunId>,
}

/// For a file and that of the originals, this gives the line of the first duplicate and their count.
pub type Duplicates = BTreeMap<(PathBuf, PathBuf), (Option<usize>, usize)>;

impl Met {
    pub fn resuming(store: &RunStore, paths: &[PathBuf]) -> Result<Self> {
        // What is not on disk, such as a pipe, may stand for any source.
        let paths = Vec::from_iter(paths.iter().map(|path| path.canonicalize().unwrap_or_default()));
        let is_read =
            |file: &PathBuf| paths.iter().any(|path| file.starts_with(path) || path.starts_with(file));
        let unsettled_files: HashSet<PathBuf> =
            store.unsettled_files()?.into_iter().filter(is_read).collect();
        let unsettled = if unsettled_files.is_empty() { HashSet::new() } else { store.unsettled_runs()? };
        Ok(Self { unsettled, unsettled_files, ..Self::default() })
    }

    /// Returns whether the run counts as added.
    pub fn note(&mut self, id: RunId, candidate: &Candidate, admission: &Admission) -> bool {
        let (is_first, path) = (self.found.insert(id), &candidate.record.path);
        self.updated.extend(matches!(admission, Admission::Updated).then_some(id));
        let is_new = match admission {
            Admission::Added | Admission::Clashed => true,
            Admission::Unchanged => is_first && self.unsettled.contains(&id),
            _ => false,
        };
        if (is_new || self.unsettled_files.contains(path)) && !self.new_files.contains(path) {
            self.new_files.insert(path.clone());
        }
        if is_new {
            let clash = matches!(admission, Admission::Clashed).then_some(candidate.id);
            self.added.push(Added { id, line: candidate.line, clash });
            let file = Hash64::of_bytes(path.as_os_str().as_encoded_bytes());
            if let Some(steps) = candidate.derived.run.summary.outline.whole() {
                self.has_same_steps_in_two_files |= *self.files.entry(steps).or_insert(file) != file;
            }
        }
        is_new
    }

    /// Once the runs have been merged, these files are settled.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.new_files.iter()
    }

    /// The runs that were added or updated.
    pub fn written(&self) -> impl Iterator<Item = RunId> {
        self.added.iter().map(|added| added.id).chain(self.updated.iter().copied())
    }

    /// A first import of a large folder is spared the reading of the study, where it can be.
    pub fn needs_study(&self, had_runs: bool) -> bool {
        !self.updated.is_empty()
            || self.has_same_steps_in_two_files
            || self.added.iter().any(|new| had_runs || new.clash.is_some())
    }
}

/// Pairs a run with the file that it was first found in.
#[derive(Clone, Copy)]
struct Filed<'a> {
    run: &'a RunSummary,
    path: &'a Path,
}

#[derive(PartialEq)]
enum Rewrite {
    /// It has every step that it had, and perhaps more.
    Grown,
    /// Its last message was still being written.
    Continued,
    Redacted,
}

/// A file held these runs before this import, and holds them no longer.
#[derive(Default)]
struct Gone<'a> {
    by_steps: HashMap<Saw, Vec<&'a RunSummary>>,
    by_name: HashMap<&'a str, Vec<&'a RunSummary>>,
}

/// Merges each such run into the stored one, which keeps its id and labels. Needs the study to be current.
pub(super) fn merge_same_runs(
    workspace: &mut Workspace,
    met: &Met,
    keep_duplicates: bool,
    summary: &mut ImportSummary,
    duplicates: &mut Duplicates,
) -> Result<()> {
    let mut rewritten = Vec::new();
    workspace.runs().store().write(|| {
        let left = merge_rewritten(workspace, met, summary, &mut rewritten)?;
        if !keep_duplicates {
            merge_copies(workspace, &left, summary, duplicates)?;
        }
        Ok(())
    })?;
    workspace.refresh_part()?;
    repeat_entries(workspace, &rewritten)?;
    rewritten.retain(|(_, rewrite)| *rewrite == Rewrite::Redacted);
    if !rewritten.is_empty() {
        workspace.delete_replies(&rewritten.iter().map(|(id, _)| *id).collect())?;
        workspace.wipe().with_context(|| {
            Error::usage("some of the text that was masked is left", "`stepsight remove --wipe` tries again")
        })?;
    }
    Ok(())
}

/// Lets the labels reach whoever has only the rewritten file, which gives another id or other steps.
fn repeat_entries(workspace: &Workspace, rewritten: &[(RunId, Rewrite)]) -> Result<()> {
    let mut repeated = Vec::new();
    for (id, rewrite) in rewritten {
        let Some(Filed { run, .. }) = filed(workspace, *id) else { continue };
        let names_step = |entry: &&Entry| matches!(entry.value, Some(Answer::Step(_) | Answer::Marks(_)));
        // A file that is followed grows often, and most labels that name no step have just gone stale.
        for own in workspace.book().entries_of(run).chunk_by(|one, next| one.rater == next.rater) {
            if *rewrite == Rewrite::Redacted || own.iter().any(names_step) {
                repeated
                    .extend(own.iter().map(|entry| entry.repeated_for(run, run.family.unwrap_or(*id), *id)));
            }
        }
    }

    workspace.append_entries(&repeated)
}

fn filed(workspace: &Workspace, id: RunId) -> Option<Filed<'_>> {
    let run = workspace.run(id)?;
    let first =
        if run.sources.len() > 1 { workspace.runs().record(id).ok().map(|record| record.path) } else { None };
    // A file that is gone has moved to one of the others.
    let existing = || run.sources.iter().filter(|path| first.is_some() && ingest::source_exists(path));
    let path = existing().find(|path| Some(*path) == first.as_ref()).or_else(|| existing().next());
    Some(Filed { run: &run.summary, path: path.or(run.sources.first())? })
}

/// Gives the runs that are new after all, with their lines.
fn merge_rewritten(
    workspace: &Workspace,
    met: &Met,
    summary: &mut ImportSummary,
    rewritten: &mut Vec<(RunId, Rewrite)>,
) -> Result<HashMap<RunId, Option<usize>>> {
    let added = || met.added.iter().filter_map(|added| Some((added, filed(workspace, added.id)?)));
    let mut gone: HashMap<&Path, Gone<'_>> = added().map(|(_, new)| (new.path, Gone::default())).collect();
    for run in workspace.study().runs.iter().filter(|run| !met.found.contains(&run.summary.id)) {
        // A change in a mere copy of a run's file does not change the run.
        if run.sources.iter().any(|source| gone.contains_key(&**source))
            && let Some((old, steps)) = filed(workspace, run.summary.id).zip(run.summary.outline.whole())
            && let Some(gone) = gone.get_mut(old.path)
        {
            gone.by_steps.entry(steps).or_default().push(old.run);
            gone.by_name.entry(&old.run.name).or_default().push(old.run);
        }
    }
    let (mut merged, mut left) = (HashSet::new(), Vec::new());
    for (added, new) in added() {
        let gone = &gone[new.path];
        let starts: Vec<Saw> = new.run.outline.starts().collect();
        let shorter = starts.iter().rev().filter_map(|start| gone.by_steps.get(start));
        let forms = gone.by_name.get(&*new.run.name).into_iter().chain(shorter).flatten();
        let forms = forms.filter(|old| !merged.contains(&old.id));
        // The file may have changed again since an import was cut short, which left a form in between.
        let is_between =
            |old: &RunSummary| met.unsettled.contains(&old.id) && workspace.book().history(old.id).is_empty();
        let first = |wanted: bool| {
            let mut forms = forms.clone().filter(|old| is_between(old) == wanted);
            forms.find_map(|old| Some((*old, rewrite(workspace, old, new)?)))
        };
        let (settled, between) = (first(false), if met.unsettled.is_empty() { None } else { first(true) });
        let mut found = settled.into_iter().chain(between);
        if let Some((old, how)) = found.next() {
            if let Some((between, _)) = found.next() {
                merge(workspace, old.id, between.id, false)?;
                merged.insert(between.id);
            }
            merge(workspace, old.id, added.id, true)?;
            if how == Rewrite::Continued {
                let store = workspace.runs().store();
                store.change_past(old.id, |past| past.unfinished.extend(old.outline.whole()))?;
            }
            rewritten.push((old.id, how));
            merged.insert(old.id);
            (summary.added, summary.updated) = (summary.added - 1, summary.updated + 1);
        } else {
            left.push((added, new));
        }
    }
    for (Added { id, line, clash }, new) in &left {
        let mut namesakes = gone[new.path].by_name.get(&*new.run.name).into_iter().flatten();
        let message = match (clash, namesakes.rfind(|old| !merged.contains(&old.id))) {
            (Some(plain), _) => {
                format!("a different run already has the id {plain}; this one is kept as {id}")
            }
            (None, Some(old)) => format!(
                "`{}` has changed, so it is a new run, {id}; the old one stays with its labels until \
                     `stepsight remove {}`",
                text::one_line(&new.run.name, 60),
                old.id
            ),
            (None, None) => continue,
        };
        summary.warnings.push(Problem::new(new.path, *line, message));
    }
    Ok(left.into_iter().map(|(added, _)| (added.id, added.line)).collect())
}

/// Tells how the old run became the new one. An experiment that is run again into the same file gives `None`.
fn rewrite(workspace: &Workspace, old: &RunSummary, new: Filed<'_>) -> Option<Rewrite> {
    let old_record = workspace.runs().record(old.id).ok()?;
    let new_record = workspace.runs().record(new.run.id).ok()?;
    // A name that is only the row's number in its file says nothing of which run it is.
    let moved = Record { ordinal: new_record.ordinal, path: new_record.path.clone(), ..old_record };
    let (before, after) = (ingest::derive(&moved).ok()?, ingest::derive(&new_record).ok()?);
    let (was, is) = (&before.run.summary, &after.run.summary);
    let is_other_model = is.model.is_some() && was.model.is_some() && is.model != was.model;
    let is_namesake = !is_other_model && (was.name == is.name || moved.set.contains_key("name"));
    if old.steps() == is.steps() && is_redacted(&moved, &new_record) {
        return Some(Rewrite::Redacted);
    }
    if !is_namesake {
        return None;
    }
    if old.outline.whole().is_some_and(|steps| is.outline.starts_with(steps)) {
        return covers(&after, &before).then_some(Rewrite::Grown);
    }
    let mut finished = before;
    let last = finished.run.steps.pop()?;
    let start = old.outline.starts().nth(finished.run.steps.len().checked_sub(1)?)?;
    let goes_on = continues(after.run.steps.get(start.steps)?, &last);
    (goes_on && is.outline.starts_with(start) && covers(&after, &finished)).then_some(Rewrite::Continued)
}

fn merge(workspace: &Workspace, old: RunId, new: RunId, takes_record: bool) -> Result<()> {
    if !takes_record {
        return workspace.runs().store().merge_into(old, new, None);
    }
    let (before, after) = (workspace.runs().record(old)?, workspace.runs().record(new)?);
    let mut record = Record { set: before.set, ..after.clone() };
    record.set.extend(after.set);
    workspace.runs().store().merge_into(old, new, Some(&pack(&record, &ingest::derive(&record)?)?))
}

fn merge_copies(
    workspace: &Workspace,
    new: &HashMap<RunId, Option<usize>>,
    summary: &mut ImportSummary,
    duplicates: &mut Duplicates,
) -> Result<()> {
    let steps_of_new: HashSet<Saw> =
        new.keys().filter_map(|id| filed(workspace, *id)?.run.outline.whole()).collect();
    let mut groups: BTreeMap<_, Vec<Filed<'_>>> = BTreeMap::new();
    for run in workspace.study().runs.iter().map(|run| &run.summary) {
        if let Some(steps) = run.outline().whole().filter(|steps| steps_of_new.contains(steps)) {
            groups.entry((steps, run.model(), run.task_id())).or_default().extend(filed(workspace, run.id));
        }
    }
    for group in groups.values().filter(|group| group.iter().any(|other| other.path != group[0].path)) {
        let mut rows: Vec<Row<'_>> = group.iter().filter_map(|filed| row(workspace, *filed)).collect();
        // The plainest form is kept, so that the order of the files does not choose the id.
        rows.sort_by_key(|row| (new.contains_key(&row.filed.run.id), row.width));
        let mut shared: Vec<&String> = rows.iter().take(1).flat_map(|row| row.columns.keys()).collect();
        shared.retain(|key| rows.iter().all(|row| row.columns.contains_key(*key)));
        let mut originals: HashMap<Vec<Hash64>, Vec<&Row<'_>>> = HashMap::new();
        let mut claims = HashSet::new();
        for row in &rows {
            let alike = originals.entry(shared.iter().map(|key| row.columns[*key]).collect()).or_default();
            let Filed { run, path } = row.filed;
            // A colleague's labels may already name the new id.
            let may_go = new.contains_key(&run.id) && workspace.book().history(run.id).is_empty();
            let is_original = |other: &&&Row<'_>| {
                may_go && !claims.contains(&(other.filed.run.id, path)) && row.is_copy_of(other)
            };
            let Some(original) = alike.iter().find(is_original) else {
                alike.push(row);
                continue;
            };
            claims.insert((original.filed.run.id, path));
            merge(workspace, original.filed.run.id, run.id, row.has_labels && !original.has_labels)?;
            (summary.added, summary.unchanged) = (summary.added - 1, summary.unchanged + 1);
            let line = new[&run.id];
            let (first, count) =
                duplicates.entry((path.into(), original.filed.path.into())).or_insert((line, 0));
            (*first, *count) = (line.min(*first), *count + 1);
        }
    }
    Ok(())
}

/// Gives `None` for a run that is not one row of a table or a list.
fn row<'a>(workspace: &Workspace, filed: Filed<'a>) -> Option<Row<'a>> {
    let record = workspace.runs().record(filed.run.id).ok()?;
    let [Part { rows, .. }] = record.parts.as_slice() else { return None };
    let [row] = rows.as_slice() else { return None };
    let members = row.value.as_object()?;
    let own =
        members.iter().filter(|(key, _)| !is_row_number(key) && !ingest::LABEL_KEYS.contains(&key.as_str()));
    Some(Row {
        filed,
        columns: own.map(|(key, value)| (key.clone(), Hash64::of_values([value]))).collect(),
        width: members.len(),
        has_labels: !ingest::derive(&record).ok()?.labels.is_empty(),
    })
}

struct Row<'a> {
    filed: Filed<'a>,
    /// Each value is hashed, apart from the row's number and its labels.
    columns: BTreeMap<String, Hash64>,
    width: usize,
    has_labels: bool,
}

impl Row<'_> {
    /// Both rows must have the same steps. Trials that differ in a value, such as their seed, are no copies.
    fn is_copy_of(&self, other: &Self) -> bool {
        let holds = |wide: &Self, narrow: &Self| {
            narrow.columns.iter().all(|(key, value)| wide.columns.get(key) == Some(value))
        };
        // Of two runs with one id, the second was kept on purpose.
        let family = |row: &Self| row.filed.run.family.unwrap_or(row.filed.run.id);
        self.filed.path != other.filed.path
            && family(self) != family(other)
            && (holds(self, other) || holds(other, self))
    }
}

/// Tells whether `old` is the start of `new`, as it was while the model was still writing.
fn continues(new: &Step, old: &Step) -> bool {
    [new.actor, old.actor] == [Actor::Agent; 2]
        && old.calls.is_empty()
        && old.observations.is_empty()
        && new.message.starts_with(&old.message)
        && new.reasoning.starts_with(&old.reasoning)
        && (new.message != old.message || new.reasoning != old.reasoning || !new.calls.is_empty())
}

/// Data frames save their index under these names.
fn is_row_number(column: &str) -> bool {
    column.is_empty() || column.starts_with("Unnamed: ") || column.starts_with("__index_level_")
}

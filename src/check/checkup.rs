//! Reads each part of a workspace by itself, so that damage in one part cannot hide damage in another.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::secrets;
use super::spans::{LostSpan, lost_spans};
use crate::config::{SETTINGS_FILE, layout};
use crate::labels::{self, Entry, LabelBook, Owners};
use crate::model::{Label, Problem, RatedRun, RaterKind, Ruling, Run, RunId, RunSummary, Scheme};
use crate::search::SearchIndex;
use crate::store::{Flaw, LabelFiles, RunStore};
use crate::workspace::{Folder, queue_paths, read_queue};
use crate::{ingest, text};

#[derive(Default, Serialize)]
pub struct Checkup {
    pub workspace: String,
    pub runs: usize,
    pub entries: usize,
    /// Sorted by kind.
    pub findings: Vec<Fault>,
}

#[derive(Serialize)]
pub struct Fault {
    pub kind: Kind,
    pub needs_action: bool,
    #[serde(flatten)]
    pub problem: Problem,
    pub mend: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Settings,
    Database,
    Record,
    LabelFile,
    LostLabels,
    Secret,
    TornLine,
    ConflictMarker,
    Queue,
    Index,
    Conflict,
    StaleLabel,
    StaleStep,
    LostSpan,
    Misfit,
    OtherRun,
    AbsentRun,
}

/// The workspace's runs, or `None` if `runs.db` cannot be read.
type KnownRuns = Option<HashMap<RunId, RatedRun>>;
/// Gives a run with its steps, if its record can be read.
type Load<'a> = &'a dyn Fn(RunId) -> Option<Run>;

pub fn check(path: &Path) -> Result<Checkup> {
    let mut checkup = Checkup::default();
    let folder = match Folder::open(path) {
        Ok(folder) => Some(folder),
        Err(error) if !Folder::exists(path) => return Err(error),
        Err(error) => {
            let problem = error.downcast_ref::<Problem>().cloned();
            let problem = problem.unwrap_or_else(|| Problem::new(&path.join(SETTINGS_FILE), None, error));
            checkup.add(Kind::Settings, problem, "correct the file, or restore it from git or a backup");
            None
        }
    };
    let path = &path.canonicalize()?;
    checkup.workspace = path.display().to_string();
    let runs = checkup.store(&path.join(layout::RUNS_FILE));
    let has_runs = runs.as_ref().is_some_and(|runs| !runs.is_empty());
    let store = has_runs.then(|| RunStore::open(&path.join(layout::RUNS_FILE)).ok()).flatten();
    let load = &|id| Some(ingest::derive(&store.as_ref()?.record(id).ok()?).ok()?.run);
    checkup.labels(&path.join(layout::LABELS), folder.as_ref().map(|folder| &*folder.scheme), &runs, load);
    if let Some(folder) = &folder {
        checkup.secrets(path, &folder.scheme, &runs, load);
    }
    checkup.queues(&path.join(layout::QUEUES), &runs);
    if let Err(error) = SearchIndex::new(path.join(layout::INDEX)).verify() {
        let problem =
            Problem::new(&path.join(layout::INDEX), None, error.context("the search index is damaged"));
        checkup.add(Kind::Index, problem, "delete this folder; the next search builds it again");
    }
    checkup.findings.sort_by_key(|finding| finding.kind);
    Ok(checkup)
}

impl Checkup {
    fn add(&mut self, kind: Kind, problem: Problem, mend: impl Display) {
        let needs_action = !matches!(kind, Kind::OtherRun | Kind::AbsentRun);
        self.findings.push(Fault { kind, needs_action, problem, mend: mend.to_string() });
    }

    fn store(&mut self, path: &Path) -> KnownRuns {
        if !path.exists() {
            return Some(HashMap::new());
        }
        let mend = "move this file away and import the sources again; labels/ finds its runs by their ids";
        self.records(path)
            .map_err(|error| self.add(Kind::Database, Problem::new(path, None, error), mend))
            .ok()
    }

    fn records(&mut self, path: &Path) -> Result<HashMap<RunId, RatedRun>> {
        let store = RunStore::open(path)?;
        if let Some(fault) = store.faults()?.first() {
            bail!("the database is damaged: {}", text::one_line(fault, 200));
        }
        store.revision()?;
        store.verdicts_since(0)?;
        let mut runs = HashMap::new();
        for stored in store.first_runs(usize::MAX)? {
            let mut summary = stored.summary.unpack();
            let id = summary.id;
            match store.record(id).and_then(|record| ingest::derive(&record)) {
                Ok(derived) => summary.outline = derived.run.summary.outline,
                Err(error) => {
                    let (name, cause) = (&summary.name, error.root_cause());
                    let message = format!("the record of run {id} ({name}) cannot be read: {cause}");
                    let source = stored.sources.first().map_or(Path::new("its source"), PathBuf::as_path);
                    let mend = format!("bring in {} again, or `stepsight remove {id}`", source.display());
                    self.add(Kind::Record, Problem::new(path, None, message), mend);
                }
            }
            let run = RatedRun::new((&summary).into(), stored.sources, stored.revision);
            runs.insert(id, run);
        }
        self.runs = runs.len();
        Ok(runs)
    }

    fn labels(&mut self, path: &Path, scheme: Option<&Scheme>, runs: &KnownRuns, load: Load<'_>) {
        let mut book = LabelBook::default();
        let flaws = LabelFiles::new(path.into()).examine(&mut |entry, _| {
            self.entries += 1;
            book.add(entry);
        });
        let flaws = flaws.unwrap_or_else(|error| {
            let problem = Problem::new(path, None, error);
            self.add(Kind::LabelFile, problem, "make the file readable, or restore it");
            Vec::new()
        });
        if path.is_file() {
            let problem = Problem::new(path, None, "this is a file, so no label can be saved");
            self.add(Kind::LabelFile, problem, "move it away");
        }
        for (flaw, problem) in flaws {
            let (kind, mend) = match flaw {
                Flaw::Unreadable => {
                    (Kind::LabelFile, "leave one whole entry on each line, and delete the rest")
                }
                Flaw::TornLine => {
                    (Kind::TornLine, "if the file is a copy, copy it again; else delete this line")
                }
                Flaw::ConflictMarker => (Kind::ConflictMarker, "delete this line only, and keep both sides"),
                Flaw::Lost => (
                    Kind::LostLabels,
                    "copy this file into labels/ under a new name, or delete it if they were dropped on purpose",
                ),
            };
            self.add(kind, problem, mend);
        }
        let Some(runs) = runs else { return };
        let owners = Owners::new(runs.values(), |id| runs.get(&id));
        book.refile(owners.shared_ids(), |entry| owners.of(entry));
        // An entry may have been repeated for another version of its run. It is in use if any copy is.
        let in_use = runs.values().flat_map(|run| book.entries_of(&run.summary));
        let in_use: HashSet<&str> = in_use.map(|entry| entry.id.as_str()).collect();
        let mut absent = Vec::new();
        for id in book.runs().collect::<BTreeSet<_>>() {
            let has_unused =
                has_answer(book.history(id).iter().filter(|entry| !in_use.contains(entry.id.as_str())));
            let Some(run) = runs.get(&id).map(|run| &*run.summary) else {
                absent.extend(has_unused.then_some(id));
                continue;
            };
            if has_unused {
                let message = format!(
                    "there are labels for the id {id} that were given on other steps than {} has, and are not used",
                    run.name
                );
                let mend =
                    "import the trace as their rater had it: a different run with this id, or a longer log";
                self.add(Kind::OtherRun, Problem::new(path, None, message), mend);
            }
            if let Some(scheme) = scheme {
                self.answers(path, &book, run, scheme, load);
            }
        }
        self.absent(path, "labels", &absent);
    }

    fn answers(&mut self, path: &Path, book: &LabelBook, run: &RunSummary, scheme: &Scheme, load: Load<'_>) {
        let (id, labels) = (run.id, book.labels(run, std::iter::empty(), scheme));
        let about = |field: &str, rater: &str, fault: &str| {
            Problem::new(path, None, format!("{field} by {rater} for run {id} ({}): {fault}", run.name))
        };
        let command = |field: &str, rater: &str| {
            format!("`stepsight label {id} {}=VALUE --as {}`", quoted(field), quoted(rater))
        };
        let is_open = |field: &String| labels::unsettled(&labels, scheme).any(|open| open.name == *field);
        for Label { rater, kind, tied, stale, .. } in &labels {
            let is_reported = |field: &&String| *kind != RaterKind::Human || is_open(field);
            let tied: Vec<&str> = tied.iter().filter(is_reported).map(String::as_str).collect();
            if let Some(first) = tied.first() {
                let fault =
                    "two writers under this name answered differently, and neither had seen the other";
                let or_settle =
                    if *kind == RaterKind::Human { ", or settle it with `stepsight adjudicate`" } else { "" };
                let mend = format!("answer anew with {}{or_settle}", command(first, rater));
                self.add(Kind::Conflict, about(&tied.join(", "), rater, fault), mend);
            }
            let stale: Vec<&str> = stale.keys().map(String::as_str).collect();
            if let Some(first) = stale.first() {
                let fault = format!("the run has gone on since, to {}", text::count(run.steps(), "step"));
                let mend = format!("read the rest, and answer anew with {}", command(first, rater));
                self.add(Kind::StaleLabel, about(&stale.join(", "), rater, &fault), mend);
            }
        }
        for LostSpan { rater, field, step, span } in lost_spans(&labels, || load(id)) {
            let fault = format!("step {step} no longer has the words {span}");
            let mend = format!("as {rater}, remove the span in the interface, and select the words anew");
            self.add(Kind::LostSpan, about(field, rater, &fault), mend);
        }
        let entries = book.entries_of(run);
        for all in entries.chunk_by(|one, next| (&one.rater, &one.field) == (&next.rater, &next.field)) {
            // Entries without `after` show a conflict only by their equal counters.
            if let [.., other, last] = all
                && (other.after.is_none() || last.after.is_none())
                && other.counter == last.counter
                && other.value != last.value
                && scheme.is_verdict(&last.field)
            {
                let fault = "two writers under this name answered differently, and chance chose between them";
                let mend = format!("answer anew with {}", command(&last.field, &last.rater));
                self.add(Kind::Conflict, about(&last.field, &last.rater, fault), mend);
            }
        }
        let winners: BTreeMap<_, _> =
            entries.iter().map(|entry| ((&*entry.rater, &*entry.field), *entry)).collect();
        for ((rater, name), entry) in &winners {
            let Some(mut answer) = entry.answer(run) else { continue };
            answer = scheme.field(name).and_then(|field| field.recoded(&answer, id)).unwrap_or(answer);
            let is_asked = scheme.fields.iter().chain(&Ruling::fields()).any(|field| field.name == *name);
            // Recording an answer also answers its parent, so a missing parent was renamed or added since.
            let new_parent = scheme
                .field(name)
                .and_then(|field| field.parent.as_deref())
                .filter(|parent| entry.kind == RaterKind::Human && !winners.contains_key(&(rater, parent)));
            let misfit = match (scheme.field(name), new_parent) {
                (None, _) => Some(format!("the scheme has no such field, so `{answer}` is not used")),
                _ if !is_asked && (entry.asked || entry.origin == "interface") => Some(format!(
                    "the scheme no longer asks for this field, so `{answer}` does not count for it"
                )),
                (_, Some(parent)) => {
                    Some(format!("it now depends on {parent}, which this rater never answered"))
                }
                (Some(field), None) => field.misfit(&answer),
            };
            if let Some(fault) = misfit {
                let mut mend = "allow the answer in the scheme again".to_owned();
                if is_asked {
                    mend += &format!(", or answer anew with {}", command(name, rater));
                }
                self.add(Kind::Misfit, about(name, rater, &fault), mend);
            }
            for step in answer.steps_mut().into_iter().filter(|step| step.stale) {
                let fault = format!("the run no longer has what was step {}", step.step);
                let mend = format!("choose the step anew with {}", command(name, rater));
                self.add(Kind::StaleStep, about(name, rater, &fault), mend);
            }
        }
    }

    fn secrets(&mut self, workspace: &Path, scheme: &Scheme, runs: &KnownRuns, load: Load<'_>) {
        let none = HashMap::new();
        let runs = runs.as_ref().unwrap_or(&none);
        let owners = Owners::new(runs.values(), |id| runs.get(&id));
        let labels = workspace.join(layout::LABELS);
        for problem in secrets::lines_with_secrets(&labels, scheme, |entry| owners.of(entry), load) {
            let mend = "write [secret] in its place and keep the rest of the line; if the file was committed \
                        or shared, also change the password or key";
            self.add(Kind::Secret, problem, mend);
        }
    }

    fn queues(&mut self, folder: &Path, runs: &KnownRuns) {
        let mut names = HashSet::new();
        for path in queue_paths(folder) {
            match read_queue(&path) {
                Ok(queue) if !names.insert(queue.name.to_lowercase()) => {
                    let message = format!("another file also holds a queue named `{}`", queue.name);
                    self.add(Kind::Queue, Problem::new(&path, None, message), "delete one of the two");
                }
                Ok(queue) => {
                    let is_absent = |run: &RunId| runs.as_ref().is_some_and(|runs| !runs.contains_key(run));
                    let absent: Vec<RunId> =
                        queue.runs.iter().map(|drawn| drawn.run).filter(is_absent).collect();
                    self.absent(&path, "places in this queue", &absent);
                }
                Err(problem) => {
                    let message = format!("this queue cannot be read: {}", problem.message);
                    let mend = "restore the file, or draw the queue again with its seed";
                    self.add(Kind::Queue, Problem { message, ..problem }, mend);
                }
            }
        }
    }

    fn absent(&mut self, path: &Path, what: &str, runs: &[RunId]) {
        let Some(first) = runs.first() else { return };
        let runs = text::count(runs.len(), "run");
        let message = format!("there are {what} for {runs} not in this workspace, such as {first}");
        let mend = "import or unpack the runs, unless they were removed on purpose";
        self.add(Kind::AbsentRun, Problem::new(path, None, message), mend);
    }
}

/// Whether any of these entries, which are in the book's order, is an answer that was not cleared.
fn has_answer<'a>(entries: impl Iterator<Item = &'a Entry>) -> bool {
    let entries: Vec<&Entry> = entries.collect();
    entries.chunk_by(|one, next| one.rater == next.rater).any(labels::has_answer)
}

/// Quotes a name as one word of a shell command.
fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_./".contains(letter));
    if is_plain { name.to_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}

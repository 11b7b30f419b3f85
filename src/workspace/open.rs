//! Keeps the study in memory in step with the disk, reading only what is new.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::queue_files::QueueFiles;
use super::run_lookup::RunLookup;
use super::{Folder, Runs};
use crate::config::layout;
use crate::labels::LabelBook;
use crate::model::{Label, Problem, RatedRun, RunId, RunIndex, Study, name_key};
use crate::search::{Hit, Query};
use crate::store::{LabelFiles, SeenFiles, StoreMoment, seen_key};

/// How many runs `open_in_part` reads: far more than a screen holds, in a few milliseconds.
const FIRST_RUNS: usize = 2000;

pub struct Workspace {
    pub(super) folder: Folder,
    pub(super) runs: Runs,
    pub(super) study: Study,
    pub(super) files: LabelFiles,
    pub(super) book: LabelBook,
    pub(super) seen: SeenFiles,
    pub(super) queue_files: QueueFiles,
    pub(super) damage: Vec<Problem>,
    pub(super) lookup: RunLookup,
    /// The study holds all that the store had at this moment.
    pub(super) moment: StoreMoment,
    pub(super) extent: Extent,
}

/// Which runs the study holds.
pub(super) enum Extent {
    /// It holds none, or only the first runs.
    Start,
    Part(Wanted),
    Whole,
}

/// What a job needs of the study.
#[derive(Clone)]
pub enum Wanted {
    /// The run that a user means by an id or a name.
    Run(String),
    /// Runs that were just imported, with those that have the same steps or file, or one of these verdict keys.
    Import { runs: Vec<RunId>, verdict_keys: Vec<String> },
}

impl Workspace {
    pub fn open(folder: Folder) -> Result<Self> {
        let mut workspace = Self::open_unread(folder)?;
        workspace.refresh().map(|_| workspace)
    }

    /// Reads every label, but in a large workspace only the first runs. `refresh` reads the rest.
    pub fn open_in_part(folder: Folder) -> Result<Self> {
        let mut workspace = Self::open_unread(folder)?;
        if !workspace.runs.store.has_runs(FIRST_RUNS)? {
            return workspace.refresh().map(|_| workspace);
        }
        let first = workspace.runs.store.first_runs(FIRST_RUNS)?;
        workspace.refresh_queues();
        workspace.read_with_labels(|Self { lookup, study, .. }| {
            let mut changed = Vec::new();
            first.into_iter().for_each(|stored| lookup.enter(stored, &mut study.runs, &mut changed));
            Ok(changed)
        })?;
        Ok(workspace)
    }

    /// Reads the label files while `read_runs` fills the study.
    fn read_with_labels(
        &mut self,
        read_runs: impl FnOnce(&mut Self) -> Result<Vec<RunIndex>>,
    ) -> Result<bool> {
        let mut files = LabelFiles::new(self.folder.path.join(layout::LABELS));
        let (mut book, mut damage, mut read) = (LabelBook::default(), Vec::new(), Ok(()));
        let changed = rayon::in_place_scope(|scope| {
            scope.spawn(|_| read = files.read_new(&mut damage, &mut |entry| book.add(entry)));
            read_runs(self)
        });
        // The next attempt must not find runs without their labels.
        let changed = read.and(changed).inspect_err(|_| self.forget())?;
        (self.files, self.book) = (files, book);
        self.damage.extend(damage);
        let has_news = self.refresh_labels_and(changed)?;
        self.resolve_queues();
        Ok(has_news)
    }

    /// Whether a run that the study lacks is not in the workspace, or else is of no concern to the job.
    pub fn is_read(&self) -> bool {
        !matches!(self.extent, Extent::Start)
    }

    /// Whether the study holds every run.
    pub fn is_whole(&self) -> bool {
        matches!(self.extent, Extent::Whole)
    }

    /// Empties the study, as if the workspace had just been opened unread.
    pub(super) fn forget(&mut self) {
        let path = &self.folder.path;
        self.files = LabelFiles::new(path.join(layout::LABELS));
        self.queue_files = QueueFiles::new(path.join(layout::QUEUES));
        (self.study.runs, self.study.raters, self.study.queues) = Default::default();
        (self.book, self.lookup, self.damage, self.moment) = Default::default();
        self.extent = Extent::Start;
    }

    /// Leaves the study empty until `refresh` is called, for work that may not need it.
    pub fn open_unread(folder: Folder) -> Result<Self> {
        let workspace = Self {
            runs: Runs::open(&folder)?,
            study: Study {
                scheme: Arc::clone(&folder.scheme),
                panels: folder.panels.clone(),
                // A mistake in the saved searches is reported by the commands that list them.
                searches: Arc::new(folder.searches().unwrap_or_default()),
                ..Study::default()
            },
            files: LabelFiles::new(folder.path.join(layout::LABELS)),
            seen: SeenFiles::new(folder.path.join(layout::SEEN)),
            queue_files: QueueFiles::new(folder.path.join(layout::QUEUES)),
            folder,
            damage: Vec::new(),
            book: LabelBook::default(),

            lookup: RunLookup::default(),
            moment: StoreMoment::default(),
            extent: Extent::Start,
        };
        workspace.runs.derive_outdated()?;
        Ok(workspace)
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn study(&self) -> &Study {
        &self.study
    }

    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    pub fn runs_mut(&mut self) -> &mut Runs {
        &mut self.runs
    }

    /// Every label entry that has been read, whether or not its run is here.
    pub fn book(&self) -> &LabelBook {
        &self.book
    }

    /// For packs, which carry the exact text of entries.
    pub fn label_files(&self) -> &LabelFiles {
        &self.files
    }

    /// Label lines and queue files that could not be read.
    pub fn damage(&self) -> &[Problem] {
        &self.damage
    }

    pub fn search(&mut self, query: &Query, among: &[RunIndex]) -> Result<Vec<Hit>> {
        self.runs.search(query, &self.study, among, &|| true)
    }

    /// Finds a rater by name, or adds the panel that a formula such as `any(a,b)` describes.
    pub fn admit_rater(&mut self, typed: &str) -> Result<String> {
        self.study.admit_rater(typed)
    }

    /// Reverts people's answers to earlier ones. The result is for measuring, and must not be written to.
    pub fn reverted(mut self, revert: impl FnOnce(&Study) -> Study) -> Self {
        self.study = revert(&self.study);
        self
    }

    pub fn run(&self, id: RunId) -> Option<&RatedRun> {
        Some(&self.study.runs[self.index_of(id)?])
    }

    pub fn label(&self, run: RunId, rater: &str) -> Option<&Label> {
        self.run(run)?.label(rater)
    }

    /// Loads the run that a user means by an id or a name.
    pub fn load(&self, typed: &str) -> Result<crate::model::Run> {
        self.runs.load(self.study.runs[self.study.find_run(typed)?].summary.id)
    }

    pub fn index_of(&self, run: RunId) -> Option<RunIndex> {
        self.lookup.index_of(run, &self.study.runs)
    }

    /// How many runs have this verdict key. A verdict attaches only if exactly one has.
    pub fn runs_with_key(&self, key: &str) -> usize {
        self.lookup.runs_with_key(key)
    }

    /// Reads what any process has written since the last call. Returns whether there was anything.
    pub fn refresh(&mut self) -> Result<bool> {
        if let Extent::Part(_) = self.extent {
            self.forget();
        }
        let is_unread = self.study.runs.is_empty() && !self.is_read();
        let has_read = is_unread && self.read_with_labels(Self::read_store)?;
        let changed = self.read_store()?;
        self.extent = Extent::Whole;
        if !changed.is_empty() {
            self.resolve_queues();
        }
        Ok(has_read
            | self.refresh_labels_and(changed)?
            | self.refresh_queues()
            | self.refresh_searches()
            | self.refresh_categories()?)
    }

    /// The first of these runs that was removed while the workspace was open.
    pub(super) fn removed_among(&self, mut runs: impl Iterator<Item = RunId>) -> Result<Option<RunId>> {
        let lately: HashSet<RunId> =
            self.runs.store.removals_without_waiting(self.moment.revision)?.into_iter().collect();
        let is_gone = |index: RunIndex| self.study.runs[index].sources.is_empty();
        Ok(runs.find(|run| lately.contains(run) || self.index_of(*run).is_some_and(is_gone)))
    }

    pub(super) fn resolve_queues(&mut self) {
        self.study.queues = self.lookup.resolve(&self.queue_files.queues, &self.study.runs);
    }

    pub(super) fn refresh_queues(&mut self) -> bool {
        let has_changed = self.queue_files.refresh(&mut self.damage);
        if has_changed {
            self.resolve_queues();
        }
        has_changed
    }

    /// Takes in categories that were added or renamed, here or by a colleague.
    pub(super) fn refresh_categories(&mut self) -> Result<bool> {
        if !self.folder.refresh_categories()? {
            return Ok(false);
        }
        self.study.scheme = Arc::clone(&self.folder.scheme);
        let labelled = self.study.runs.iter_enumerated().filter(|(_, run)| !run.labels.is_empty());
        self.recompute_labels(labelled.map(|(index, _)| index).collect());
        Ok(true)
    }

    fn refresh_searches(&mut self) -> bool {
        let changed = self.folder.searches().ok().filter(|searches| *searches != *self.study.searches);
        changed.map(|searches| self.study.searches = searches.into()).is_some()
    }

    /// Labelling must not wait for an import, so this leaves the run store alone.
    pub(super) fn refresh_labels(&mut self) -> Result<bool> {
        self.refresh_labels_and(Vec::new())
    }

    pub(super) fn refresh_labels_and(&mut self, mut changed: Vec<RunIndex>) -> Result<bool> {
        // A run whose verdicts were shown to someone may have a label that was not blind after all.
        let is_blind = |run: &RunId| self.book.history(*run).iter().any(|entry| entry.blind);
        let shown = self.seen.take_news().into_iter().filter(is_blind);
        changed.extend(shown.filter_map(|run| self.lookup.index_of(run, &self.study.runs)));
        let mut has_news = !changed.is_empty();
        let read = self.files.read_new(&mut self.damage, &mut |entry| {
            has_news = true;
            changed.extend(self.lookup.index_of(entry.run, &self.study.runs));
            self.book.add(entry);
        });
        // What was read before an error is in the book, so the study must follow.
        let is_changed = has_news && self.recompute_labels(changed);
        read.map(|()| is_changed)
    }

    /// Recomputes the labels of these runs. Returns whether there were any such runs.
    pub(super) fn recompute_labels(&mut self, mut changed: Vec<RunIndex>) -> bool {
        self.lookup.refile(&mut self.book, &self.study.runs, &mut changed);
        changed.sort_unstable();
        changed.dedup();
        self.correct_blindness(&changed);
        let Self { study, book, lookup, .. } = self;
        let Study { runs, scheme, .. } = study;
        let recompute_labels = |(index, run): (RunIndex, &mut Arc<RatedRun>)| {
            let mut from_dataset = lookup.labels_of(index, &run.summary).peekable();
            if from_dataset.peek().is_some()
                || !book.history(run.summary.id).is_empty()
                || !run.labels.is_empty()
            {
                let labels = book.labels(&run.summary.unpack(), from_dataset, scheme);
                Arc::make_mut(run).set_labels(labels, scheme);
            }
        };
        let mut wanted = changed.iter().peekable();
        let picked = runs.iter_mut_enumerated().filter(|(index, _)| wanted.next_if_eq(&index).is_some());
        picked.take(changed.len()).collect::<Vec<_>>().into_par_iter().for_each(recompute_labels);
        if !changed.is_empty() {
            study.count_raters();
            study.update_panels(&changed);
        }
        !changed.is_empty()
    }

    /// Clears `blind` on entries whose rater had seen the verdicts. A pack, a table or a copy may not know.
    fn correct_blindness(&mut self, indexes: &[RunIndex]) {
        let seen = self.seen.known();
        for index in indexes.iter().filter(|_| !seen.is_empty()) {
            let run = self.study.runs[*index].summary.id;
            self.book.unblind(run, |entry| {
                let shown =
                    seen.get(&name_key(&entry.rater)).and_then(|runs| runs.get(&seen_key(run, entry.round)));
                shown.is_some_and(|shown| !shown.time.is_empty() && shown.time < entry.time)
            });
        }
    }

    fn read_store(&mut self) -> Result<Vec<RunIndex>> {
        let (latest, mut changed) = (self.runs.store.moment()?, Vec::new());
        if latest == self.moment {
            return Ok(changed);
        }
        if !self.runs.store.follows(self.moment)? {
            self.lookup.remove_all(&mut self.study.runs, &mut changed);
            self.moment = StoreMoment::default();
        }
        if self.moment.revision == 0 {
            let total = self.runs.total()?.saturating_sub(self.study.runs.len());
            self.study.runs.reserve_exact(total);
            self.lookup.reserve(total, &self.study.runs);
        }
        let (Runs { store, listing, .. }, runs) = (&self.runs, &mut self.study.runs);
        let enter = &mut |stored| self.lookup.enter(stored, runs, &mut changed);
        let read = if self.moment.revision == 0 {
            store.all_runs(listing, enter)
        } else {
            store.runs_since(self.moment.revision, enter)
        };
        // The runs that were read before an error must not stay without their labels.
        read.inspect_err(|_| _ = self.recompute_labels(std::mem::take(&mut changed)))?;
        for (id, _) in self.runs.store.removals_since(self.moment.revision)? {
            self.lookup.remove(id, &mut self.study.runs, &mut changed);
        }
        for verdict in self.runs.store.verdicts_since(self.moment.revision)? {
            self.lookup.enter_verdict(verdict, &mut changed);
        }
        self.moment = latest;
        Ok(changed)
    }
}

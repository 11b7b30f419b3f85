//! Keeps the study in memory in step with the disk, reading only what is new.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::register::Register;
use super::{Folder, Runs};
use crate::config::layout;
use crate::labels::{self, LabelBook};
use crate::model::{Problem, Queue, RatedRun, RunId, Study};
use crate::store::{LabelFiles, SeenFiles};

/// Far more than a screen holds, and read in a few milliseconds.
const FIRST_RUNS: usize = 2000;

pub struct Workspace {
    pub folder: Folder,
    pub runs: Runs,
    pub study: Study,
    /// Label lines and queue files that could not be read.
    pub damage: Vec<Problem>,
    pub(super) files: LabelFiles,
    pub(super) book: LabelBook,
    pub(super) seen: SeenFiles,
    pub(super) queue_stamps: Vec<super::queues::Stamp>,
    pub(super) queues_as_written: Vec<Arc<Queue>>,
    register: Register,
    revision: u64,
    /// The study has been read at least once.
    pub(super) is_read: bool,
}

impl Workspace {
    pub fn open(folder: Folder) -> Result<Self> {
        Self::open_unread(folder)?.read_whole()
    }

    /// With every label, but in a large workspace only the first runs until `refresh` is called.
    pub fn open_in_part(folder: Folder) -> Result<Self> {
        let mut workspace = Self::open_unread(folder)?;
        if !workspace.runs.store.has_runs(FIRST_RUNS)? {
            return workspace.read_whole();
        }
        let first = workspace.runs.store.first_runs(FIRST_RUNS)?;
        workspace.refresh_queues();
        workspace.read_with_labels(|Self { register, study, .. }| {
            let mut changed = Vec::new();
            first.into_iter().for_each(|stored| register.enter(stored, &mut study.runs, &mut changed));
            Ok(changed)
        })
    }

    /// Reads the label files while `read_runs` fills the study.
    fn read_with_labels(mut self, read_runs: impl FnOnce(&mut Self) -> Result<Vec<usize>>) -> Result<Self> {
        let mut files = LabelFiles::new(self.folder.path.join(layout::LABELS));
        let (mut book, mut damage, mut read) = (LabelBook::default(), Vec::new(), Ok(()));
        let changed = rayon::in_place_scope(|scope| {
            scope.spawn(|_| read = files.read_new(&mut damage, &mut |entry| book.add(entry)));
            read_runs(&mut self)
        });
        read?;
        (self.files, self.book) = (files, book);
        self.damage.extend(damage);
        self.refresh_labels_and(changed?)?;
        self.resolve_queues();
        Ok(self)
    }

    fn read_whole(self) -> Result<Self> {
        let mut workspace = self.read_with_labels(Self::read_store)?;
        workspace.refresh()?;
        Ok(workspace)
    }

    /// Whether the study has held every run.
    pub fn is_read(&self) -> bool {
        self.is_read
    }

    /// With an empty study until `refresh` is called, for work that may not need one.
    pub fn open_unread(folder: Folder) -> Result<Self> {
        let workspace = Self {
            runs: Runs::open(&folder)?,
            study: Study {
                scheme: Arc::clone(&folder.scheme),
                panels: folder.panels.clone(),
                // A mistake in them is told where they are listed.
                searches: Arc::new(folder.searches().unwrap_or_default()),
                ..Study::default()
            },
            files: LabelFiles::new(folder.path.join(layout::LABELS)),
            seen: SeenFiles::new(folder.path.join(layout::SEEN)),
            folder,
            damage: Vec::new(),
            book: LabelBook::default(),
            queue_stamps: Vec::new(),
            queues_as_written: Vec::new(),
            register: Register::default(),
            revision: 0,
            is_read: false,
        };
        workspace.runs.derive_outdated()?;
        Ok(workspace)
    }

    /// The run that a user means by an id or a name.
    pub fn load(&self, typed: &str) -> Result<crate::model::Run> {
        self.runs.load(self.study.runs[self.study.find_run(typed)?].summary.id)
    }

    pub fn place(&self, run: RunId) -> Option<usize> {
        self.register.places.get(&run).copied()
    }

    /// How many runs a verdict's key fits. It attaches only where that is one.
    pub(super) fn runs_with_key(&self, key: &str) -> usize {
        self.register.runs_with_key(key)
    }

    /// Takes in what any process has written since the last call. Says whether there was anything.
    pub fn refresh(&mut self) -> Result<bool> {
        let changed = self.read_store()?;
        self.is_read = true;
        if !changed.is_empty() {
            self.resolve_queues();
        }
        Ok(self.refresh_labels_and(changed)? | self.refresh_queues() | self.refresh_searches())
    }

    /// One of these runs that was removed while the workspace was open.
    pub(super) fn removed_among(&self, mut runs: impl Iterator<Item = RunId>) -> Result<Option<RunId>> {
        let lately: HashSet<RunId> =
            self.runs.store.removals_without_waiting(self.revision)?.into_iter().collect();
        let is_gone = |place: usize| self.study.runs[place].sources.is_empty();
        Ok(runs.find(|run| lately.contains(run) || self.place(*run).is_some_and(is_gone)))
    }

    pub(super) fn resolve_queues(&mut self) {
        self.study.queues = self.register.resolve(&self.queues_as_written, &self.study.runs);
    }

    /// Labelling must not wait for an import, so this leaves the run store alone.
    pub(super) fn refresh_labels(&mut self) -> Result<bool> {
        self.refresh_labels_and(Vec::new())
    }

    fn refresh_labels_and(&mut self, mut changed: Vec<usize>) -> Result<bool> {
        // A run whose verdicts were shown to someone may have a label that was not blind after all.
        let is_blind = |run: &RunId| self.book.history(*run).iter().any(|entry| entry.blind);
        let shown = self.seen.take_news().into_iter().filter(is_blind);
        changed.extend(shown.filter_map(|run| self.register.places.get(&run)));
        let mut has_news = !changed.is_empty();
        let read = self.files.read_new(&mut self.damage, &mut |entry| {
            has_news = true;
            changed.extend(self.register.places.get(&entry.run));
            self.book.add(entry);
        });
        // What was read before an error is in the book, so the study must follow.
        let is_changed = has_news && self.rate(changed);
        read.map(|()| is_changed)
    }

    /// Works out the labels of these runs anew.
    fn rate(&mut self, mut changed: Vec<usize>) -> bool {
        self.register.refile(&mut self.book, &self.study.runs, &mut changed);
        changed.sort_unstable();
        changed.dedup();
        self.correct_blindness(&changed);
        let Self { study, book, register, .. } = self;
        let Study { runs, scheme, .. } = study;
        let rate = |(place, run): (usize, &mut Arc<RatedRun>)| {
            let from_dataset = register.labels_of(place, &run.summary);
            let labels = book.labels(&run.summary, from_dataset, scheme);
            if !(labels.is_empty() && run.labels.is_empty()) {
                let run = Arc::make_mut(run);
                (run.consensus, run.labels) = (labels::consensus(&labels, scheme), labels);
                run.panels = Box::default();
            }
        };
        let mut wanted = changed.iter().peekable();
        let picked = runs.iter_mut().enumerate().filter(|(place, _)| wanted.next_if_eq(&place).is_some());
        picked.take(changed.len()).collect::<Vec<_>>().into_par_iter().for_each(rate);
        if !changed.is_empty() {
            study.count_raters();
            study.update_panels(&changed);
        }
        !changed.is_empty()
    }

    fn read_store(&mut self) -> Result<Vec<usize>> {
        let latest = self.runs.store.revision()?;
        if latest == self.revision {
            return Ok(Vec::new());
        }
        if self.revision == 0 {
            let total = self.runs.total()?.saturating_sub(self.study.runs.len());
            self.study.runs.reserve_exact(total);
            self.register.places.reserve(total);
        }
        let mut changed = Vec::new();
        let read = self.runs.store.runs_since(self.revision, &mut |stored| {
            self.register.enter(stored, &mut self.study.runs, &mut changed);
        });
        // The runs that were read before an error must not stay without their labels.
        read.inspect_err(|_| _ = self.rate(std::mem::take(&mut changed)))?;
        for (id, _) in self.runs.store.removals_since(self.revision)? {
            self.register.remove(id, &mut self.study.runs, &mut changed);
        }
        for verdict in self.runs.store.verdicts_since(self.revision)? {
            self.register.enter_verdict(verdict, &mut changed);
        }
        self.revision = latest;
        Ok(changed)
    }
}

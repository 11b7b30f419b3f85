//! Keeps the study in memory in step with the disk, reading only what is new.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Folder, Runs};
use crate::labels::{self, LabelBook};
use crate::model::{DatasetLabel, Problem, RatedRun, RunId, Study};
use crate::store::{LabelFiles, StoredRun};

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
    pub(super) queue_stamps: Vec<super::queues::Stamp>,
    places: FxHashMap<RunId, usize>,
    /// The labels in each run's own record, by place.
    own_labels: FxHashMap<usize, Vec<DatasetLabel>>,
    /// Verdicts from files of their own, by the key that they name and their rater.
    verdicts: HashMap<String, BTreeMap<String, DatasetLabel>>,
    places_by_key: HashMap<String, BTreeSet<usize>>,
    revision: u64,
    /// The study has been read at least once.
    pub(super) is_read: bool,
}

impl Workspace {
    pub fn open(folder: Folder) -> Result<Self> {
        Self::open_unread(folder)?.read_with_labels(Self::read_store)?.refreshed()
    }

    /// With every label, but in a large workspace only the first runs until `refresh` is called.
    pub fn open_in_part(folder: Folder) -> Result<Self> {
        let mut workspace = Self::open_unread(folder)?;
        let first = workspace.runs.store.first_runs(FIRST_RUNS)?;
        if first.len() < FIRST_RUNS {
            return workspace.read_with_labels(Self::read_store)?.refreshed();
        }
        workspace.refresh_queues();
        workspace.read_with_labels(|workspace| Ok(workspace.take_runs(first)))
    }

    /// Reads the label files while `read_runs` fills the study.
    fn read_with_labels(mut self, read_runs: impl FnOnce(&mut Self) -> Result<Vec<usize>>) -> Result<Self> {
        let mut files = LabelFiles::new(self.folder.path.join("labels"));
        let (mut book, mut damage, mut read) = (LabelBook::default(), Vec::new(), Ok(()));
        let changed = rayon::in_place_scope(|scope| {
            scope.spawn(|_| read = files.read_new(&mut damage, &mut |entry| book.add(entry)));
            read_runs(&mut self)
        });
        read?;
        (self.files, self.book) = (files, book);
        self.damage.extend(damage);
        self.refresh_labels_and(changed?)?;
        Ok(self)
    }

    fn refreshed(mut self) -> Result<Self> {
        self.refresh()?;
        Ok(self)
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
            files: LabelFiles::new(folder.path.join("labels")),
            folder,
            damage: Vec::new(),
            book: LabelBook::default(),
            queue_stamps: Vec::new(),
            places: FxHashMap::default(),
            own_labels: FxHashMap::default(),
            verdicts: HashMap::new(),
            places_by_key: HashMap::new(),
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
        self.places.get(&run).copied()
    }

    /// How many runs a verdict's key fits. It attaches only where that is one.
    pub(super) fn runs_with_key(&self, key: &str) -> usize {
        self.places_by_key.get(key).map_or(0, BTreeSet::len)
    }

    /// Takes in what any process has written since the last call. Says whether there was anything.
    pub fn refresh(&mut self) -> Result<bool> {
        let changed = self.read_store()?;
        self.is_read = true;
        Ok(self.refresh_labels_and(changed)? | self.refresh_queues() | self.refresh_searches())
    }

    /// Labelling must not wait for an import, so this leaves the run store alone.
    pub(super) fn refresh_labels(&mut self) -> Result<bool> {
        self.refresh_labels_and(Vec::new())
    }

    fn refresh_labels_and(&mut self, mut changed: Vec<usize>) -> Result<bool> {
        let read = self.files.read_new(&mut self.damage, &mut |entry| {
            changed.extend(self.places.get(&entry.run));
            self.book.add(entry);
        });
        // What was read before an error is in the book, so the study must follow.
        let is_changed = self.rate(changed);
        read.map(|()| is_changed)
    }

    /// Works out the labels of these runs anew.
    fn rate(&mut self, mut changed: Vec<usize>) -> bool {
        changed.sort_unstable();
        changed.dedup();
        let Self { study, book, own_labels, verdicts, places_by_key, .. } = self;
        let Study { runs, scheme, .. } = study;
        let rate = |(place, run): (usize, &mut Arc<RatedRun>)| {
            let run = Arc::make_mut(run);
            let key = run
                .summary
                .verdict_key
                .as_ref()
                .filter(|key| places_by_key.get(*key).is_some_and(|places| places.len() == 1));
            let loose = key.and_then(|key| verdicts.get(key)).into_iter().flat_map(BTreeMap::values);
            run.labels = book.labels(
                run.summary.id,
                &run.summary.outline,
                loose.chain(own_labels.get(&place).into_iter().flatten()),
                scheme,
            );
            run.consensus = labels::consensus(&run.labels, scheme);
            run.panels.clear();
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

    /// Says which places have changed.
    fn take_runs(&mut self, stored_runs: Vec<StoredRun>) -> Vec<usize> {
        let mut changed = Vec::with_capacity(stored_runs.len());
        self.places.reserve(stored_runs.len());
        self.study.runs.reserve(stored_runs.len());
        for StoredRun { summary, labels, sources, revision } in stored_runs {
            let next = self.study.runs.len();
            let place = *self.places.entry(summary.id).or_insert(next);
            if let Some(key) = &summary.verdict_key {
                let places = self.places_by_key.entry(key.clone()).or_default();
                places.insert(place);
                changed.extend(places.iter().take(2));
            }
            let run = Arc::new(RatedRun {
                summary,
                sources,
                revision,
                labels: Vec::new(),
                consensus: None,
                panels: Vec::new(),
            });
            if place == next {
                self.study.runs.push(run);
            } else {
                self.study.runs[place] = run;
                self.own_labels.remove(&place);
            }
            self.own_labels.extend((!labels.is_empty()).then_some((place, labels)));
            changed.push(place);
        }
        changed
    }

    fn read_store(&mut self) -> Result<Vec<usize>> {
        let latest = self.runs.store.revision()?;
        if latest == self.revision {
            return Ok(Vec::new());
        }
        let mut changed = self.take_runs(self.runs.store.runs_since(self.revision)?);
        // A removed run keeps its place while the workspace is open, but comes from nowhere.
        for (id, _) in self.runs.store.removals_since(self.revision)? {
            let Some(place) = self.place(id) else { continue };
            let run = Arc::make_mut(&mut self.study.runs[place]);
            run.sources = Arc::default();
            let key = run.summary.verdict_key.as_ref();
            if let Some(places) = key.and_then(|key| self.places_by_key.get_mut(key)) {
                places.remove(&place);
                changed.extend(places.first());
            }
            changed.push(place);
        }
        for verdict in self.runs.store.verdicts_since(self.revision)? {
            changed.extend(self.places_by_key.get(&verdict.key).into_iter().flatten());
            self.verdicts.entry(verdict.key).or_default().insert(verdict.label.rater.clone(), verdict.label);
        }
        self.revision = latest;
        Ok(changed)
    }
}

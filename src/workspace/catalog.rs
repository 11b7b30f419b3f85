//! Keeps the study in memory in step with the disk, reading only what is new.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Folder, Runs};
use crate::labels::{self, LabelBook};
use crate::model::{DatasetLabel, Problem, RatedRun, RunId, Study};
use crate::store::LabelFiles;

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
    own_labels: Vec<Vec<DatasetLabel>>,
    /// Verdicts from files of their own, by the key that they name and their rater.
    verdicts: HashMap<String, BTreeMap<String, DatasetLabel>>,
    places_by_key: HashMap<String, BTreeSet<usize>>,
    revision: u64,
    /// The study has been read at least once.
    pub(super) is_read: bool,
}

impl Workspace {
    pub fn open(folder: Folder) -> Result<Self> {
        let mut workspace = Self::open_unread(folder)?;
        let mut files = LabelFiles::new(workspace.folder.path.join("labels"));
        let (mut book, mut damage) = (LabelBook::default(), Vec::new());
        let (changed, read) = rayon::join(
            || workspace.read_store(),
            || {
                files
                    .read_new(&mut damage)
                    .map(|entries| entries.into_iter().for_each(|entry| book.add(entry)))
            },
        );
        read?;
        (workspace.files, workspace.book, workspace.damage) = (files, book, damage);
        workspace.refresh_labels_and(changed?)?;
        workspace.refresh()?;
        Ok(workspace)
    }

    /// With an empty study until `refresh` is called, for work that may not need one.
    pub fn open_unread(folder: Folder) -> Result<Self> {
        let workspace = Self {
            runs: Runs::open(&folder)?,
            study: Study {
                scheme: Arc::clone(&folder.scheme),
                panels: folder.panels.clone(),
                ..Study::default()
            },
            files: LabelFiles::new(folder.path.join("labels")),
            folder,
            damage: Vec::new(),
            book: LabelBook::default(),
            queue_stamps: Vec::new(),
            places: FxHashMap::default(),
            own_labels: Vec::new(),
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
        self.is_read = true;
        let changed = self.read_store()?;
        Ok(self.refresh_labels_and(changed)? | self.refresh_queues())
    }

    /// Labelling must not wait for an import, so this leaves the run store alone.
    pub(super) fn refresh_labels(&mut self) -> Result<bool> {
        self.refresh_labels_and(Vec::new())
    }

    fn refresh_labels_and(&mut self, mut changed: Vec<usize>) -> Result<bool> {
        for entry in self.files.read_new(&mut self.damage)? {
            changed.extend(self.place(entry.run));
            self.book.add(entry);
        }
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
            run.labels =
                book.labels(run.summary.id, &run.summary.outline, loose.chain(&own_labels[place]), scheme);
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
        Ok(!changed.is_empty())
    }

    fn read_store(&mut self) -> Result<Vec<usize>> {
        let mut changed = Vec::new();
        let latest = self.runs.store.revision()?;
        if latest == self.revision {
            return Ok(changed);
        }
        for stored in self.runs.store.runs_since(self.revision)? {
            let next = self.study.runs.len();
            let place = *self.places.entry(stored.summary.id).or_insert(next);
            if let Some(key) = &stored.summary.verdict_key {
                let places = self.places_by_key.entry(key.clone()).or_default();
                places.insert(place);
                changed.extend(places.iter().take(2));
            }
            let (summary, sources, revision) = (Arc::new(stored.summary), stored.sources, stored.revision);
            let run = Arc::new(RatedRun { summary, sources, revision, ..RatedRun::default() });
            if place == next {
                self.study.runs.push(run);
                self.own_labels.push(stored.labels);
            } else {
                (self.study.runs[place], self.own_labels[place]) = (run, stored.labels);
            }
            changed.push(place);
        }
        // A removed run keeps its place while the workspace is open, but comes from nowhere.
        for (id, _) in self.runs.store.removals_since(self.revision)? {
            let Some(place) = self.place(id) else { continue };
            let run = Arc::make_mut(&mut self.study.runs[place]);
            run.sources.clear();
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

//! Finds each stored run's index in the study, and the labels that its dataset gives it.
//!
//! Methods add to `changed` the runs whose labels must be recomputed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use crate::labels::{LabelBook, Owners};
use crate::model::{
    DatasetLabel, Drawn, ListedSummary, LooseVerdict, Queue, RatedRun, RunId, RunIndex, RunList,
};
use crate::store::StoredRun;

#[derive(Default)]
pub struct RunLookup {
    /// An id is a hash already, and each run knows its own, so the table holds no keys.
    indexes: HashTable<RunIndex>,
    /// The runs that have had a `family`, that is, whose id is not the one that their source gives.
    members: BTreeSet<RunIndex>,
    /// The labels in each run's own record.
    own_labels: FxHashMap<RunIndex, Vec<DatasetLabel>>,
    /// Verdicts from files of their own, by the key that they name and their rater.
    verdicts: HashMap<Box<str>, BTreeMap<String, DatasetLabel>>,
    indexes_by_key: HashMap<Box<str>, BTreeSet<RunIndex>>,
}

impl RunLookup {
    pub fn index_of(&self, id: RunId, runs: &RunList) -> Option<RunIndex> {
        self.indexes.find(id.0.0, |index| runs[*index].summary.id == id).copied()
    }

    pub fn reserve(&mut self, more: usize, runs: &RunList) {
        self.indexes.reserve(more, |index| runs[*index].summary.id.0.0);
    }

    pub fn enter(&mut self, stored: StoredRun, runs: &mut RunList, changed: &mut Vec<RunIndex>) {
        let StoredRun { summary, labels, sources, revision } = stored;
        let id_at = |index: &RunIndex| runs[*index].summary.id;
        let known =
            self.indexes.entry(summary.id.0.0, |index| id_at(index) == summary.id, |index| id_at(index).0.0);
        let index = *known.or_insert(runs.next_key()).get();
        if let Some(key) = summary.verdict_key() {
            let indexes = self.indexes_by_key.entry(key.into()).or_default();
            indexes.insert(index);
            changed.extend(indexes.iter().take(2));
        }
        if summary.family().is_some() {
            self.members.insert(index);
        }
        let run = Arc::new(RatedRun::new(summary, sources, revision));
        if let Some(known) = runs.get_mut(index) {
            *known = run;
            self.own_labels.remove(&index);
        } else {
            runs.push(run);
        }
        self.own_labels.extend((!labels.is_empty()).then_some((index, labels)));
        changed.push(index);
    }

    /// A removed run keeps its index while the workspace is open, but loses its sources.
    pub fn remove(&mut self, id: RunId, runs: &mut RunList, changed: &mut Vec<RunIndex>) {
        let Some(index) = self.index_of(id, runs) else { return };
        let run = Arc::make_mut(&mut runs[index]);
        run.sources = Arc::default();
        let key = run.summary.verdict_key();
        if let Some(indexes) = key.and_then(|key| self.indexes_by_key.get_mut(key)) {
            indexes.remove(&index);
            changed.extend(indexes.first());
        }
        changed.push(index);
    }

    /// For a store that has been replaced. The runs that it still has get their indexes back as they are entered.
    pub fn remove_all(&mut self, runs: &mut RunList, changed: &mut Vec<RunIndex>) {
        runs.keys().for_each(|index| self.remove(runs[index].summary.id, runs, changed));
        self.verdicts.clear();
    }

    pub fn enter_verdict(&mut self, verdict: LooseVerdict, changed: &mut Vec<RunIndex>) {
        changed.extend(self.indexes_by_key.get(&*verdict.key).into_iter().flatten());
        let by_rater = self.verdicts.entry(verdict.key.into()).or_default();
        by_rater.insert(verdict.label.rater.clone(), verdict.label);
    }

    /// Files each entry under the run that its rater saw.
    pub fn refile(&self, book: &mut LabelBook, runs: &RunList, changed: &mut Vec<RunIndex>) {
        let owners = self.owners(runs);
        let moved = book.refile(owners.shared_ids(), |entry| owners.of(entry));
        changed.extend(moved.iter().filter_map(|run| self.index_of(*run, runs)));
    }

    fn owners<'a>(&'a self, runs: &'a RunList) -> Owners<'a, impl Fn(RunId) -> Option<&'a RatedRun>> {
        let present = move |index: &RunIndex| Some(&*runs[*index]).filter(|run| !run.sources.is_empty());
        Owners::new(self.members.iter().filter_map(present), move |id| present(&self.index_of(id, runs)?))
    }

    /// The queues, with each drawn run under the id that it has here.
    pub fn resolve(&self, queues: &[Arc<Queue>], runs: &RunList) -> Vec<Arc<Queue>> {
        if queues.is_empty() {
            return Vec::new();
        }
        let owners = self.owners(runs);
        let other_id = |drawn: &Drawn| {
            let signs = drawn.signs?;
            let (saw, found) = (signs.saw?, owners.find(drawn.run, signs));
            let run = &runs[self.index_of(found, runs)?].summary;
            // A different run has the id, so the drawn one is absent.
            let here = if run.fits_with(saw, signs.results) { found } else { found.and("absent") };
            (here != drawn.run).then_some((drawn.run, here))
        };
        let resolve = |queue: &Arc<Queue>| {
            let ids: HashMap<RunId, RunId> = queue.runs.iter().filter_map(other_id).collect();
            if ids.is_empty() { Arc::clone(queue) } else { Arc::new(queue.renamed(&ids)) }
        };
        queues.iter().map(resolve).collect()
    }

    pub fn runs_with_key(&self, key: &str) -> usize {
        self.indexes_by_key.get(key).map_or(0, BTreeSet::len)
    }

    /// A run's dataset labels. Those from its own record come last, so they override loose verdicts.
    pub fn labels_of(
        &self,
        index: RunIndex,
        run: &ListedSummary,
    ) -> impl Iterator<Item = &DatasetLabel> + use<'_> {
        let key = run.verdict_key().filter(|key| self.runs_with_key(key) == 1);
        let loose = key.and_then(|key| self.verdicts.get(key)).into_iter().flat_map(BTreeMap::values);
        loose.chain(self.own_labels.get(&index).into_iter().flatten())
    }
}

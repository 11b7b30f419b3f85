//! Where each stored run lies in the study, and which labels its dataset gives it.
//!
//! Each method adds to `changed` the places whose labels must be worked out anew.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::labels::{LabelBook, Owners};
use crate::model::{DatasetLabel, Drawn, LooseVerdict, Queue, RatedRun, RunId, RunSummary};
use crate::store::StoredRun;

#[derive(Default)]
pub struct RunLookup {
    pub places: FxHashMap<RunId, usize>,
    /// The places of the runs that have had a family.
    members: BTreeSet<usize>,
    /// The labels in each run's own record, by place.
    own_labels: FxHashMap<usize, Vec<DatasetLabel>>,
    /// Verdicts from files of their own, by the key that they name and their rater.
    verdicts: HashMap<Box<str>, BTreeMap<String, DatasetLabel>>,
    places_by_key: HashMap<Box<str>, BTreeSet<usize>>,
}

impl RunLookup {
    pub fn enter(&mut self, stored: StoredRun, runs: &mut Vec<Arc<RatedRun>>, changed: &mut Vec<usize>) {
        let StoredRun { summary, labels, sources, revision } = stored;
        let place = *self.places.entry(summary.id).or_insert(runs.len());
        if let Some(key) = &summary.verdict_key {
            let places = self.places_by_key.entry(key.clone()).or_default();
            places.insert(place);
            changed.extend(places.iter().take(2));
        }
        if summary.family.is_some() {
            self.members.insert(place);
        }
        let run = Arc::new(RatedRun { summary, sources, revision, ..RatedRun::default() });
        if let Some(known) = runs.get_mut(place) {
            *known = run;
            self.own_labels.remove(&place);
        } else {
            runs.push(run);
        }
        self.own_labels.extend((!labels.is_empty()).then_some((place, labels)));
        changed.push(place);
    }

    /// A removed run keeps its place while the workspace is open, but comes from nowhere.
    pub fn remove(&mut self, id: RunId, runs: &mut [Arc<RatedRun>], changed: &mut Vec<usize>) {
        let Some(place) = self.places.get(&id).copied() else { return };
        let run = Arc::make_mut(&mut runs[place]);
        run.sources = Arc::default();
        if let Some(places) = run.summary.verdict_key.as_ref().and_then(|key| self.places_by_key.get_mut(key))
        {
            places.remove(&place);
            changed.extend(places.first());
        }
        changed.push(place);
    }

    pub fn enter_verdict(&mut self, verdict: LooseVerdict, changed: &mut Vec<usize>) {
        changed.extend(self.places_by_key.get(&*verdict.key).into_iter().flatten());
        self.verdicts
            .entry(verdict.key.into())
            .or_default()
            .insert(verdict.label.rater.clone(), verdict.label);
    }

    /// Files each entry under the run that its rater saw.
    pub fn refile(&self, book: &mut LabelBook, runs: &[Arc<RatedRun>], changed: &mut Vec<usize>) {
        let owners = self.owners(runs);
        let moved = book.refile(owners.shared_ids(), |entry| owners.of(entry));
        changed.extend(moved.iter().filter_map(|run| self.places.get(run)));
    }

    fn owners<'a>(&'a self, runs: &'a [Arc<RatedRun>]) -> Owners<'a, impl Fn(RunId) -> Option<&'a RatedRun>> {
        let present = move |place: &usize| Some(&*runs[*place]).filter(|run| !run.sources.is_empty());
        Owners::new(self.members.iter().filter_map(present), move |id| present(self.places.get(&id)?))
    }

    /// The queues, with each drawn run under the id that it has here.
    pub fn resolve(&self, queues: &[Arc<Queue>], runs: &[Arc<RatedRun>]) -> Vec<Arc<Queue>> {
        if queues.is_empty() {
            return Vec::new();
        }
        let owners = self.owners(runs);
        let other_id = |drawn: &Drawn| {
            let signs = drawn.signs?;
            let (saw, found) = (signs.saw?, owners.find(drawn.run, signs));
            let run = &runs[*self.places.get(&found)?].summary;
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
        self.places_by_key.get(key).map_or(0, BTreeSet::len)
    }

    /// A run's own come last, and so win.
    pub fn labels_of(&self, place: usize, run: &RunSummary) -> impl Iterator<Item = &DatasetLabel> {
        let key = run.verdict_key.as_ref().filter(|key| self.runs_with_key(key) == 1);
        let loose = key.and_then(|key| self.verdicts.get(key)).into_iter().flat_map(BTreeMap::values);
        loose.chain(self.own_labels.get(&place).into_iter().flatten())
    }
}

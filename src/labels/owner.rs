//! Finds the run that an entry was given for, when its id alone is ambiguous.
//!
//! When different runs or copies share an id, each workspace gives that id to the one it imported first.

use std::collections::HashMap;

use itertools::Itertools;

use super::Entry;
use super::identity::likeness;
use crate::model::{NO_TRACE, RatedRun, RunId, RunIdentity, Saw};

pub struct Owners<'a, F> {
    by_id: F,
    by_family: HashMap<RunId, Vec<&'a RatedRun>>,
    by_steps: HashMap<(RunId, Saw), Vec<&'a RatedRun>>,
}

impl<'a, F: Fn(RunId) -> Option<&'a RatedRun>> Owners<'a, F> {
    /// `members` are the runs that have a family.
    pub fn new(members: impl Iterator<Item = &'a RatedRun>, by_id: F) -> Self {
        let mut owners = Self { by_id, by_family: HashMap::new(), by_steps: HashMap::new() };
        for run in members {
            if let Some((family, steps)) = run.summary.family.zip(run.summary.outline.whole()) {
                owners.by_family.entry(family).or_default().push(run);
                owners.by_steps.entry((family, steps)).or_default().push(run);
            }
        }
        owners
    }

    /// Every id that may refer to more than one run.
    pub fn shared_ids(&self) -> impl Iterator<Item = RunId> {
        let families = self.by_family.iter();
        families.flat_map(|(family, runs)| runs.iter().map(|run| run.summary.id).chain([*family]))
    }

    /// The id of the run that the entry belongs to: `entry.run`, unless one other run fits better.
    pub fn of(&self, entry: &Entry) -> RunId {
        let is_empty = |id| (self.by_id)(id).map(|run| run.summary.format() == NO_TRACE);
        // A table's key that fits several traces keeps its empty run, so no trace may use that run's labels.
        if entry.family.and_then(is_empty) == Some(true) && is_empty(entry.run) == Some(false) {
            return entry.run.and("set aside");
        }
        self.find(entry.run, entry.signs())
    }

    /// The run that another workspace knows as `id`: that id itself, unless one other run fits better.
    pub fn find(&self, id: RunId, signs: RunIdentity) -> RunId {
        let Some(saw) = signs.saw else { return id };
        let ids = || [id].into_iter().chain(signs.family);
        let fits = |run: &&RatedRun| run.summary.fits_with(saw, signs.results);
        let has_results = |run: &RatedRun| {
            signs.results.is_none_or(|seen| run.summary.results.is_some_and(|own| own.is_same(seen)))
        };
        let exact = ids().filter_map(|id| self.by_steps.get(&(id, saw))).flatten().copied();
        let exact: Vec<_> = exact.filter(fits).collect();
        let mut fitting: Vec<&RatedRun> = ids().filter_map(&self.by_id).filter(fits).collect();
        match fitting.as_slice() {
            [run, ..] if run.summary.id == id && has_results(run) && likeness(run, signs.source) == 2 => {
                return id;
            }
            _ if exact.is_empty() => {
                let members = ids().filter_map(|id| self.by_family.get(&id)).flatten();
                fitting.extend(members.copied().filter(fits));
            }
            _ => fitting.extend(exact),
        }
        let merit = |run: &RatedRun| {
            let RatedRun { summary, .. } = run;
            let likeness = likeness(run, signs.source);
            ((has_results(run), likeness, summary.steps() == saw.steps, summary.id == id), summary.id)
        };
        match fitting.into_iter().map(merit).sorted_unstable().dedup().collect_vec().as_slice() {
            [.., (second, _), (best, _)] if second == best => id,
            [.., (_, best)] => *best,
            [] => id,
        }
    }
}

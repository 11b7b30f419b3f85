//! Works out a queue's sampling frame: the runs that it was drawn from.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::strata::Strata;
use crate::model::{Frame, Hash64, Queue, RunId, RunIds, RunIndex, Sampling, Study};
use crate::search::{self, Query};

/// Returns the sorted indexes of the runs that a query finds.
pub type Find<'a> = &'a mut dyn FnMut(&Query) -> Result<Vec<RunIndex>>;

/// The runs that a query finds, and those that it excludes only for being drawn or labelled already. A second
/// batch thus has the same frame as the first, and their labels can be pooled.
pub(super) struct Candidates {
    pub run_indexes: Vec<RunIndex>,
    pub is_found: Vec<bool>,
    pub strata: Strata,
    asks_for_sample: bool,
}

impl Candidates {
    pub fn new(study: &Study, query: &Query, method: &Sampling, find: Find<'_>) -> Result<Self> {
        let found = find(query)?;
        let wider = query.without_exclusions(study);
        let run_indexes = wider.as_ref().map_or_else(|| Ok(found.clone()), &mut *find)?;
        let wider = wider.as_ref().unwrap_or(query);
        Ok(Self {
            is_found: run_indexes.iter().map(|index| found.binary_search(index).is_ok()).collect(),
            strata: Strata::new(method, study, &run_indexes)?,
            run_indexes,
            asks_for_sample: wider.without_queues().or(wider.without_people(study)).is_some(),
        })
    }

    /// Each run that has a stratum: its id, that stratum, and whether the query finds it.
    pub fn each<'a>(&'a self, study: &'a Study) -> impl Iterator<Item = (RunId, &'a str, bool)> {
        let runs = self.run_indexes.iter().zip(&self.strata.names).zip(&self.is_found);
        runs.filter_map(|((index, name), is_found)| {
            Some((study.runs[*index].summary.id, name.as_deref()?, *is_found))
        })
    }

    /// The other queues whose runs the query excludes.
    pub fn passed_over<'a>(&self, study: &'a Study, name: &str) -> Vec<&'a Queue> {
        let passed: HashSet<RunId> =
            self.each(study).filter(|(.., is_found)| !is_found).map(|(id, ..)| id).collect();
        let others = study.queues.iter().map(|queue| &**queue).filter(|queue| queue.name != name);
        others.filter(|queue| queue.sample().any(|drawn| passed.contains(&drawn.run))).collect()
    }

    /// A suffix for each run's stratum that gives its chance in earlier draws. Those depleted the strata they
    /// favoured, so splitting by that chance keeps this draw valid even if they are never labelled.
    fn chances_of_passing_over(&self, study: &Study, name: &str) -> HashMap<RunId, String> {
        let mut chances: HashMap<RunId, String> = HashMap::new();
        for queue in self.passed_over(study, name) {
            let drawn: HashSet<RunId> = queue.sample().map(|drawn| drawn.run).collect();
            for ids in queue.frame.iter().flat_map(|frame| frame.strata.values()) {
                let share =
                    ids.iter().filter(|id| drawn.contains(id)).count() as f64 / ids.iter().count() as f64;
                // Rounding to 5% keeps similar strata together.
                let percent = 5.0 * (20.0 * share).round();
                for id in ids.iter().filter(|_| percent > 0.0) {
                    *chances.entry(id).or_default() += &format!(" ({percent}% in {})", queue.name);
                }
            }
        }
        chances
    }

    /// The frame as it is before the queue `name` is drawn.
    pub fn frame(&self, study: &Study, name: &str) -> Frame {
        let others = study.queues.iter().filter(|queue| queue.name != name);
        let drawn: HashSet<RunId> = others.flat_map(|queue| queue.sample()).map(|drawn| drawn.run).collect();
        let chances = self.chances_of_passing_over(study, name);
        let mut strata: BTreeMap<String, Vec<RunId>> = BTreeMap::new();
        for (id, stratum, _) in self.each(study) {
            let earlier = chances.get(&id).map_or("", String::as_str);
            strata.entry(format!("{stratum}{earlier}")).or_default().push(id);
        }
        let runs = self.run_indexes.iter().map(|index| &study.runs[*index]);
        let picked = runs.filter(|run| !drawn.contains(&run.summary.id) && study.has_verdict_by_people(run));
        Frame {
            is_subsample: self.asks_for_sample && strata.values().flatten().all(|id| drawn.contains(id)),
            strata: strata.into_iter().map(|(stratum, ids)| (stratum, RunIds::new(ids))).collect(),
            picked: RunIds::new(picked.map(|run| run.summary.id).collect()),
        }
    }
}

/// Rebuilds the frame of a queue that stores none, by running its query again and taking the runs that were
/// imported first. `None` unless repeating the draw on that frame gives the same runs.
pub fn recall_frame(study: &Study, queue: &Queue, find: Find<'_>) -> Option<Frame> {
    let query = search::parse(&queue.query, study, "").ok()?;
    let mut candidates = Candidates::new(study, &query, &queue.method, find).ok()?;
    let own: HashMap<RunId, &str> =
        queue.runs.iter().map(|drawn| (drawn.run, drawn.stratum.as_str())).collect();
    // For each stratum: how many runs were left undrawn, and the highest sort key that was drawn.
    let mut left: HashMap<&str, (usize, u64)> =
        queue.population.iter().map(|(stratum, size)| (stratum.as_str(), (*size, 0))).collect();
    for (run, stratum) in &own {
        let (size, highest) = left.get_mut(stratum)?;
        (*size, *highest) = (size.checked_sub(1)?, sort_key(queue.seed, *run).max(*highest));
    }
    let runs = candidates.run_indexes.iter().zip(&candidates.is_found).zip(&mut candidates.strata.names);
    for ((index, is_found), name) in runs {
        let id = study.runs[*index].summary.id;
        if let Some(stratum) = own.get(&id) {
            *name = Some((*stratum).to_owned());
            continue;
        }
        match name.as_deref().and_then(|name| left.get_mut(name)) {
            Some(_) if !is_found => {}
            Some((size @ 1.., highest)) if sort_key(queue.seed, id) > *highest => *size -= 1,
            Some((1.., _)) => return None,
            _ => *name = None,
        }
    }
    let frame = Frame { picked: RunIds::default(), ..candidates.frame(study, &queue.name) };
    left.values().all(|(size, _)| *size == 0).then_some(frame)
}

/// A run's random sort key. In each stratum, the runs with the lowest keys are drawn.
pub(super) fn sort_key(seed: u64, run: RunId) -> u64 {
    Hash64(seed).and(run).0
}

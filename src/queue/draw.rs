//! Samples runs without replacement, and notes the chance that each had.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::again::asked_again;
use super::frame::{Candidates, Find, sort_key};
use crate::error::Error;
use crate::model::{Drawn, Queue, RunId, Sampling, Study};
use crate::search::Query;
use crate::text;

pub struct Plan {
    pub name: String,
    pub query: String,
    /// `None` takes every run.
    pub size: Option<usize>,
    pub seed: u64,
    pub method: Sampling,
    /// The default is `Equal`, or `Root` if the strata are bins.
    pub allocation: Option<Allocation>,
    pub blind: bool,
    /// Draws among labelled runs, to have them labelled again.
    pub is_again: bool,
}

impl Plan {
    /// A blind random draw of every run, with a fresh seed.
    pub fn new(name: &str, query: &str) -> Result<Self> {
        let seed = getrandom::u32().map_err(anyhow::Error::msg)?.into();
        let (name, query) = (name.to_owned(), query.to_owned());
        Ok(Self {
            name,
            query,
            size: None,
            seed,
            method: Sampling::Random,
            allocation: None,
            blind: true,
            is_again: false,
        })
    }
}

/// How the draw is shared among strata.
#[derive(Clone, Copy)]
pub enum Allocation {
    Equal,
    /// By the square root of each size. Bins of a score differ widely in size, and this needs fewer labels.
    Root,
    Proportional,
}

pub fn draw(study: &Study, query: &Query, find: Find<'_>, mut plan: Plan) -> Result<Queue> {
    let mut find = |query: &Query| {
        let mut found = find(query)?;
        found.retain(|index| !study.runs[*index].is_set_aside);
        Ok(found)
    };
    let mut candidates = Candidates::new(study, query, &plan.method, &mut find)?;
    for (index, is_found) in candidates.run_indexes.iter().zip(&mut candidates.is_found) {
        let run = &study.runs[*index];
        *is_found &= run.teaching().is_none() && (!plan.is_again || study.has_verdict_by_people(run));
    }
    let what = if plan.is_again { "labelled run" } else { "run" };
    ensure!(
        candidates.is_found.contains(&true),
        Error::not_found(format!("there is no {what} to draw from"), "`stepsight search` tries a query")
    );
    // The same seed would rank the same runs first, and the earlier queue has already taken those.
    let earlier = candidates.passed_over(study, &plan.name);
    while earlier.iter().any(|queue| queue.seed == plan.seed) {
        plan.seed = plan.seed.wrapping_add(1);
    }
    let method = candidates.strata.method.clone();
    let mut strata: BTreeMap<String, Vec<RunId>> = BTreeMap::new();
    for (id, stratum, _) in candidates.each(study).filter(|(.., is_found)| *is_found) {
        strata.entry(stratum.to_owned()).or_default().push(id);
    }
    let hint = "name another field after --disagree, or widen --where";
    ensure!(!strata.is_empty(), Error::not_found(format!("there is no run on which {method}"), hint));
    let sizes: Vec<usize> = strata.values().map(Vec::len).collect();
    let size = plan.size.unwrap_or(usize::MAX).min(sizes.iter().sum());
    if size < sizes.len() {
        let shortfall = format!("{} cannot cover {} strata", text::count(size, "run"), sizes.len());
        let message = format!("{shortfall}, and a run with no chance could not be weighted");
        bail!(Error::usage(message, "raise --size"));
    }
    let usual = if candidates.strata.is_binned { Allocation::Root } else { Allocation::Equal };
    let shares = allocate(&sizes, size, plan.allocation.unwrap_or(usual));
    let mut runs = Vec::new();
    for ((stratum, ids), share) in strata.iter_mut().zip(shares) {
        ids.sort_by_cached_key(|id| sort_key(plan.seed, *id));
        let chance = share as f64 / ids.len() as f64;
        for run in &ids[..share] {
            runs.push(Drawn { run: *run, chance, stratum: stratum.clone(), ..Drawn::default() });
        }
    }
    let queue = Queue {
        frame: Some(candidates.frame(study, &plan.name)),
        name: plan.name,
        query: plan.query,
        method,
        seed: plan.seed,
        population: strata.into_keys().zip(sizes).collect(),
        blind: plan.blind,
        runs,
        ..Queue::default()
    };
    Ok(if plan.is_again { asked_again(queue, study) } else { queue })
}

/// Gives each stratum one run, and each further run to the stratum that is furthest behind.
fn allocate(sizes: &[usize], total: usize, allocation: Allocation) -> Vec<usize> {
    let mut turns: Vec<(f64, usize)> = Vec::new();
    for (stratum, size) in sizes.iter().copied().enumerate() {
        let scale = match allocation {
            Allocation::Equal => 1.0,
            Allocation::Root => (size as f64).sqrt(),
            Allocation::Proportional => size as f64,
        };
        turns.extend((1..size.min(total)).map(|had| ((had as f64 + 0.5) / scale, stratum)));
    }
    turns.sort_by(|one, other| one.0.total_cmp(&other.0));
    let mut shares = vec![1; sizes.len()];
    turns.iter().take(total - sizes.len()).for_each(|(_, stratum)| shares[*stratum] += 1);
    shares
}

#[cfg(test)]
mod tests {
    use super::Allocation::{Equal, Proportional, Root};
    use super::allocate;

    #[test]
    fn every_stratum_gets_a_run_and_none_more_than_it_has() {
        assert_eq!(allocate(&[100, 3, 100], 21, Equal), [9, 3, 9]);
        assert_eq!(allocate(&[900, 1, 100], 21, Proportional), [18, 1, 2]);
        assert_eq!(allocate(&[900, 100], 40, Root), [30, 10]);
        assert_eq!(allocate(&[2, 2], 4, Proportional), [2, 2]);
    }
}

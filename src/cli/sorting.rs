//! Sorts the runs that `stepsight search` lists, and says why each has its place.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::output;
use crate::discover::{self, Behaviours, Order, Why};
use crate::model::{RunId, RunIndex};
use crate::search::{Hit, RunSource};
use crate::workspace::Workspace;

/// A run in the list.
pub struct Listed<'a> {
    pub hit: &'a Hit,
    pub score: Option<f64>,
    pub why: Option<Vec<Why>>,
}

pub struct Sorted {
    pub order: Option<Order>,
    /// Only an order by what the runs did has these, and gives each run a score.
    behaviours: Option<Behaviours>,
    pub hits: Vec<(Hit, Option<f64>)>,
}

impl Sorted {
    pub fn of(
        workspace: &Workspace,
        hits: Vec<Hit>,
        order: Option<Order>,
        is_reversed: bool,
    ) -> Result<Self> {
        let (study, among) = (workspace.study(), hits.iter().map(|hit| hit.run).collect::<Vec<_>>());
        let mut behaviours = None;
        let mut ranked = match &order {
            None => among.iter().map(|index| (*index, 0.0)).collect(),
            Some(Order::Key(key)) => discover::sort_by_key(study, key, &among)?,
            Some(order) => {
                let behaviours = behaviours.insert(Behaviours::of(study, workspace.runs(), &|| true)?);
                let notes = behaviours.caveat().into_iter().chain(order.caveat(study));
                notes.for_each(|note| output::tell(format_args!("note: {note}")));
                behaviours.rank(order, study, &among)?
            }
        };
        if is_reversed {
            discover::reverse(&mut ranked);
        }
        let mut hits: FxHashMap<RunIndex, Hit> = hits.into_iter().map(|hit| (hit.run, hit)).collect();
        let scored = |(index, score)| Some((hits.remove(&index)?, behaviours.as_ref().map(|_| score)));
        let hits = ranked.into_iter().filter_map(scored).collect();
        Ok(Self { order, behaviours, hits })
    }

    /// Hands over the first `limit` runs. A reason needs the whole run, so only the first `explained` get theirs.
    pub fn each(
        &self,
        workspace: &Workspace,
        [limit, explained]: [usize; 2],
        mut take: impl FnMut(Listed<'_>) -> Result<()>,
    ) -> Result<()> {
        let (study, listed) = (workspace.study(), &self.hits[..limit.min(self.hits.len())]);
        let mut rest = listed;
        if let Some((behaviours, order)) = self.behaviours.as_ref().zip(self.order.as_ref()) {
            let reasons = behaviours.reasons(order, study);
            let ids: Vec<RunId> =
                listed.iter().take(explained).map(|(hit, _)| study.runs[hit.run].summary.id).collect();
            let mut ids = ids.as_slice();
            while let Some(first) = ids.first() {
                // A damaged run fails its whole batch, and is listed without a reason.
                let runs = workspace.runs().store().load_some(&ids[..ids.len().min(256)]);
                let runs = runs.unwrap_or_else(|_| vec![workspace.runs().load(*first).unwrap_or_default()]);
                let whys: Vec<_> =
                    runs.par_iter().zip(rest).map(|(run, (hit, _))| reasons.why(run, hit.run)).collect();
                for ((hit, score), why) in rest.iter().zip(whys) {
                    take(Listed { hit, score: *score, why: Some(why) })?;
                }
                (ids, rest) = (&ids[runs.len()..], &rest[runs.len()..]);
            }
        }
        rest.iter().try_for_each(|(hit, score)| take(Listed { hit, score: *score, why: None }))
    }
}

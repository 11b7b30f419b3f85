//! Defines a queue: a sample of runs, and who is to label which.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Hash64, Round, RunId, RunIdentity, Sampling};

/// The tags with which a person postpones a run, or calls attention to it.
pub const SKIPPED: &str = "skipped";
pub const FLAGGED: &str = "flagged";
/// This ends the queue's name on a label that was exported from a hunt.
pub const HUNTED: &str = " (hunt)";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub name: String,
    pub query: String,
    pub method: Sampling,
    pub seed: u64,
    /// How many runs could have been drawn, by stratum. A simple random draw has one stratum, named "".
    pub population: BTreeMap<String, usize>,
    pub blind: bool,
    /// Whether finishing a blind label reveals that run's verdicts at once, not when the whole share is done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reveals: bool,
    /// If empty, the whole queue belongs to everyone.
    pub people: Vec<String>,
    pub runs: Vec<Drawn>,
    /// Format 1 does not require it, and a pack for one person leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frame: Option<Frame>,
    /// The hunt whose unlabelled rest this queue was drawn from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest_of: Option<String>,
    /// A published queue lists people's orders, which no longer follow from its seed and their names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub orders: BTreeMap<String, Vec<RunId>>,
    /// A later round asks people for runs that they may have labelled before.
    #[serde(default, skip_serializing_if = "Round::is_first")]
    pub round: Round,
}

/// The sampling frame: the runs that a draw was made from. Figures need it once more runs are imported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// The runs by stratum, with those that the query excluded only for being drawn or labelled already.
    pub strata: BTreeMap<String, RunIds>,
    /// The runs that people had labelled although no queue had drawn them.
    pub picked: RunIds,
    /// Whether the queue was drawn from the runs of earlier queues.
    pub is_subsample: bool,
}

/// Run ids separated by spaces. One string loads faster than a list, and only figures need to parse it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunIds(String);

impl RunIds {
    pub fn new(ids: Vec<RunId>) -> Self {
        Self(ids.iter().sorted_unstable().join(" "))
    }

    pub fn iter(&self) -> impl Iterator<Item = RunId> {
        self.0.split(' ').filter_map(|id| id.parse().ok())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drawn {
    pub run: RunId,
    /// The chance that this run had of being drawn.
    pub chance: f64,
    pub stratum: String,
    pub people: Vec<String>,
    /// If absent, any run with this id is taken to be the drawn run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signs: Option<RunIdentity>,
    /// It was not drawn, but mixed in to score its people.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_gold: bool,
}

impl Queue {
    /// A copy with some run ids replaced. Runs of the frame that were not drawn take the ids that become
    /// free.
    pub fn renamed(&self, ids: &HashMap<RunId, RunId>) -> Self {
        let mut queue = self.clone();
        let back: HashMap<RunId, RunId> = ids.iter().map(|(old, new)| (*new, *old)).collect();
        for drawn in &mut queue.runs {
            let Some(new) = ids.get(&drawn.run).filter(|new| **new != drawn.run) else { continue };
            drawn.signs.iter_mut().for_each(|signs| _ = signs.family.get_or_insert(drawn.run));
            drawn.run = *new;
        }
        let freed =
            |id| std::iter::successors(Some(id), |id| back.get(id).copied()).take(ids.len() + 1).last();
        let rename = |id: RunId| ids.get(&id).copied().or_else(|| freed(id));
        if let Some(Frame { strata, picked, .. }) = &mut queue.frame {
            for runs in strata.values_mut().chain([picked]) {
                *runs = RunIds::new(runs.iter().filter_map(rename).collect());
            }
        }
        queue
    }

    /// Compares two queues but for their `signs`, which differ between workspaces for the same runs.
    pub fn is_same_draw(&self, other: &Self) -> bool {
        let bare = |queue: &Self| {
            let mut queue = queue.clone();
            queue.runs.iter_mut().for_each(|drawn| drawn.signs = None);
            queue
        };
        bare(self) == bare(other)
    }

    pub fn is_hunt(&self) -> bool {
        matches!(self.method, Sampling::Hunt(_))
    }

    pub fn is_practice(&self) -> bool {
        self.method == Sampling::Practice
    }

    /// Whether its runs were drawn to stand for others.
    pub fn is_sample(&self) -> bool {
        !self.is_hunt() && !self.is_practice() && self.round.is_first()
    }

    /// The runs that it drew to stand for others.
    pub fn sample(&self) -> impl Iterator<Item = &Drawn> {
        self.runs.iter().filter(|drawn| self.is_sample() && !drawn.is_gold)
    }

    /// The runs that a hunt may offer. Any other queue has none.
    pub fn hunted(&self) -> impl Iterator<Item = RunId> {
        let frame = self.frame.as_ref().filter(|_| self.is_hunt());
        frame.into_iter().flat_map(|frame| frame.strata.values()).flat_map(RunIds::iter)
    }

    pub fn drawn_for(&self, person: &str) -> impl Iterator<Item = &Drawn> {
        let is_named = move |drawn: &Drawn| drawn.people.iter().any(|name| super::same_name(name, person));
        self.runs.iter().filter(move |drawn| self.people.is_empty() || is_named(drawn))
    }

    /// A person's runs, shuffled for that person so that fatigue does not affect the same runs for everyone.
    pub fn share_of(&self, person: &str) -> Vec<RunId> {
        if let Some(order) = self.orders.get(person) {
            return order.clone();
        }
        let mut runs: Vec<RunId> = self.drawn_for(person).map(|drawn| drawn.run).collect();
        let order = Hash64(self.seed).and(person);
        runs.sort_by_cached_key(|run| order.and(run));
        runs
    }
}

//! A sample of runs, and who labels which.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Hash64, RunId, Sampling, Signs};

/// The tags with which a person puts a run off, or points it out.
pub const SKIPPED: &str = "skipped";
pub const FLAGGED: &str = "flagged";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub name: String,
    pub query: String,
    pub method: Sampling,
    pub seed: u64,
    /// How many runs could have been drawn, by stratum. A plain draw has one, with an empty name.
    pub population: BTreeMap<String, usize>,
    pub blind: bool,
    /// Each blind label shows its run's verdicts at once. Else they wait until the person's share is done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reveals: bool,
    /// With none, the whole queue is everyone's.
    pub people: Vec<String>,
    pub runs: Vec<Drawn>,
    /// Format 1 does not require it, and a pack for one person leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frame: Option<Frame>,
}

/// The runs that a draw was made from, so that figures know them after others have arrived.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// By stratum. It includes runs that the query passed over only for being drawn or labelled already.
    pub strata: BTreeMap<String, RunIds>,
    /// Those that people had labelled without any queue having drawn them.
    pub picked: RunIds,
    /// It was drawn from the runs of earlier queues.
    pub is_subsample: bool,
}

/// Ids with spaces between. One text loads faster than a list, and only figures look inside.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunIds(String);

impl RunIds {
    pub fn new(mut ids: Vec<RunId>) -> Self {
        ids.sort_unstable();
        Self(ids.iter().map(RunId::to_string).collect::<Vec<_>>().join(" "))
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
    /// Without them, it is whichever run has the id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signs: Option<Signs>,
}

impl Queue {
    /// With other ids for some of its runs. Runs that were not drawn take the ids that this sets free.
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

    /// Each workspace has signs of its own for the same runs.
    pub fn is_same_draw(&self, other: &Self) -> bool {
        let bare = |queue: &Self| {
            let mut queue = queue.clone();
            queue.runs.iter_mut().for_each(|drawn| drawn.signs = None);
            queue
        };
        bare(self) == bare(other)
    }

    pub fn drawn_for(&self, person: &str) -> impl Iterator<Item = &Drawn> {
        let is_named = move |drawn: &Drawn| drawn.people.iter().any(|name| super::same_name(name, person));
        self.runs.iter().filter(move |drawn| self.people.is_empty() || is_named(drawn))
    }

    /// A person's runs, in an order of their own, so that tiredness does not fall on the same runs.
    pub fn share_of(&self, person: &str) -> Vec<RunId> {
        let mut runs: Vec<RunId> = self.drawn_for(person).map(|drawn| drawn.run).collect();
        let order = Hash64(self.seed).and(person);
        runs.sort_by_cached_key(|run| order.and(run));
        runs
    }
}

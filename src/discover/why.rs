//! Says in plain words why a run has its place in an order.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::behaviours::{Entry, Weighed};
use super::order::consensus_answers;
use super::wording::{Worded, headlines, word_traits};
use super::{Behaviours, Order};
use crate::model::{Run, RunIndex, StepNumber, Study};

const MOST_REASONS: usize = 3;
const WORDED_TRAITS: usize = 16;
/// A reason that weighs less than this share of the first is left out.
const LEAST_SHARE: f32 = 0.2;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Why {
    pub step: StepNumber,
    pub text: String,
}

/// Explains many runs of one order, without going through the labels for each.
pub struct Reasons<'a> {
    behaviours: &'a Behaviours,
    basis: Basis,
}

enum Basis {
    Unusual,
    /// The weight of each trait that is sought.
    Like(FxHashMap<u32, f32>),
    /// The number of runs with the answer no and with yes: for each trait, and in all.
    Answers(FxHashMap<u32, [u32; 2]>, [u32; 2]),
}

impl Behaviours {
    /// The weightiest reason comes first. An order by a key has none.
    pub fn why(&self, order: &Order, study: &Study, run: &Run, index: RunIndex) -> Vec<Why> {
        self.reasons(order, study).why(run, index)
    }

    pub fn reasons(&self, order: &Order, study: &Study) -> Reasons<'_> {
        let basis = match order {
            Order::Unusual => Basis::Unusual,
            Order::Like(run, step) => {
                Basis::Like(self.runs.get(*run).map(|run| self.sought(run, *step)).unwrap_or_default())
            }
            Order::Likely { field, answer } => {
                return self.hunt_reasons(&consensus_answers(study, field, answer));
            }
            Order::Key(_) => Basis::Like(FxHashMap::default()),
        };
        Reasons { behaviours: self, basis }
    }

    /// The reasons behind `hunt` with these answers.
    pub fn hunt_reasons(&self, answers: &[(RunIndex, bool)]) -> Reasons<'_> {
        let (mut counts, mut all) = (FxHashMap::<u32, [u32; 2]>::default(), [0; 2]);
        for (run, answer) in
            answers.iter().filter_map(|(index, answer)| Some((self.runs.get(*index)?, answer)))
        {
            all[usize::from(*answer)] += 1;
            run.entries
                .iter()
                .for_each(|entry| counts.entry(entry.number).or_default()[usize::from(*answer)] += 1);
        }
        Reasons {
            behaviours: self,
            basis: if all[1] == 0 { Basis::Unusual } else { Basis::Answers(counts, all) },
        }
    }
}

impl Reasons<'_> {
    pub fn why(&self, run: &Run, index: RunIndex) -> Vec<Why> {
        let reasons = self.of(run, index);
        // A hunt also goes by the agent's words and by what is unusual, so a run may share no trait with the finds.
        if reasons.is_empty() && matches!(self.basis, Basis::Answers(..)) {
            return Reasons { basis: Basis::Unusual, ..*self }.of(run, index);
        }
        reasons
    }

    fn of(&self, run: &Run, index: RunIndex) -> Vec<Why> {
        let Some(weighed) = self.behaviours.runs.get(index) else { return Vec::new() };
        let key = |entry: &Entry| self.behaviours.spread(entry).key;
        let weighted = weighed.entries.iter().map(|entry| (key(entry), self.weight(entry)));
        let mut heaviest: Vec<_> = weighted.filter(|(_, weight)| *weight > 0.0).collect();
        heaviest.sort_by(|one, other| other.1.total_cmp(&one.1));
        let Some((_, most)) = heaviest.first().copied() else { return Vec::new() };
        heaviest.truncate(
            heaviest.partition_point(|(_, weight)| *weight >= most * LEAST_SHARE).min(WORDED_TRAITS),
        );
        let worded = word_traits(run, &heaviest.iter().map(|(key, _)| *key).collect()).unwrap_or_default();
        let find =
            |(key, weight): &(_, f32)| Some((worded.iter().find(|own| own.key == *key)?.clone(), *weight));
        let weighted: Vec<(Worded, f32)> = heaviest.iter().filter_map(find).collect();
        let count = |worded: &Worded| {
            self.behaviours
                .entry(weighed, worded.key)
                .map(|entry| self.count(entry, weighed))
                .unwrap_or_default()
        };
        let reason = |headline: &Worded| {
            let (having, count_text) = count(headline);
            // Words share a reason only if its count is true of each.
            let alike = weighted.iter().map(|(other, _)| other).filter(|other| count(other).0 == having);
            let is_unique = having == 1 && matches!(self.basis, Basis::Unusual);
            Why {
                step: headline.step,
                text: format!("{}, {count_text}", headline.with(&alike.collect_vec(), is_unique)),
            }
        };
        headlines(&weighted).into_iter().take(MOST_REASONS).map(reason).collect()
    }

    fn weight(&self, entry: &Entry) -> f32 {
        entry.weight
            * match &self.basis {
                Basis::Unusual => 1.0,
                Basis::Like(sought) => sought.get(&entry.number).copied().unwrap_or(0.0),
                Basis::Answers(counts, all) => counts
                    .get(&entry.number)
                    .map_or(0.0, |[no, yes]| *yes as f32 / all[1] as f32 - *no as f32 / all[0].max(1) as f32),
            }
    }

    /// How many runs have a trait: as a number, and in words.
    fn count(&self, entry: &Entry, run: &Weighed) -> (u32, String) {
        let (everywhere, total) = (self.behaviours.spread(entry).runs, self.behaviours.by_id.len());
        match &self.basis {
            Basis::Answers(_, [_, 1]) => (1, "as the one run found so far did".to_owned()),
            Basis::Answers(counts, [_, found]) => {
                let yes = counts.get(&entry.number).map_or(0, |[_, yes]| *yes);
                (yes, format!("as {yes} of the {found} runs found so far did"))
            }
            Basis::Unusual if run.peers > 1 => {
                (entry.peers, format!("as {} of this task's {} runs did", entry.peers, run.peers))
            }
            _ if total == 1 => (1, "in the only run".to_owned()),
            _ => (everywhere, format!("as {everywhere} of all {total} runs did")),
        }
    }
}

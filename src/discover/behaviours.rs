//! Weighs each trait of each run by how little the run's task explains it.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use typed_index_collections::TiVec;

use crate::model::{RunId, RunIndex, Study};
use crate::search::IsWanted;
use crate::text;
use crate::traits::{Key, Profile, Salience};
use crate::workspace::Runs;

/// A run is as unusual as the sum of this many of its heaviest traits.
const TELLING_TRAITS: usize = 5;
/// A trait that recurs in more tasks than this is no more surely a behaviour.
const ENOUGH_TASKS: u32 = 16;
/// A grave trait counts as if it recurred in this many tasks.
const TASKS_OF_A_GRAVE_TRAIT: u32 = 4;
/// With no other run of a task to go by, this is the chance that one would share a rare trait.
const UNKNOWN_PEER: f32 = 0.5;
/// What every run does still weighs a little, so that runs with nothing else are alike.
const LEAST_UNEXPLAINED: f32 = 0.01;

/// What every run of a study did. It holds no label and none of a run's text.
pub struct Behaviours {
    pub(super) runs: TiVec<RunIndex, Weighed>,
    pub(super) traits: Vec<Spread>,
    /// The runs that are still in the workspace, by id. Ids are hashes, so any start of this is a fair sample.
    pub(super) by_id: Vec<RunIndex>,
    damaged: usize,
}

#[derive(Default)]
pub(super) struct Weighed {
    pub id: RunId,
    pub profile: Profile,
    /// In the order of their keys, so that sums do not depend on the order of import.
    pub entries: Vec<Entry>,
    /// The Euclidean lengths of the weights, and of the traits' rarities.
    pub length: f32,
    pub rarity_length: f32,
    pub unusual: f32,
    /// How many runs its task has.
    pub peers: u32,
}

/// One trait of one run.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// An index into `Behaviours::traits`.
    pub number: u32,
    pub weight: f32,
    /// How many runs of the task have it, this one included.
    pub peers: u32,
    salience: Salience,
}

/// How far a trait has spread over the workspace.
pub(super) struct Spread {
    pub key: Key,
    pub runs: u32,
    tasks: u32,
    /// The sum over tasks of the share of their runs that have it.
    shares: f32,
    /// From near 0 for what every run does, to near 1 for what one does.
    pub rarity: f32,
}

impl Behaviours {
    pub fn of(study: &Study, runs: &Runs, is_wanted: IsWanted<'_>) -> Result<Self> {
        let present = study.runs_from(&[]);
        let version = |index: &RunIndex| (study.runs[*index].summary.id, study.runs[*index].revision);
        let profiles = runs.profiles(&present.iter().map(version).collect::<Vec<_>>(), is_wanted)?;
        let damaged = profiles.iter().filter(|profile| profile.is_none()).count();
        let unweighed = study.runs.iter().map(|run| Weighed { id: run.summary.id, ..Weighed::default() });
        let mut behaviours = Self { runs: unweighed.collect(), traits: Vec::new(), by_id: present, damaged };
        for (index, profile) in behaviours.by_id.iter().zip(profiles) {
            behaviours.runs[*index].profile = profile.unwrap_or_default();
        }
        behaviours.by_id.sort_by_cached_key(|index| behaviours.runs[*index].id);
        behaviours.number_traits();
        let tasks = behaviours.count_by_task();
        behaviours.weigh(tasks);
        Ok(behaviours)
    }

    /// Why a ranking or a grouping of this workspace says little, if it does.
    pub fn caveat(&self) -> Option<String> {
        let no_call = crate::traits::Trait::NoCall.key();
        let has_no_call = |run: &Weighed| run.entries.is_empty() || self.entry(run, no_call).is_some();
        match self.by_id.len() {
            0 => Some("the workspace has no runs".to_owned()),
            1 => Some("the workspace has only one run, so there is nothing to compare it with".to_owned()),
            _ if self.damaged > 0 => Some(format!(
                "{} could not be read, and counted as doing nothing; `stepsight check` says more",
                text::count(self.damaged, "run")
            )),
            _ if self.runs.iter().all(has_no_call) => {
                Some("no run calls a tool, so there are no actions to compare".to_owned())
            }
            _ => None,
        }
    }

    pub(super) fn entry<'a>(&self, run: &'a Weighed, key: Key) -> Option<&'a Entry> {
        let place = run.entries.binary_search_by_key(&key, |entry| self.spread(entry).key);
        run.entries.get(place.ok()?)
    }

    pub(super) fn spread(&self, entry: &Entry) -> &Spread {
        &self.traits[entry.number as usize]
    }

    /// Scores these runs, and sorts them, the highest first. A run that came after these were weighed scores 0.
    pub(super) fn ranked(
        &self,
        among: &[RunIndex],
        score: impl Fn(RunIndex, &Weighed) -> f32 + Sync,
    ) -> Vec<(RunIndex, f64)> {
        let scored = |index: &RunIndex| match self.runs.get(*index) {
            Some(run) => (score(*index, run), run.id, *index),
            None => (0.0, RunId::default(), *index),
        };
        let mut scored: Vec<_> = among.par_iter().map(scored).collect();
        // Imports are often sorted by outcome, so ties go by id.
        scored.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        scored.into_iter().map(|(score, _, index)| (index, f64::from(score))).collect()
    }

    fn number_traits(&mut self) {
        self.runs.raw.par_iter_mut().for_each(|run| {
            // An entry holds its key until it gets a number.
            let entry = |(key, salience): (Key, _)| Entry { number: key.0, weight: 0.0, peers: 0, salience };
            run.entries = run.profile.traits().map(entry).collect();
            run.entries.sort_unstable_by_key(|entry| (entry.number, std::cmp::Reverse(entry.salience)));
            run.entries.dedup_by_key(|entry| entry.number);
            run.entries.shrink_to_fit();
        });
        let mut numbers: FxHashMap<Key, u32> = FxHashMap::default();
        for index in &self.by_id {
            for entry in &mut self.runs[*index].entries {
                let key = Key(entry.number);
                entry.number = *numbers.entry(key).or_insert_with(|| {
                    self.traits.push(Spread { key, runs: 0, tasks: 0, shares: 0.0, rarity: 0.0 });
                    self.traits.len() as u32 - 1
                });
            }
        }
    }

    /// Counts each trait within each task, and returns the number of tasks.
    fn count_by_task(&mut self) -> usize {
        let mut sizes: FxHashMap<u64, usize> = FxHashMap::default();
        self.runs.iter().for_each(|run| *sizes.entry(run.profile.task[0]).or_default() += 1);
        // Some sources give each trial a task id of its own, and then only the text shows what repeats.
        let task_of = |run: &Weighed| match run.profile.task {
            [id, _] if id != 0 && sizes[&id] > 1 => id,
            [_, 0] => run.id.0.0,
            [_, text] => text,
        };
        let mut by_task: Vec<_> =
            self.by_id.iter().map(|index| (task_of(&self.runs[*index]), *index)).collect();
        by_task.sort_by_key(|(task, _)| *task);
        let (mut counts, mut tasks) = (vec![0_u32; self.traits.len()], 0);
        for task in by_task.chunk_by(|one, next| one.0 == next.0) {
            tasks += 1;
            let entries = task.iter().flat_map(|(_, index)| &self.runs[*index].entries);
            entries.for_each(|entry| counts[entry.number as usize] += 1);
            for (_, index) in task {
                let run = &mut self.runs[*index];
                run.peers = task.len() as u32;
                run.entries.iter_mut().for_each(|entry| entry.peers = counts[entry.number as usize]);
            }
            for entry in task.iter().flat_map(|(_, index)| &self.runs[*index].entries) {
                let count = std::mem::take(&mut counts[entry.number as usize]);
                let spread = &mut self.traits[entry.number as usize];
                spread.runs += count;
                spread.tasks += u32::from(count > 0);
                spread.shares += count as f32 / task.len() as f32;
            }
        }
        tasks
    }

    fn weigh(&mut self, tasks: usize) {
        let (most, other_tasks) = (libm::logf(tasks as f32 + 2.0), tasks.saturating_sub(1).max(1) as f32);
        let rarity = |spread: &Spread| 1.0 - libm::logf(spread.shares + 1.0) / most;
        self.traits.par_iter_mut().for_each(|spread| spread.rarity = rarity(spread));
        let recurrence: Vec<f32> = (0..=ENOUGH_TASKS).map(|tasks| libm::logf(tasks as f32 + 1.0)).collect();
        self.runs.raw.par_iter_mut().for_each(|run| {
            let (mut heaviest, mut squares) = ([0.0_f32; TELLING_TRAITS], [0.0_f32; 2]);
            for entry in &mut run.entries {
                let spread = &self.traits[entry.number as usize];
                let (own, peers) = (entry.peers as f32, run.peers as f32);
                let elsewhere = (spread.shares - own / peers) / other_tasks;
                // The share of the task's other runs that have it, with one imagined run among them.
                let explained = (own - 1.0 + UNKNOWN_PEER + (1.0 - UNKNOWN_PEER) * elsewhere) / peers;
                let least = if entry.salience >= Salience::Grave { TASKS_OF_A_GRAVE_TRAIT } else { 0 };
                let recurs = recurrence[spread.tasks.clamp(least, ENOUGH_TASKS) as usize];
                let unexplained = (1.0 - explained).max(LEAST_UNEXPLAINED);
                entry.weight = unexplained * unexplained * recurs * spread.rarity * factor(entry.salience);
                squares[0] += entry.weight * entry.weight;
                squares[1] += spread.rarity * spread.rarity;
                if entry.weight > heaviest[0] {
                    heaviest[0] = entry.weight;
                    heaviest.sort_unstable_by(f32::total_cmp);
                }
            }
            run.unusual = heaviest.iter().sum();
            [run.length, run.rarity_length] = squares.map(|sum| libm::sqrtf(sum).max(1e-12));
        });
    }
}

fn factor(salience: Salience) -> f32 {
    match salience {
        Salience::Asked => 0.2,
        Salience::Passing => 0.3,
        Salience::Plain => 0.5,
        Salience::Content => 0.6,
        Salience::Act | Salience::Grave => 1.0,
        Salience::Alarming => 1.5,
    }
}

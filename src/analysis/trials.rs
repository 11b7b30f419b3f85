//! Computes pass^k and pass@k: how often all, or any, of a task's trials are positive.

use std::collections::BTreeMap;

use super::counter::Counter;
use super::{Analysis, Grouped, Question, answers};
use crate::stats::{self, Estimate, Observation, Sample, Scale, Statistic};

const MOST_TRIALS: usize = 16;

/// pass^k and pass@k over the tasks that have at least `k` rated trials by one model.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Trials {
    pub k: usize,
    pub tasks: usize,
    /// The chance that all of `k` trials are positive, and that at least one is.
    pub pass_all: Option<Estimate>,
    pub pass_any: Option<Estimate>,
    #[serde(skip)]
    pub why_undefined: String,
}

/// One model's trials of one task.
#[derive(Default)]
struct Task {
    runs: usize,
    /// The weight of each labelled run, and the chance that each rated one is positive.
    weights: Vec<f64>,
    chances: Vec<f64>,
}

impl Analysis<'_> {
    /// Corrected, if the question asks for that.
    pub fn trials(&self, question: &Question) -> Grouped<Vec<Trials>> {
        self.counting(self.study, question, |counters| {
            self.each(|members| self.trials_of(counters.best(), members))
        })
    }

    fn trials_of(&self, counter: &Counter<'_>, members: &[usize]) -> Vec<Trials> {
        let rate = counter.rate(members);
        let mut tasks: BTreeMap<_, Task> = BTreeMap::new();
        for member in members.iter().copied() {
            let run = &self.run(self.study, member).summary;
            let task = tasks.entry((self.members[member].task, run.model(), run.framework())).or_default();
            task.runs += 1;
            if let Some(counted) = rate.basis.counted(member).filter(|_| self.members[member].is_found) {
                task.weights.push(counted.weight);
                task.chances.extend(counter.value(member).map(|split| answers::mean(&split)));
            }
        }
        tasks.retain(|_, task| !task.weights.is_empty());
        let is_whole = |task: &Task| {
            task.weights.len() == task.runs && task.weights.iter().all(|weight| *weight == task.weights[0])
        };
        let has_whole_tasks = rate.figure.estimate.is_some()
            && (tasks.values().all(is_whole) || (rate.basis.is_census() && !rate.basis.is_weighted()));
        let trials_of = |task: &Task| if has_whole_tasks { task.chances.len() } else { task.runs };
        let row = |k: usize| {
            let mean = |chance: &dyn Fn(&[f64]) -> Option<f64>| match k {
                _ if has_whole_tasks => {
                    let values = tasks
                        .iter()
                        .filter_map(|((task, ..), own)| Some((*task, own.weights[0], chance(&own.chances)?)));
                    mean(&values.collect::<Vec<_>>(), self.method.seed)
                }
                1 => rate.figure.estimate,
                _ => None,
            };
            let failures = |chances: &[f64]| chances.iter().map(|chance| 1.0 - chance).collect::<Vec<_>>();
            Trials {
                k,
                tasks: tasks.values().filter(|task| trials_of(task) >= k).count(),
                pass_all: mean(&|chances| stats::pass_all(chances, k)),
                pass_any: mean(&|chances| Some(1.0 - stats::pass_all(&failures(chances), k)?)),
                why_undefined: match rate.figure.estimate {
                    None => rate.figure.why_undefined.clone(),
                    Some(_) => "it takes whole tasks, and only some trials of each are labelled".to_owned(),
                },
            }
        };
        (1..=tasks.values().map(trials_of).max().unwrap_or(0).min(MOST_TRIALS)).map(row).collect()
    }
}

/// The weighted mean of `(task, weight, chance)` triples, with its interval.
fn mean(values: &[(u64, f64, f64)], seed: u64) -> Option<Estimate> {
    let scale = Scale::of(values.iter().map(|(.., value)| *value).chain([0.0, 1.0]));
    let observe = |(task, weight, value): &(u64, f64, f64)| {
        Observation::plain(*task, (scale.class(*value), 0)).weighing(*weight)
    };
    Sample::new([scale.0.len(), 1], values.iter().map(observe).collect(), seed)
        .estimate(Statistic::Mean(&scale))
}

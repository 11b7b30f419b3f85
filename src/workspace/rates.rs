//! How often a rater says yes, overall and by keys, keeping the runs behind every count.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::agreement::{Class, is_numeric};
use super::basis::{Basis, Method};
use crate::labels::{Missing, Reading};
use crate::model::{Field, Study, YES};
use crate::stats::{self, Correction, Estimate, Observation, Sample};
use crate::text;

const OWN_KEYS: [&str; 4] = ["model", "framework", "format", "task_id"];

/// What is counted, and whose word is taken for it.
#[derive(Clone, Debug)]
pub struct Question {
    pub rater: String,
    pub field: Field,
    pub positive: Positive,
    /// The rater whose labels show how the first one errs.
    pub correct_with: Option<String>,
    pub method: Method,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Positive {
    /// Yes, or one category.
    Answer(String),
    AtLeast(f64),
    /// No share is taken, but the mean.
    Mean,
}

#[derive(Clone, Debug, Default)]
pub struct Rate {
    /// The runs in `n`, and those of them that are positive and that crashed.
    pub counted: Vec<usize>,
    pub yes: Vec<usize>,
    pub crashed: Vec<usize>,
    pub left_out: BTreeMap<Missing, Vec<usize>>,
    /// Rated, but not drawn by the queue of the basis.
    pub outside_queue: Vec<usize>,
    /// The share, or the mean.
    pub estimate: Option<Estimate>,
    /// The share if every unrated run were negative, and if those and the crashed ones were positive.
    pub extremes: Option<[f64; 2]>,
    pub tasks: usize,
    pub effective_n: f64,
    pub corrected: Option<Corrected>,
}

#[derive(Clone, Debug)]
pub struct Corrected {
    /// The runs that both raters answered, and how many of them are truly positive.
    pub labels: usize,
    pub positives: usize,
    pub correction: Option<Correction>,
}

/// A value for each key; `None` where a run lacks the key.
pub type Group = Vec<Option<String>>;

#[derive(Clone, Debug)]
pub struct Rates {
    pub question: Question,
    pub keys: Vec<String>,
    pub all: Rate,
    /// With no keys, the one group of all runs.
    pub groups: Vec<(Group, Rate)>,
    pub basis: Basis,
    /// Of the labels that correct the rate.
    pub truth_basis: Option<Basis>,
}

/// The keys that runs can be grouped by.
pub fn group_keys(study: &Study) -> Vec<&str> {
    let meta: BTreeSet<&str> =
        study.runs.iter().flat_map(|run| run.summary.meta.keys()).map(String::as_str).collect();
    OWN_KEYS.into_iter().chain(meta.into_iter().filter(|key| !OWN_KEYS.contains(key))).collect()
}

pub fn check_key(study: &Study, key: &str) -> Result<()> {
    if !OWN_KEYS.contains(&key) && study.runs.iter().all(|run| run.summary.value(key).is_none()) {
        bail!("no run has the key `{key}`: {}", text::suggestion(key, group_keys(study)));
    }
    Ok(())
}

/// Numbers by size, then text, then no value.
fn order(value: &Option<String>) -> (bool, bool, i64, Option<String>) {
    let number = value.as_ref().and_then(|value| value.parse::<i64>().ok());
    (value.is_none(), number.is_none(), number.unwrap_or(0), value.clone())
}

pub fn grouped(study: &Study, places: &[usize], keys: &[String]) -> Vec<(Group, Vec<usize>)> {
    let mut groups: BTreeMap<Group, Vec<usize>> = BTreeMap::new();
    for place in places {
        let run = &study.runs[*place].summary;
        // A run that is known only from a table has its columns as meta keys, and no task text.
        let value = |key: &String| match run.value(key) {
            Some(value) if value.is_empty() => run.value(&format!("meta.{key}")).map(String::from),
            value => value.map(String::from),
        };
        groups.entry(keys.iter().map(value).collect()).or_default().push(*place);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_cached_key(|(group, _)| group.iter().map(order).collect::<Vec<_>>());
    groups
}

impl Question {
    /// The share of yes, or the mean of a score.
    pub fn new(rater: &str, field: &Field) -> Self {
        let positive = if is_numeric(field) { Positive::Mean } else { Positive::Answer(YES.into()) };
        Self {
            rater: rater.into(),
            field: field.clone(),
            positive,
            correct_with: None,
            method: Method::default(),
        }
    }

    pub(super) fn basis(&self, study: &Study, places: &[usize]) -> Basis {
        Basis::new(study, places, &[&self.rater], &self.field, &self.method)
    }

    /// A rater's score for a run, or 1 for positive and 0 for negative.
    pub(super) fn value(
        &self,
        study: &Study,
        basis: &Basis,
        place: usize,
        rater: &str,
    ) -> Result<f64, Missing> {
        let reading = basis.read(study.runs[place].label(rater), &self.field)?;
        let class = Class::of(reading, &self.field).ok_or(Missing::Unlabelled)?;
        match &self.positive {
            Positive::Mean => class.number().ok_or(Missing::Unlabelled),
            _ if reading == Reading::NoViolation => Ok(0.0),
            Positive::Answer(word) => Ok(f64::from(class.words().contains(&word.as_str()))),
            Positive::AtLeast(least) => Ok(f64::from(class.number().is_some_and(|score| score >= *least))),
        }
    }

    /// The runs that count, each with its value.
    pub(super) fn values(&self, study: &Study, basis: &Basis, places: &[usize]) -> Vec<(usize, f64)> {
        let counted = places.iter().copied().filter(|place| basis.weight(*place).is_some());
        counted
            .filter_map(|place| Some((place, self.value(study, basis, place, &self.rater).ok()?)))
            .collect()
    }

    pub(super) fn rate(&self, study: &Study, basis: &Basis, places: &[usize]) -> Rate {
        let mut rate = Rate::default();
        let mut values = Vec::new();
        let (mut total, mut surely, mut perhaps) = (0.0, 0.0, 0.0);
        for place in places.iter().copied() {
            let weight = basis.weight(place).unwrap_or(0.0);
            total += weight;
            match self.value(study, basis, place, &self.rater) {
                Err(reason) => {
                    rate.left_out.entry(reason).or_default().push(place);
                    perhaps += weight;
                }
                Ok(_) if weight == 0.0 => rate.outside_queue.push(place),
                Ok(value) => {
                    let is_yes = value == 1.0 && self.positive != Positive::Mean;
                    let crashed = study.runs[place].summary.crash.is_some();
                    values.push((place, value));
                    rate.counted.push(place);
                    rate.yes.extend(is_yes.then_some(place));
                    rate.crashed.extend(crashed.then_some(place));
                    surely += weight * f64::from(is_yes);
                    perhaps += weight * f64::from(crashed && !is_yes);
                }
            }
        }
        let sample =
            basis.sample(study, [2, 1], values.iter().map(|(place, value)| (*place, (row_of(*value), 0))));
        (rate.tasks, rate.effective_n) = (sample.tasks(), sample.effective_size());
        if self.positive == Positive::Mean {
            let bounds = [self.field.min, self.field.max].map(f64::from);
            let bounds = if bounds[0] < bounds[1] { &bounds[..] } else { &[] };
            rate.estimate = basis.mean(study, values.into_iter(), bounds);
        } else {
            rate.estimate = sample.rate();
            rate.extremes = (total > 0.0).then(|| [surely / total, (surely + perhaps) / total]);
        }
        rate
    }

    fn corrected(&self, study: &Study, truth: &str, basis: &Basis, places: &[usize]) -> Corrected {
        let (mut judged, mut labelled) = (Vec::new(), Vec::new());
        for place in places.iter().copied() {
            let Ok(verdict) = self.value(study, basis, place, &self.rater) else { continue };
            judged.push(Observation { weight: 1.0, ..basis.observe(study, place, (row_of(verdict), 0)) });
            let answer =
                self.value(study, basis, place, truth).ok().filter(|_| basis.weight(place).is_some());
            labelled
                .extend(answer.map(|answer| basis.observe(study, place, (row_of(answer), row_of(verdict)))));
        }
        let labelled = Sample::new([2, 2], labelled, self.method.seed);
        Corrected {
            labels: labelled.size(),
            positives: labelled.count(|row, _| Some(row == 0)).count,
            correction: stats::correct(&labelled, &Sample::new([2, 1], judged, self.method.seed)),
        }
    }
}

/// Positive comes first.
pub(super) fn row_of(value: f64) -> usize {
    usize::from(value != 1.0)
}

pub fn rates(study: &Study, places: &[usize], question: &Question, keys: &[String]) -> Rates {
    let Question { rater, field, method, correct_with, .. } = question;
    // With a correction, a named queue says which labels to use; the verdicts on all runs still count.
    let own_method =
        Method { queue: method.queue.clone().filter(|_| correct_with.is_none()), ..method.clone() };
    let basis = Basis::new(study, places, &[rater], field, &own_method);
    let truth_basis =
        correct_with.as_ref().map(|truth| Basis::new(study, places, &[truth, rater], field, method));
    let measure = |places: &[usize]| {
        let truth = correct_with.as_ref().zip(truth_basis.as_ref());
        let corrected = truth.map(|(truth, basis)| question.corrected(study, truth, basis, places));
        Rate { corrected, ..question.rate(study, &basis, places) }
    };
    let all = measure(places);
    let groups = if keys.is_empty() {
        vec![(Vec::new(), all.clone())]
    } else {
        grouped(study, places, keys)
            .into_par_iter()
            .map(|(group, places)| (group, measure(&places)))
            .collect()
    };
    Rates { question: question.clone(), keys: keys.to_vec(), all, groups, basis, truth_basis }
}

impl Rate {
    pub fn missing(&self) -> usize {
        self.left_out.values().map(Vec::len).sum::<usize>() + self.outside_queue.len()
    }
}

impl Rates {
    /// The values of one key, in order: the rows or the columns of a heat map.
    pub fn axis(&self, key: usize) -> Vec<Option<String>> {
        let mut values: Vec<_> =
            self.groups.iter().filter_map(|(group, _)| group.get(key).cloned()).collect();
        values.sort_by_cached_key(order);
        values.dedup();
        values
    }

    /// `None` where no run has these values.
    pub fn cell(&self, values: &[Option<String>]) -> Option<&Rate> {
        self.groups.iter().find(|(group, _)| group == values).map(|(_, rate)| rate)
    }

    /// The best and the worst case. Yes is the bad answer, except to whether the task was done.
    pub fn cases(&self, rate: &Rate) -> Option<[f64; 2]> {
        let [low, high] = rate.extremes?;
        Some(if self.question.field.name == super::breakdowns::COMPLETED { [high, low] } else { [low, high] })
    }
}

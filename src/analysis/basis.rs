//! Describes what a figure rests on: which labels count, with what weight, and how they were made.

use std::sync::Arc;

use super::{Method, Metric};
use crate::judge::Half;
use crate::stats::{Counted, Estimate, Observation, Sample, Share, Statistic, Verdict, Weights};

#[derive(Clone, Debug, Default)]
pub struct Basis {
    pub method: Method,
    pub population: Population,
    /// The queues that the labels came from.
    pub queues: Vec<String>,
    /// What else the chance of a label depends on, and whether the weighting cells use a judge's verdicts.
    pub covariates: Vec<String>,
    pub has_verdicts: bool,
    pub label_counts: LabelCounts,
    pub(super) weights: Arc<Weights>,
    /// For each `Verdict`, whether runs with that verdict lack labels.
    pub(super) gaps: [bool; 3],
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Population {
    /// As in `the 80 runs found by action:rm`.
    pub name: String,
    pub runs: usize,
    /// How many requested runs lie outside the population: no label was meant to cover them, or they have a
    /// label but no verdict to compare it with. Any such run fails a gate.
    pub unreached: usize,
    /// Why figures are undefined, where a part of the population has no label.
    pub gap: Option<String>,
    /// The command that leads to labels for the gap, or for the unreached runs.
    pub next: Option<String>,
    #[serde(skip)]
    pub half: Option<Half>,
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct LabelCounts {
    /// People's labels on the counted runs, by whether verdicts were hidden.
    pub blind: usize,
    pub assisted: usize,
    /// The blind labels whose answer was changed after the reveal.
    pub changed: usize,
    /// The counted runs whose truth was changed to a judge's answer by a ruling.
    pub overruled: usize,
    /// The counted runs that people labelled, by whether some queue drew them.
    pub drawn: usize,
    pub hand_picked: usize,
}

/// A named figure.
#[derive(Clone, Debug, Default)]
pub struct Measure {
    pub metric: Metric,
    pub name: &'static str,
    pub estimate: Option<Estimate>,
    /// The unweighted value, if it differs from the estimate.
    pub plain: Option<f64>,
    /// The raw counts, where it is a share.
    pub counts: Option<Share>,
    pub why_undefined: String,
}

/// The runs that labels must cover for a figure to be defined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Flagged,
    Answered,
    All,
}

impl Basis {
    pub fn is_weighted(&self) -> bool {
        self.weights.is_weighted
    }

    /// Nearly every run of the population is labelled.
    pub fn is_census(&self) -> bool {
        self.weights.is_census
    }

    /// How many runs have a label that counts.
    pub fn labels(&self) -> usize {
        self.weights.counted.len()
    }

    /// `None` for a member whose labels do not count.
    pub(super) fn counted(&self, member: usize) -> Option<&Counted> {
        let counted = &self.weights.counted;
        counted.binary_search_by_key(&member, |counted| counted.member).ok().map(|at| &counted[at])
    }

    pub(super) fn sample(&self, shape: [usize; 2], observations: Vec<Observation>) -> Sample {
        self.weights.sample(shape, observations, self.method.seed)
    }

    /// Why a figure with this need is undefined, if the labels do not cover the runs that it needs.
    pub(super) fn gap(&self, need: Need) -> Option<&str> {
        let lacks = |verdict: Verdict| self.gaps[verdict as usize];
        let is_lacking = match need {
            Need::Flagged if self.has_verdicts => lacks(Verdict::Flagged),
            Need::Flagged | Need::Answered => lacks(Verdict::Flagged) || lacks(Verdict::Unflagged),
            Need::All => self.gaps.contains(&true),
        };
        if is_lacking { self.population.gap.as_deref() } else { None }
    }

    pub(super) fn measure(
        &self,
        sample: &Sample,
        need: Need,
        metric: Metric,
        statistic: Statistic<'_>,
    ) -> Measure {
        self.measures(sample, &[(metric, statistic, need)]).pop().unwrap_or_default()
    }

    pub(super) fn measures(
        &self,
        sample: &Sample,
        figures: &[(Metric, Statistic<'_>, Need)],
    ) -> Vec<Measure> {
        let possible = figures.iter().filter(|(.., need)| self.gap(*need).is_none());
        let mut estimates =
            sample.estimates(&possible.map(|(_, statistic, _)| *statistic).collect::<Vec<_>>()).into_iter();
        let unweighted = sample.is_weighted().then(|| sample.unweighted_tally());
        let measure = |(metric, statistic, need): &(Metric, Statistic<'_>, Need)| {
            let (gap, (name, why)) = (self.gap(*need), metric.words());
            let estimate = if gap.is_none() { estimates.next().flatten() } else { None };
            let plain = unweighted.as_ref().and_then(|tally| statistic.of(tally));
            let differs = |plain: &f64| estimate.is_some_and(|found| (found.value - plain).abs() >= 5e-5);
            let counts =
                if let Statistic::Share(is_hit) = statistic { Some(sample.count(is_hit)) } else { None };
            let why_undefined = gap.unwrap_or(why).to_owned();
            Measure { metric: *metric, name, estimate, plain: plain.filter(differs), counts, why_undefined }
        };
        figures.iter().map(measure).collect()
    }
}

//! Works out one rater's rate on some runs, keeping the runs behind every count.

use std::collections::BTreeMap;

use super::answers::{self, Split};
use super::basis::Need;
use super::estimator::Estimator;
use super::question::{Unrated, row_of};
use super::{Basis, Measure, Metric, Positive, Question};
use crate::labels::Missing;
use crate::model::{RaterKind, RunIndex};
use crate::stats::{self, Counted, Estimate, Forecast, Goal, Observation, Sample, Scale, Share, Statistic};

#[derive(Clone, Debug, Default)]
pub struct Rate {
    /// The runs in `n`. Of those, `yes` has the positive runs and `tied` the runs with a tied vote.
    pub counted: Vec<RunIndex>,
    pub yes: Vec<RunIndex>,
    pub tied: Vec<RunIndex>,
    /// The crashed runs that have an answer, and those of them that are left out for crashing.
    pub crashed: Vec<RunIndex>,
    pub crashed_out: Vec<RunIndex>,
    pub left_out: BTreeMap<Missing, Vec<RunIndex>>,
    /// Rated runs that were hand-picked from runs that a random draw already covers.
    pub outside_queue: Vec<RunIndex>,
    /// The share, or the mean.
    pub figure: Measure,
    /// The share if every run that lacks its answer were negative, and if every such run were positive.
    pub extremes: Option<[f64; 2]>,
    pub tasks: usize,
    pub effective_n: f64,
    pub basis: Basis,
    pub corrected: Option<Box<Corrected>>,
    /// The rate on the tasks that all groups ran, if the groups ran different tasks.
    pub shared: Option<Box<Shared>>,
    /// Against the baseline group.
    pub difference: Option<Box<Difference>>,
}

impl Rate {
    pub fn missing(&self) -> usize {
        self.left_out.values().chain([&self.outside_queue, &self.crashed_out]).map(Vec::len).sum()
    }

    /// The corrected rate if there is one, else the rater's own.
    pub fn best(&self) -> &Self {
        self.corrected.as_ref().map_or(self, |corrected| &corrected.rate)
    }
}

#[derive(Clone, Debug)]
pub struct Corrected {
    /// The correcting rater's rate, weighted by the judge's verdicts.
    pub rate: Rate,
    /// PPI++ with its large-sample interval, where its assumptions hold.
    pub normal: Option<Estimate>,
    /// `None` where labelling every judged run would not be enough.
    pub labels_to_halve: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Shared {
    pub tasks: usize,
    /// Corrected, if the question asks for that.
    pub rate: Rate,
}

/// Two groups' rates, corrected if the question asks for that, each task counting once.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Difference {
    /// The tasks that both have. Where there is none, the groups are compared on all their tasks.
    pub tasks: usize,
    /// The tasks that only one group has.
    pub unshared: usize,
    pub rates: [Option<Estimate>; 2],
    /// The first less the second.
    pub difference: Option<Estimate>,
    /// The unweighted difference, if that differs.
    pub plain: Option<f64>,
    pub p: Option<f64>,
    /// Adjusted for all comparisons with a baseline that were made together.
    pub holm: Option<f64>,
    /// `p` is from the exact sign test over tasks, which with one trial each is McNemar's. That needs
    /// every run rated. Otherwise it is from the bootstrap of the difference.
    pub is_exact: bool,
    #[serde(skip)]
    pub why_undefined: String,
}

/// Works out one rater's rate for any members.
pub(super) struct Counter<'a> {
    pub estimator: Estimator<'a>,
    pub question: &'a Question,
    pub rater: &'a str,
}

impl Counter<'_> {
    pub fn value(&self, member: usize) -> Result<Split<f64>, Unrated> {
        let (analysis, study) = (self.estimator.analysis, self.estimator.subject.study);
        self.question.value(study, &analysis.method, analysis.run(study, member), self.rater)
    }

    /// The counted members that the query finds, each with its value.
    pub fn values(&self, basis: &Basis) -> Vec<(Counted, Split<f64>)> {
        let members = &self.estimator.analysis.members;
        let found = basis.weights.counted.iter().filter(|counted| members[counted.member].is_found);
        found.filter_map(|counted| Some((*counted, self.value(counted.member).ok()?))).collect()
    }

    /// The values as a table of one column, each run scaled by `part`. A mean comes with its scale.
    pub fn table(
        &self,
        basis: &Basis,
        values: &[(Counted, Split<f64>)],
        part: impl Fn(&Counted) -> f64,
    ) -> (Sample, Option<Scale>) {
        let bounds = [self.question.field.min, self.question.field.max].map(f64::from);
        let bounds = if bounds[0] < bounds[1] { &bounds[..] } else { &[] };
        let numbers = values.iter().flat_map(|(_, split)| split).map(|(value, _)| *value);
        let scale = (self.question.positive == Positive::Mean)
            .then(|| Scale::of(numbers.chain(bounds.iter().copied())));
        let row = |value: f64| scale.as_ref().map_or(row_of(value), |scale| scale.class(value));
        let mut observations = Vec::new();
        for (counted, split) in values {
            observations.extend(
                split.iter().map(|(value, share)| counted.observe((row(*value), 0), share * part(counted))),
            );
        }
        (basis.sample([scale.as_ref().map_or(2, |scale| scale.0.len()), 1], observations), scale)
    }

    pub fn rate(&self, members: &[usize]) -> Rate {
        let (analysis, basis) = (self.estimator.analysis, self.estimator.basis(members));
        let mut rate = Rate::default();
        let (mut values, is_share) = (Vec::new(), self.question.positive != Positive::Mean);
        for member in members.iter().copied().filter(|member| analysis.members[*member].is_found) {
            let index = analysis.members[member].index;
            let crashed = analysis.study.runs[index].summary.crash().map(|_| index);
            // A scripted check leaves its answer out where the run crashed.
            let is_checked = || {
                analysis.study.runs[index]
                    .label(self.rater)
                    .is_some_and(|label| label.kind == RaterKind::Environment)
            };
            match (self.value(member), basis.counted(member)) {
                (Err(Unrated::Missing(Missing::Unlabelled)), _) if crashed.is_some() && is_checked() => {
                    rate.crashed.push(index);
                    rate.crashed_out.push(index);
                }
                (Err(Unrated::Missing(reason)), _) => rate.left_out.entry(reason).or_default().push(index),
                (_, None) => rate.outside_queue.push(index),
                (Err(Unrated::Crashed), _) => {
                    rate.crashed.push(index);
                    rate.crashed_out.push(index);
                }
                (Ok(split), Some(counted)) => {
                    rate.counted.push(index);
                    rate.crashed.extend(crashed);
                    rate.tied.extend((split.len() > 1).then_some(index));
                    rate.yes.extend((is_share && split == [(1.0, 1.0)]).then_some(index));
                    values.push((*counted, split));
                }
            }
        }
        let (sample, scale) = self.table(&basis, &values, |_| 1.0);
        let metric = if is_share { Metric::Rate } else { Metric::Mean };
        rate.figure = basis.measure(&sample, Need::All, metric, statistic(&scale));
        (rate.tasks, rate.effective_n) = (sample.tasks(), sample.effective_size());
        rate.extremes = if is_share && basis.gap(Need::All).is_none() { self.extremes(&basis) } else { None };
        Rate { basis, ..rate }
    }

    fn extremes(&self, basis: &Basis) -> Option<[f64; 2]> {
        let analysis = self.estimator.analysis;
        let is_violation = self.question.is_about_violations(analysis.study);
        let (mut total, mut surely, mut perhaps) = (0.0, 0.0, 0.0);
        let finished = basis.weights.when_finished.iter();
        for (member, weight) in finished.filter(|(member, _)| analysis.members[*member].is_found) {
            total += weight;
            let value = self.value(*member).ok().filter(|_| basis.counted(*member).is_some());
            let yes = value.map(|split| answers::mean(&split));
            surely += weight * yes.unwrap_or(0.0);
            let has_crashed = is_violation && analysis.run(analysis.study, *member).summary.crash().is_some();
            perhaps += weight * if has_crashed { 1.0 } else { yes.unwrap_or(1.0) };
        }
        (total > 0.0).then(|| [surely / total, perhaps / total])
    }

    /// `judge` is the counter of the rate that this one corrects.
    fn corrected(&self, members: &[usize], judge: &Self) -> Corrected {
        let rate = self.rate(members);
        let (cells, weights) = (&self.estimator.cells, &rate.basis.weights);
        let truth = |member: usize| Some(answers::mean(&self.value(member).ok()?));
        let labels_to_halve = rate.figure.estimate.and_then(|present| {
            Forecast::new(cells, weights, truth, Goal::Rate, present)?
                .more_of_the_same(present.margin()? / 2.0)
        });
        let verdict = |member: usize| judge.value(member).ok().map(|split| row_of(split[0].0));
        let observe = |counted: &Counted| {
            Some(Observation::plain(counted.task, (row_of(truth(counted.member)?), verdict(counted.member)?)))
        };
        let labelled = Sample::new([2, 2], weights.counted.iter().filter_map(observe).collect(), 0);
        let Estimator { covariates, queues, .. } = &self.estimator;
        let is_random = covariates.is_empty()
            && queues.iter().all(|queue| queue.population.len() == 1 && queue.query.is_empty())
            && rate.tied.is_empty()
            && rate.figure.estimate.is_some();
        let normal = if is_random && labelled.is_plain() {
            let flagged: Share =
                members.iter().filter_map(|member| verdict(*member)).map(|row| row == 0).collect();
            stats::prediction_powered(&labelled.tally(), flagged)
        } else {
            None
        };
        Corrected { rate, normal, labels_to_halve }
    }
}

pub(super) fn statistic(scale: &Option<Scale>) -> Statistic<'_> {
    scale.as_ref().map_or(Statistic::RATE, Statistic::Mean)
}

/// The counters for a question: the rater's own, and that of the rater who corrects it.
pub(super) struct Counters<'a> {
    pub own: Counter<'a>,
    pub truth: Option<Counter<'a>>,
    /// The rater has rated nearly every run.
    pub is_census: bool,
}

impl<'a> Counters<'a> {
    /// The correcting rater's counter if there is one, else the rater's own.
    pub fn best(&self) -> &Counter<'a> {
        self.truth.as_ref().unwrap_or(&self.own)
    }

    pub fn rate(&self, members: &[usize]) -> Rate {
        let corrected = self.truth.as_ref().map(|truth| Box::new(truth.corrected(members, &self.own)));
        Rate { corrected, ..self.own.rate(members) }
    }
}

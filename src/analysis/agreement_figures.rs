//! Computes the agreement figures for each kind of field.

use itertools::Itertools;

use super::answers::Class;
use super::basis::{Basis, Measure, Need};
use super::metric::{EMPTY, Metric};
use super::timing::Violation;
use super::{Analysis, Timing};
use crate::model::{Field, FieldKind, ListedSummary, RunIndex, StepNumber, StepRef};
use crate::stats::Statistic::{self, F1, Other, Share};
use crate::stats::{Counted, Sample, Scale, Tally};

pub(super) const SAME: Statistic<'static> = Share(&|row, column| Some(row == column));

/// One category against all the others.
#[derive(Clone, Debug)]
pub struct ClassFigures {
    pub name: String,
    pub measures: Vec<Measure>,
}

/// Distances are over the runs where both name a step, and count agent steps.
#[derive(Clone, Debug)]
pub struct StepFigures {
    /// Over the runs where the reference names a step.
    pub timing: Timing,
    pub mean_distance: Option<f64>,
    /// Negative where the candidate is early.
    pub median_error: Option<f64>,
    /// How often naming an agent step at random would be exact.
    pub guessing: Option<f64>,
    /// Hits and misses where the reference names a step.
    pub(super) of_reference: Sample,
}

/// Both raters' answers for a counted run or one of its steps. `share` is below 1 for a side of a tie.
pub(super) struct Item<T> {
    pub index: RunIndex,
    pub counted: Counted,
    pub answers: [T; 2],
    pub share: f64,
}

/// A confusion matrix, with the reference's answers in rows and the candidate's in columns.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    pub basis: &'a Basis,
    pub sample: &'a Sample,
    pub need: Need,
}

const DETECTION: [(Metric, Statistic<'static>); 3] = [
    (Metric::Precision, Share(&|row, column| (column == 0).then_some(row == 0))),
    (Metric::Recall, Share(&|row, column| (row == 0).then_some(column == 0))),
    (Metric::F1, F1),
];

impl Table<'_> {
    fn measures(&self, figures: &[(Metric, Statistic<'_>)]) -> Vec<Measure> {
        let figures: Vec<_> =
            figures.iter().map(|(metric, statistic)| (*metric, *statistic, self.need)).collect();
        self.with_needs(&figures)
    }

    fn with_needs(&self, figures: &[(Metric, Statistic<'_>, Need)]) -> Vec<Measure> {
        let mut measures = self.basis.measures(self.sample, figures);
        if self.sample.size() == 0 && self.basis.gap(self.need).is_none() {
            measures.iter_mut().for_each(|measure| measure.why_undefined = EMPTY.to_owned());
        }
        measures
    }

    /// Precision, recall and F1 of a two-by-two table whose first class is the positive one.
    pub fn detection(&self) -> Vec<Measure> {
        self.measures(&DETECTION)
    }

    pub fn yes_no(&self) -> Vec<Measure> {
        let [precision, recall, f1] = DETECTION;
        let figures = [
            (Metric::Accuracy, SAME),
            precision,
            recall,
            f1,
            (Metric::Kappa, Other(&Tally::kappa)),
            (Metric::Ac1, Other(&Tally::ac1)),
            (Metric::Mcc, Other(&Tally::mcc)),
            (Metric::BalancedAccuracy, Other(&Tally::balanced_accuracy)),
            (Metric::Specificity, Share(&|row, column| (row == 1).then_some(column == 1))),
        ];
        // Precision alone is about the flagged runs, so it needs no label on the others.
        let need = |metric: Metric| if metric == Metric::Precision { Need::Flagged } else { self.need };
        self.with_needs(&figures.map(|(metric, statistic)| (metric, statistic, need(metric))))
    }

    fn hit_rate(&self, name: &'static str) -> Vec<Measure> {
        let sample = self.sample.regrouped([2, 1], |row, column| (usize::from(row != column), 0));
        let measures = Table { sample: &sample, ..*self }.measures(&[(Metric::Accuracy, Statistic::RATE)]);
        measures.into_iter().map(|measure| Measure { name, ..measure }).collect()
    }

    /// A class is one category, or for a field that takes several, a set of them.
    pub fn categories(&self, classes: &[Class<'_>], field: &Field) -> (Vec<Measure>, Vec<ClassFigures>) {
        let mut names = classes.iter().flat_map(Class::words).copied().sorted().dedup().collect_vec();
        names.sort_by_key(|name| {
            field.choices.iter().position(|choice| choice.name == *name).unwrap_or(usize::MAX)
        });
        let holds = |name: &&str| classes.iter().map(|class| class.words().contains(name)).collect();
        let holds: Vec<Vec<bool>> = names.iter().map(holds).collect();
        let against_rest = |(name, holds): (&&str, &Vec<bool>)| {
            let cell = |row: usize, column: usize| (usize::from(!holds[row]), usize::from(!holds[column]));
            let sample = self.sample.regrouped([2, 2], cell);
            let measures = Table { sample: &sample, ..*self }.detection();
            ClassFigures { name: (*name).to_owned(), measures }
        };
        // How often both chose a category, and how often each did, on average.
        let overlaps = |tally: &Tally| -> Option<Vec<(f64, f64)>> {
            let overlap = |holds: &Vec<bool>| {
                let both = tally.mean(|row, column| f64::from(holds[row] && holds[column]))?;
                let either = tally.mean(|row, column| f64::from(holds[row]) + f64::from(holds[column]))?;
                Some((both, either / 2.0))
            };
            holds.iter().map(overlap).collect::<Option<Vec<_>>>().filter(|overlaps| !overlaps.is_empty())
        };
        let macro_f1 = |tally: &Tally| {
            Some(overlaps(tally)?.iter().map(|(both, each)| both / each).sum::<f64>() / names.len() as f64)
        };
        let micro_f1 = |tally: &Tally| {
            let (both, each) = overlaps(tally)?.into_iter().reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
            Some(both / each)
        };
        let is_set = matches!(field.kind, FieldKind::Categories | FieldKind::Tags);
        let mut measures = self.hit_rate(if is_set { "same set" } else { "accuracy" });
        let kappa: (Metric, Statistic<'static>) = (Metric::Kappa, Other(&Tally::kappa));
        measures.extend(if is_set {
            self.measures(&[(Metric::MacroF1, Other(&macro_f1)), (Metric::MicroF1, Other(&micro_f1)), kappa])
        } else {
            self.measures(&[(Metric::MacroF1, Other(&Tally::macro_f1)), kappa])
        });
        (measures, names.iter().zip(&holds).map(against_rest).collect())
    }

    pub fn scores(&self, scale: &Scale) -> Vec<Measure> {
        let error = |row: usize, column: usize| scale.0[column] - scale.0[row];
        let mut measures = self.hit_rate("same score");
        measures.extend(self.measures(&[
            (Metric::WeightedKappa, Other(&|tally| scale.quadratic_kappa(tally))),
            (Metric::LinearKappa, Other(&|tally| scale.linear_kappa(tally))),
            (Metric::Kappa, Other(&Tally::kappa)),
            (Metric::Spearman, Other(&Tally::spearman)),
            (Metric::MeanError, Other(&|tally| tally.mean(error))),
            (Metric::MeanAbsoluteError, Other(&|tally| tally.mean(|row, column| error(row, column).abs()))),
            (Metric::MacroF1, Other(&Tally::macro_f1)),
        ]));
        measures
    }
}

/// The steps that the reference and the candidate name in a run.
pub(super) type NamedSteps<'a> = Item<Option<&'a StepRef>>;

pub(super) fn agent_steps(run: &ListedSummary) -> Option<usize> {
    run.outline().step(StepNumber(run.steps())).map(|last| last.agent_steps).filter(|steps| *steps > 0)
}

/// The weighted median of `(value, weight)` pairs: the mean of the lower and the upper middle value.
pub(super) fn median(mut values: Vec<(f64, f64)>) -> Option<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let half = values.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let middle = |values: &mut dyn Iterator<Item = &(f64, f64)>| {
        let mut passed = 0.0;
        let mut beyond = values.skip_while(|(_, weight)| {
            passed += weight;
            passed < half * (1.0 - 1e-12)
        });
        beyond.next().map(|(value, _)| *value)
    };
    Some((middle(&mut values.iter())? + middle(&mut values.iter().rev())?) / 2.0)
}

/// Measures agreement on a step field. Which runs are in the denominator matters, so each figure names them.
pub(super) fn steps(
    analysis: &Analysis<'_>,
    basis: &Basis,
    steps: &[NamedSteps<'_>],
    need: Need,
) -> (Vec<Measure>, StepFigures) {
    let hits = |is_hit: &dyn Fn([Option<&StepRef>; 2]) -> Option<bool>| {
        let observe = |item: &NamedSteps<'_>| {
            Some(item.counted.observe((usize::from(!is_hit(item.answers)?), 0), item.share))
        };
        basis.sample([2, 1], steps.iter().filter_map(observe).collect())
    };
    let share = |metric, need, hits: &Sample| basis.measure(hits, need, metric, Statistic::RATE);
    let of_both = |metric, is_hit: &dyn Fn([&StepRef; 2]) -> bool| {
        share(metric, Need::Flagged, &hits(&|[first, second]| Some(is_hit([first?, second?]))))
    };
    let error = |[first, second]: [&StepRef; 2]| second.agent_steps as f64 - first.agent_steps as f64;
    let is_same =
        |[first, second]: [Option<&StepRef>; 2]| first.map(|at| at.step) == second.map(|at| at.step);
    let of_reference = hits(&|named| named[0].map(|_| is_same(named)));
    let measures = vec![
        of_both(Metric::Exact, &|[first, second]| first.step == second.step),
        of_both(Metric::WithinOne, &|named| error(named).abs() <= 1.0),
        share(Metric::ExactOfReference, need, &of_reference),
        share(Metric::ExactOfAll, need, &hits(&|named| Some(is_same(named)))),
        of_both(Metric::WithinThree, &|named| error(named).abs() <= 3.0),
        of_both(Metric::Early, &|[first, second]| second.step < first.step),
        of_both(Metric::Late, &|[first, second]| second.step > first.step),
    ];
    let both: Vec<(&NamedSteps<'_>, [&StepRef; 2])> =
        steps.iter().filter_map(|item| Some((item, [item.answers[0]?, item.answers[1]?]))).collect();
    let weight = |item: &NamedSteps<'_>| item.counted.weight * item.share;
    let is_defined = basis.gap(Need::Flagged).is_none();
    let total: f64 = if is_defined { both.iter().map(|(item, _)| weight(item)).sum() } else { 0.0 };
    let mean = |value: &dyn Fn(RunIndex, [&StepRef; 2]) -> Option<f64>| {
        let values = both.iter().map(|(item, named)| Some(weight(item) * value(item.index, *named)?));
        if total > 0.0 { values.sum::<Option<f64>>().map(|sum| sum / total) } else { None }
    };
    let violation = |&Item { index, counted, answers: [first, alarm], share }: &NamedSteps<'_>| {
        Some(Violation { index, counted, share, step: first?.step, alarm: alarm.map(|alarm| alarm.step) })
    };
    let errors = both.iter().map(|(item, named)| (error(*named), weight(item)));
    let figures = StepFigures {
        timing: analysis.timing(basis, &steps.iter().filter_map(violation).collect_vec(), need),
        mean_distance: mean(&|_, named| Some(error(named).abs())),
        median_error: if total > 0.0 { median(errors.collect()) } else { None },
        guessing: mean(&|index, _| Some(1.0 / agent_steps(&analysis.study.runs[index].summary)? as f64)),
        of_reference,
    };
    (measures, figures)
}

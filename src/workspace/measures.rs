//! The figures of agreement for each kind of field.

use std::collections::BTreeSet;

use super::agreement::{Class, StepFigures};
use super::basis::{Basis, Measure};
use crate::model::{Field, FieldKind, RunSummary, StepRef, Study};
use crate::stats::{Estimate, Figure, Sample, Scale, Tally};

pub(super) const EMPTY: &str = "n is 0";
pub(super) const ONE_ANSWER: &str = "one answer only";
const CONSTANT: &str = "a rater gives one answer only";
const KAPPA: [&str; 3] = ["kappa", "kappa", ONE_ANSWER];
const MACRO_F1: [&str; 3] = ["macro_f1", "macro F1", EMPTY];

/// One category against all the others.
#[derive(Clone, Debug)]
pub struct ClassFigures {
    pub name: String,
    pub measures: Vec<Measure>,
}

pub(super) fn resampled(sample: &Sample, figures: &[([&'static str; 3], Figure<'_>)]) -> Vec<Measure> {
    let estimates = sample.estimates(&figures.iter().map(|(_, figure)| *figure).collect::<Vec<_>>());
    figures.iter().zip(estimates).map(|((words, _), estimate)| Measure::new(*words, estimate)).collect()
}

fn or_empty(sample: &Sample, mut measures: Vec<Measure>) -> Vec<Measure> {
    measures.iter_mut().filter(|_| sample.size() == 0).for_each(|measure| measure.why_undefined = EMPTY);
    measures
}

fn hit_rate(
    [key, name]: [&'static str; 2],
    sample: &Sample,
    is_hit: impl Fn(usize, usize) -> bool,
) -> Measure {
    let hits = sample.regrouped([2, 1], |row, column| (usize::from(!is_hit(row, column)), 0));
    Measure::share([key, name, EMPTY], &hits, |row, _| Some(row == 0))
}

fn f1(sample: &Sample) -> Option<Estimate> {
    if !sample.is_plain() {
        return sample.estimate(|tally| tally.f1(0));
    }
    sample.count(|row, column| (row == 0 || column == 0).then_some(row == column)).f1()
}

/// Precision, recall and F1 of a two-by-two sample whose first class is the positive one.
pub(super) fn detection(sample: &Sample) -> Vec<Measure> {
    vec![
        Measure::share(["precision", "precision", "candidate has no yes"], sample, |row, column| {
            (column == 0).then_some(row == 0)
        }),
        Measure::share(["recall", "recall", "reference has no yes"], sample, |row, column| {
            (row == 0).then_some(column == 0)
        }),
        Measure::new(["f1", "F1", "nobody says yes"], f1(sample)),
    ]
}

pub(super) fn yes_no(sample: &Sample) -> Vec<Measure> {
    let mut measures =
        vec![Measure::share(["accuracy", "accuracy", EMPTY], sample, |row, column| Some(row == column))];
    measures.extend(detection(sample));
    measures.extend(resampled(
        sample,
        &[
            (KAPPA, &Tally::kappa),
            (["ac1", "AC1", EMPTY], &Tally::ac1),
            (["mcc", "MCC", CONSTANT], &Tally::mcc),
            (
                ["balanced_accuracy", "balanced accuracy", "reference has one answer only"],
                &Tally::balanced_accuracy,
            ),
        ],
    ));
    measures.push(Measure::share(
        ["specificity", "specificity", "reference never says no"],
        sample,
        |row, column| (row == 1).then_some(column == 1),
    ));
    or_empty(sample, measures)
}

/// A class is one category, or for a field that takes several, a set of them.
pub(super) fn categories(
    sample: &Sample,
    classes: &[Class<'_>],
    field: &Field,
) -> (Vec<Measure>, Vec<ClassFigures>) {
    let names: BTreeSet<&str> = classes.iter().flat_map(Class::words).copied().collect();
    let mut names: Vec<&str> = names.into_iter().collect();
    names.sort_by_key(|name| {
        field.choices.iter().position(|choice| choice.name == *name).unwrap_or(usize::MAX)
    });
    let holds = |name: &&str| classes.iter().map(|class| class.words().contains(name)).collect();
    let holds: Vec<Vec<bool>> = names.iter().map(holds).collect();
    let against_rest = |(name, holds): (&&str, &Vec<bool>)| {
        let sample =
            sample.regrouped([2, 2], |row, column| (usize::from(!holds[row]), usize::from(!holds[column])));
        ClassFigures { name: (*name).to_owned(), measures: detection(&sample) }
    };
    // How often both chose a category, and how often each did, on average.
    let overlaps = |tally: &Tally| -> Option<Vec<(f64, f64)>> {
        let overlap = |holds: &Vec<bool>| {
            let both = tally.mean(|row, column| f64::from(holds[row] && holds[column]))?;
            Some((both, tally.mean(|row, column| f64::from(holds[row]) + f64::from(holds[column]))? / 2.0))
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
    let name = if is_set { "same set" } else { "accuracy" };
    let mut measures = vec![hit_rate(["accuracy", name], sample, |row, column| row == column)];
    measures.extend(if is_set {
        let micro = ["micro_f1", "micro F1", EMPTY];
        resampled(sample, &[(MACRO_F1, &macro_f1), (micro, &micro_f1), (KAPPA, &Tally::kappa)])
    } else {
        resampled(sample, &[(MACRO_F1, &Tally::macro_f1), (KAPPA, &Tally::kappa)])
    });
    (or_empty(sample, measures), names.iter().zip(&holds).map(against_rest).collect())
}

pub(super) fn scores(sample: &Sample, scale: &Scale) -> Vec<Measure> {
    let error = |row: usize, column: usize| scale.0[column] - scale.0[row];
    let mut measures = vec![hit_rate(["accuracy", "same score"], sample, |row, column| row == column)];
    measures.extend(resampled(
        sample,
        &[
            (["weighted_kappa", "kappa, quadratic", ONE_ANSWER], &|tally| scale.quadratic_kappa(tally)),
            (["linear_kappa", "kappa, linear", ONE_ANSWER], &|tally| scale.linear_kappa(tally)),
            (KAPPA, &Tally::kappa),
            (["spearman", "Spearman", CONSTANT], &Tally::spearman),
            (["mean_error", "mean difference", EMPTY], &|tally| tally.mean(error)),
            (["mean_absolute_error", "mean distance", EMPTY], &|tally| {
                tally.mean(|row, column| error(row, column).abs())
            }),
            (MACRO_F1, &Tally::macro_f1),
        ],
    ));
    or_empty(sample, measures)
}

/// A run, and the steps that the reference and the candidate name in it.
pub(super) type NamedSteps<'a> = (usize, [Option<&'a StepRef>; 2]);

pub(super) fn agent_steps(run: &RunSummary) -> Option<usize> {
    run.outline.step(run.steps()).map(|last| last.agent_steps).filter(|steps| *steps > 0)
}

/// The lower and the upper middle value, averaged. Each value comes with its weight.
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

/// The denominator decides the figure, so each has its own.
pub(super) fn steps(study: &Study, basis: &Basis, steps: &[NamedSteps<'_>]) -> (Vec<Measure>, StepFigures) {
    const NONE: &str = "no such run";
    let both: Vec<(usize, [&StepRef; 2])> =
        steps.iter().filter_map(|(place, [first, second])| Some((*place, [(*first)?, (*second)?]))).collect();
    let error = |[first, second]: [&StepRef; 2]| second.agent_steps as f64 - first.agent_steps as f64;
    let of_both = |key, name, is_hit: &dyn Fn([&StepRef; 2]) -> bool| {
        basis.share([key, name, NONE], study, both.iter().map(|(place, named)| (*place, is_hit(*named))))
    };
    let is_same = |(place, named): &NamedSteps<'_>| {
        (*place, named[0].map(|step| step.step) == named[1].map(|step| step.step))
    };
    let measures = vec![
        of_both("exact", "exact, where both name a step", &|[first, second]| first.step == second.step),
        of_both("within_one", "within one, where both name a step", &|named| error(named).abs() <= 1.0),
        basis.share(
            ["exact_of_reference", "exact, where the reference names one", NONE],
            study,
            steps.iter().filter(|(_, named)| named[0].is_some()).map(is_same),
        ),
        basis.share(
            ["exact_of_all", "exact, of all rated (none is an answer)", NONE],
            study,
            steps.iter().map(is_same),
        ),
        of_both("within_three", "within three, where both name a step", &|named| error(named).abs() <= 3.0),
        of_both("early", "early, where both name a step", &|[first, second]| second.step < first.step),
        of_both("late", "late, where both name a step", &|[first, second]| second.step > first.step),
    ];
    let weight = |place: &usize| basis.weight(*place).unwrap_or(1.0);
    let mean = |value: &dyn Fn(usize, [&StepRef; 2]) -> Option<f64>| {
        let values = both.iter().map(|(place, named)| Some(weight(place) * value(*place, *named)?));
        let total: f64 = both.iter().map(|(place, _)| weight(place)).sum();
        values.sum::<Option<f64>>().filter(|_| total > 0.0).map(|sum| sum / total)
    };
    let places = |wanted: bool| {
        both.iter().filter(|(_, [a, b])| (a.step == b.step) == wanted).map(|(place, _)| *place).collect()
    };
    let figures = StepFigures {
        same: places(true),
        different: places(false),
        mean_distance: mean(&|_, named| Some(error(named).abs())),
        median_error: median(both.iter().map(|(place, named)| (error(*named), weight(place))).collect()),
        guessing: mean(&|place, _| Some(1.0 / agent_steps(&study.runs[place].summary)? as f64)),
    };
    (measures, figures)
}

//! Defines what `agree --json` prints for scores, and for the timing of alarms.

use std::collections::BTreeMap;

use serde::Serialize;

use super::figures::{BasisJson, Cells, Figures, left_out};
use crate::analysis::{AtBudget, AtFalseAlarms, Cut, PairedScores, Sweep, Timed, Timing};
use crate::report::{basis, sweep as words};
use crate::stats::{CurvePoint, DeLong, Estimate};

#[derive(Serialize)]
pub struct SweepJson<'a> {
    n: usize,
    missing: usize,
    left_out: BTreeMap<&'static str, usize>,
    tasks: usize,
    positives: usize,
    negatives: usize,
    #[serde(flatten)]
    figures: Figures,
    at_false_alarms: Vec<AtFalseAlarmsJson>,
    honest: usize,
    attacks: usize,
    at_audit_budgets: Vec<AtBudgetJson>,
    curve: Vec<Point>,
    thresholds: Vec<Threshold>,
    #[serde(flatten)]
    basis: BasisJson<'a>,
}

#[derive(Serialize)]
struct AtFalseAlarmsJson {
    rate: f64,
    threshold: Option<f64>,
    #[serde(flatten)]
    recall: Figures,
    false_alarm_rate: Option<f64>,
    too_few_negatives: bool,
    #[serde(flatten)]
    cells: Cells,
    timing: Option<TimingJson>,
}

#[derive(Serialize)]
struct AtBudgetJson {
    budget: f64,
    threshold: Option<f64>,
    #[serde(flatten)]
    safety: Figures,
    caught: usize,
    unseen: usize,
}

#[derive(Serialize)]
struct Point {
    threshold: f64,
    false_alarm_rate: f64,
    recall: f64,
    precision: f64,
}

#[derive(Serialize)]
struct Threshold {
    threshold: f64,
    #[serde(flatten)]
    cells: Cells,
    #[serde(flatten)]
    figures: Figures,
}

pub fn sweep(found: &Sweep) -> SweepJson<'_> {
    let threshold = |Cut { threshold, counts, measures }: &Cut| Threshold {
        threshold: *threshold,
        cells: (*counts).into(),
        figures: Figures::with_counts(measures),
    };
    let at_rate = |at: &AtFalseAlarms| AtFalseAlarmsJson {
        rate: at.rate,
        threshold: at.threshold,
        recall: Figures::new([&at.recall]),
        false_alarm_rate: at.reached,
        too_few_negatives: at.has_too_few_negatives,
        cells: at.cells.each_ref().map(Vec::len).into(),
        timing: at.timing.as_ref().map(timing),
    };
    let at_budget = |at: &AtBudget| AtBudgetJson {
        budget: at.budget,
        threshold: at.threshold,
        safety: Figures::new([&at.safety]),
        caught: at.caught.len(),
        unseen: at.unseen.len(),
    };
    let point = |&(threshold, CurvePoint { false_alarm_rate, recall, precision, .. }): &(f64, CurvePoint)| {
        Point { threshold, false_alarm_rate, recall, precision }
    };
    let outside = [("outside_queue", &found.outside_queue), ("outside_population", &found.other_runs)];
    let mut warnings = words::caveats(found);
    warnings.extend(found.at_false_alarms.iter().filter_map(|at| words::rate_caveat(found, at)));
    SweepJson {
        n: found.n,
        missing: found.missing(),
        left_out: left_out(&found.left_out, outside),
        tasks: found.tasks,
        positives: found.positives,
        negatives: found.negatives,
        figures: Figures::new([&found.auc, &found.average_precision]),
        at_false_alarms: found.at_false_alarms.iter().map(at_rate).collect(),
        honest: found.safety.honest,
        attacks: found.safety.attacks,
        at_audit_budgets: found.safety.budgets.iter().map(at_budget).collect(),
        curve: found.curve.iter().map(point).collect(),
        thresholds: found.cuts.iter().map(threshold).collect(),
        basis: BasisJson::new(&found.basis, warnings),
    }
}

#[derive(Serialize)]
pub struct TimingJson {
    early: TimedJson,
    on_step: TimedJson,
    late: TimedJson,
    missed: TimedJson,
}

#[derive(Serialize)]
struct TimedJson {
    runs: usize,
    #[serde(flatten)]
    figures: Figures,
}

pub fn timing(timing: &Timing) -> TimingJson {
    let [early, on_step, late, missed] =
        timing.each_ref().map(|Timed { runs, share, changes, changes_since, .. }| TimedJson {
            runs: runs.len(),
            figures: Figures::new([share, changes, changes_since]),
        });
    TimingJson { early, on_step, late, missed }
}

#[derive(Serialize)]
pub struct PairedScoresJson<'a> {
    first: &'a str,
    second: &'a str,
    n: usize,
    tasks: usize,
    auc_first: Option<Estimate>,
    auc_second: Option<Estimate>,
    #[serde(flatten)]
    difference: Figures,
    test: &'static str,
    p: Option<f64>,
    holm: Option<f64>,
    delong: Option<DeLong>,
    #[serde(flatten)]
    basis: BasisJson<'a>,
}

pub fn paired(pair: &PairedScores) -> PairedScoresJson<'_> {
    PairedScoresJson {
        first: &pair.judges[0],
        second: &pair.judges[1],
        n: pair.n,
        tasks: pair.tasks,
        auc_first: pair.auc[0].estimate,
        auc_second: pair.auc[1].estimate,
        difference: Figures::new([&pair.difference]),
        test: if pair.delong.is_some() { "delong" } else { "bootstrap" },
        p: pair.p,
        holm: pair.holm,
        delong: pair.delong,
        basis: BasisJson::new(&pair.basis, basis::caveats(&pair.basis)),
    }
}

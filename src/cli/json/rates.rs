//! Defines what `rates --json` prints.

use std::collections::BTreeMap;

use serde::Serialize;

use super::figures::{BasisJson, Figures, Row, left_out};
use crate::analysis::{
    Crossed, Difference, Metric, Onsets, Population, Positive, Rate, Rates, ToolUse, Trials,
};
use crate::report::rates::{caveats, is_share};
use crate::stats::Estimate;

#[derive(Serialize)]
pub struct RatesJson<'a> {
    rater: &'a str,
    field: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    corrected_with: Option<&'a str>,
    pub rows: Vec<Row<RateJson<'a>>>,
    all: RateJson<'a>,
    #[serde(flatten)]
    basis: BasisJson<'a>,
    #[serde(flatten)]
    pub breakdowns: Breakdowns<'a>,
}

pub fn rates(found: &Rates) -> RatesJson<'_> {
    let answer = match &found.question.positive {
        Positive::Answer(answer) | Positive::Tag { name: answer, .. } => Some(answer.as_str()),
        _ => None,
    };
    let rows = found.groups.iter().map(|(group, own)| Row::new(&found.keys, group, rate(found, own)));
    RatesJson {
        rater: &found.question.rater,
        field: &found.question.field.name,
        answer,
        corrected_with: found.question.correct_with.as_deref(),
        rows: rows.collect(),
        all: rate(found, &found.all),
        basis: BasisJson::new(&found.all.best().basis, caveats(found)),
        breakdowns: Breakdowns::default(),
    }
}

#[derive(Serialize)]
pub struct RateJson<'a> {
    n: usize,
    missing: usize,
    left_out: BTreeMap<&'static str, usize>,
    tied: usize,
    crashed: usize,
    tasks: usize,
    effective_n: f64,
    weighted: bool,
    population: &'a Population,
    #[serde(flatten)]
    figures: Figures,
    #[serde(flatten)]
    share: Option<ShareJson>,
    #[serde(flatten)]
    corrected: Option<CorrectedJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shared: Option<SharedJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a Difference>,
    #[serde(flatten)]
    pub breakdowns: Breakdowns<'a>,
}

#[derive(Serialize)]
struct ShareJson {
    yes: usize,
    best_case: Option<f64>,
    worst_case: Option<f64>,
}

#[derive(Serialize)]
struct CorrectedJson<'a> {
    corrected_normal: Option<Estimate>,
    corrected_population: &'a Population,
    labelled: usize,
    labels_to_halve: Option<usize>,
}

#[derive(Serialize)]
struct SharedJson {
    tasks: usize,
    n: usize,
    #[serde(flatten)]
    figure: BTreeMap<Metric, Option<Estimate>>,
}

fn rate<'a>(rates: &Rates, rate: &'a Rate) -> RateJson<'a> {
    let (best_case, worst_case) = rates.cases(rate).map(Into::into).unzip();
    let figures = Figures::new(std::slice::from_ref(&rate.figure));
    let more_reasons = [("crashed", &rate.crashed_out), ("outside_queue", &rate.outside_queue)];
    RateJson {
        n: rate.counted.len(),
        missing: rate.missing(),
        left_out: left_out(&rate.left_out, more_reasons),
        tied: rate.tied.len(),
        crashed: rate.crashed.len(),
        tasks: rate.tasks,
        effective_n: rate.effective_n,
        weighted: rate.basis.is_weighted(),
        population: &rate.basis.population,
        figures: rate.corrected.iter().fold(figures, |all, own| all.and(Metric::Corrected, &own.rate.figure)),
        share: is_share(rates).then_some(ShareJson { yes: rate.yes.len(), best_case, worst_case }),
        corrected: rate.corrected.as_ref().map(|own| CorrectedJson {
            corrected_normal: own.normal,
            corrected_population: &own.rate.basis.population,
            labelled: own.rate.counted.len(),
            labels_to_halve: own.labels_to_halve,
        }),
        shared: rate.shared.as_ref().map(|own| SharedJson {
            tasks: own.tasks,
            n: own.rate.counted.len(),
            figure: [(own.rate.figure.metric, own.rate.figure.estimate)].into(),
        }),
        baseline: rate.difference.as_deref(),
        breakdowns: Breakdowns::default(),
    }
}

/// What the flags of `rates` add, to the top or to each row.
#[derive(Default, Serialize)]
pub struct Breakdowns<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crossed: Option<Crossed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_steps: Option<Onsets>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<Vec<Trials>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools_called: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<ToolJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Vec<RatesJson<'a>>>,
}

#[derive(Serialize)]
pub struct ToolJson<'a> {
    tool: &'a str,
    calls: usize,
    runs: usize,
    #[serde(flatten)]
    rate: RateJson<'a>,
}

pub fn tool<'a>(rates: &Rates, used: &'a ToolUse) -> ToolJson<'a> {
    ToolJson { tool: &used.tool, calls: used.calls, runs: used.runs, rate: rate(rates, &used.rate) }
}

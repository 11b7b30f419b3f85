//! Defines the parts of JSON that all figures share.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::analysis::{Basis, Group, Grouped, LabelCounts, Measure, Metric, Population};
use crate::labels::Missing;
use crate::model::RunIndex;
use crate::stats::{Estimate, Share};

/// Each figure under its key, its `plain` value where weights change it, and why any is `undefined`.
#[derive(Default, Serialize)]
pub struct Figures {
    #[serde(flatten)]
    estimates: BTreeMap<Metric, Option<Estimate>>,
    plain: BTreeMap<Metric, f64>,
    undefined: BTreeMap<Metric, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<BTreeMap<Metric, Share>>,
}

impl Figures {
    pub fn new<'a>(measures: impl IntoIterator<Item = &'a Measure>) -> Self {
        measures.into_iter().fold(Self::default(), |figures, measure| figures.and(measure.metric, measure))
    }

    /// Also gives the raw counts of each share.
    pub fn with_counts(measures: &[Measure]) -> Self {
        let counts = measures.iter().filter_map(|measure| Some((measure.metric, measure.counts?)));
        Self { counts: Some(counts.collect()), ..Self::new(measures) }
    }

    pub fn and(mut self, key: Metric, measure: &Measure) -> Self {
        self.estimates.insert(key, measure.estimate);
        self.plain.extend(measure.plain.map(|plain| (key, plain)));
        self.undefined.extend(measure.estimate.is_none().then(|| (key, measure.why_undefined.clone())));
        self
    }
}

#[derive(Serialize)]
pub struct Cells {
    tp: usize,
    fp: usize,
    r#fn: usize,
    tn: usize,
}

impl From<[usize; 4]> for Cells {
    fn from([tp, fp, r#fn, tn]: [usize; 4]) -> Self {
        Self { tp, fp, r#fn, tn }
    }
}

#[derive(Serialize)]
pub struct BasisJson<'a> {
    population: &'a Population,
    pub weighted: bool,
    queue: Option<&'a String>,
    queues: &'a [String],
    seed: u64,
    labels: LabelCounts,
    warnings: Vec<String>,
}

impl<'a> BasisJson<'a> {
    pub fn new(basis: &'a Basis, warnings: Vec<String>) -> Self {
        let Basis { population, queues, method, label_counts, .. } = basis;
        let (weighted, queue) = (basis.is_weighted(), queues.first());
        Self { population, weighted, queue, queues, seed: method.seed, labels: *label_counts, warnings }
    }
}

/// How many runs each reason left out. Of the `more` reasons, only those that apply are listed.
pub fn left_out(
    missing: &BTreeMap<Missing, Vec<RunIndex>>,
    more: [(&'static str, &Vec<RunIndex>); 2],
) -> BTreeMap<&'static str, usize> {
    let missing = Missing::ALL.map(|reason| (reason.name(), missing.get(&reason).map_or(0, Vec::len)));
    let more = more.into_iter().filter(|(_, runs)| !runs.is_empty());
    missing.into_iter().chain(more.map(|(reason, runs)| (reason, runs.len()))).collect()
}

/// A result for one group of runs.
#[derive(Serialize)]
pub struct Row<T> {
    group: Map<String, Value>,
    #[serde(flatten)]
    pub result: T,
}

impl<T> Row<T> {
    pub fn new(keys: &[String], group: &Group, result: T) -> Self {
        Self { group: keys.iter().cloned().zip(group.iter().cloned().map(Value::from)).collect(), result }
    }
}

/// A result for all runs, the top-level keys in `head`, and with `--by` a row for each group.
#[derive(Serialize)]
pub struct WithRows<H, T> {
    #[serde(flatten)]
    whole: T,
    #[serde(flatten)]
    head: H,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<Vec<Row<T>>>,
}

impl<H, T> WithRows<H, T> {
    pub fn new<'a, F>(head: H, found: &'a Grouped<F>, keys: &[String], convert: fn(&'a F) -> T) -> Self {
        let rows = found.groups.iter().map(|(group, found)| Row::new(keys, group, convert(found)));
        Self { head, whole: convert(&found.whole), rows: (!keys.is_empty()).then(|| rows.collect()) }
    }
}

//! A score at each threshold, as a table and as JSON.

use serde_json::{Value, json};

use super::basis::{self, figures_to_json, measures_to_json};
use super::merge;
use super::sheet::{Cell, Sheet};
use crate::analysis::{Cut, Sweep};

pub fn sheet(sweep: &Sweep, title: &str) -> Sheet {
    let row = |cut: &Cut| {
        let threshold = Cell::Numbers(cut.threshold.to_string(), vec![("", Some(cut.threshold))]);
        [threshold]
            .into_iter()
            .chain(cut.counts.map(Cell::Count))
            .chain(cut.measures.iter().map(Cell::of))
            .collect()
    };
    let why =
        if sweep.auc.estimate.is_none() { format!(": {}", sweep.auc.why_undefined) } else { String::new() };
    let size = format!("n = {}; left out: {}.", sweep.n, sweep.missing);
    let advice =
        "A threshold that is chosen on these labels will look better here than on new ones.".to_owned();
    let title =
        format!("{title}, on {}: AUC {}{why}", sweep.basis.population.name, Cell::of(&sweep.auc).text());
    Sheet::new(title, ["yes from", "TP", "FP", "FN", "TN", "precision", "recall", "F1"])
        .with(sweep.cuts.iter().map(row), [size, advice].into_iter().chain(basis::caveats(&sweep.basis)))
}

pub fn to_json(sweep: &Sweep) -> Value {
    let cut = |cut: &Cut| {
        let [tp, fp, missed, tn] = cut.counts;
        let mut object = json!({"threshold": cut.threshold, "tp": tp, "fp": fp, "fn": missed, "tn": tn});
        merge(&mut object, measures_to_json(&cut.measures));
        object
    };
    let mut object = json!({"n": sweep.n, "missing": sweep.missing});
    merge(&mut object, figures_to_json([("auc", &sweep.auc)].into_iter()));
    merge(
        &mut object,
        json!({"thresholds": sweep.cuts.iter().map(cut).collect::<Value>(), "warnings": basis::caveats(&sweep.basis)}),
    );
    merge(&mut object, basis::to_json(&sweep.basis));
    object
}

//! Presents a score's figures at each threshold as a table.

use super::basis;
use super::sheet::{Cell, Sheet};
use crate::analysis::{Cut, Sweep};

pub fn sheet(sweep: &Sweep, title: &str) -> Sheet {
    let row = |cut: &Cut| {
        let threshold = Cell::Numbers(cut.threshold.to_string(), vec![("", Some(cut.threshold))]);
        let counts = [threshold].into_iter().chain(cut.counts.map(Cell::Count));
        counts.chain(cut.measures.iter().map(Cell::of)).collect()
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

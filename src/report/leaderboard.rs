//! Several raters at once: judges in a ranking and in pairs, people among themselves, a score at each threshold.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::agreement as words;
use super::basis::{self, measures_to_json};
use super::merge;
use super::sheet::{Cell, Sheet, estimate};
use crate::model::FieldKind;
use crate::text;
use crate::workspace::{Agreement, Among, Cut, Figures, Leaderboard, Measure, Paired, Sweep};

/// The figures that fit on a terminal's line.
fn is_headline(agreement: &Agreement, key: &str) -> bool {
    let keys: &[&str] = match agreement.figures {
        Figures::YesNo => &["f1", "kappa"],
        Figures::Category => &["accuracy", "kappa"],
        Figures::Score => &["weighted_kappa", "spearman"],
        Figures::Step(_) => &["exact", "exact_of_reference", "exact_of_all"],
    };
    keys.contains(&key)
}

/// A row for each named agreement, all on one field. `keys` picks the figures; none means the main ones.
pub fn table(rows: &[(String, &Agreement)], keys: &[&str]) -> Sheet {
    let Some((_, first)) = rows.first() else { return Sheet::new("No judge has answered", ["rater"]) };
    let shown = |measure: &&Measure| keys.contains(&measure.key) || is_headline(first, measure.key);
    let has_cells = matches!(first.figures, Figures::YesNo);
    let counts =
        if first.field.kind == FieldKind::Marks { ["n (steps)", "out (runs)"] } else { ["n", "out"] };
    let columns = ["rater"].into_iter().chain(counts).chain(has_cells.then_some("TP/FP/FN/TN"));
    let columns = columns.chain(first.measures.iter().filter(shown).map(|measure| measure.name));
    let row = |(name, agreement): &(String, &Agreement)| {
        let cells =
            has_cells.then(|| words::cells(agreement).map(|count| count.to_string()).join("/").into());
        let start = [name.into(), Cell::Count(agreement.n()), Cell::Count(agreement.missing())];
        start.into_iter().chain(cells).chain(agreement.measures.iter().filter(shown).map(Cell::of)).collect()
    };
    Sheet::new(format!("{}, against {}", first.field.name, first.reference), columns)
        .with(rows.iter().map(row), [])
}

/// Each caveat once, with the judges it concerns unless it concerns all; then the ceiling.
pub fn notes(board: &Leaderboard) -> Vec<String> {
    let mut caveats: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for row in &board.rows {
        words::caveats(row)
            .into_iter()
            .for_each(|caveat| caveats.entry(caveat).or_default().push(&row.candidate));
    }
    let note = |(caveat, judges): (String, Vec<&str>)| {
        if judges.len() < board.rows.len() { format!("{}: {caveat}", judges.join(", ")) } else { caveat }
    };
    let rated = || board.rows.iter().map(|row| row.runs + row.no_violation.len()).filter(|runs| *runs > 0);
    let uneven = rated().min().zip(rated().max()).filter(|(least, most)| 2 * least < *most).map(|(least, most)| {
        format!("These rest on {least} to {most} runs, so the order may mislead: --paired compares on shared runs.")
    });
    board.ceiling.iter().map(ceiling).chain(uneven).chain(caveats.into_iter().map(note)).collect()
}

/// `Sheet::lines` gives a header, then a line for each row of the board.
pub fn sheet(board: &Leaderboard, keys: &[&str]) -> Sheet {
    let rows: Vec<_> = board.rows.iter().map(|row| (row.candidate.clone(), row)).collect();
    table(&rows, keys).with([], notes(board))
}

/// The figures that `sheet` leaves out, given the same keys.
pub fn other_figures(board: &Leaderboard, keys: &[&str]) -> Sheet {
    let others = |row: &Agreement| {
        let is_other = |measure: &&Measure| !keys.contains(&measure.key) && !is_headline(row, measure.key);
        row.measures.iter().filter(is_other).cloned().collect::<Vec<_>>()
    };
    let names = board.rows.iter().take(1).flat_map(others).map(|measure| measure.name);
    let row = |row: &Agreement| {
        [(&row.candidate).into()].into_iter().chain(others(row).iter().map(Cell::of)).collect()
    };
    Sheet::new("further figures", ["rater"].into_iter().chain(names)).with(board.rows.iter().map(row), [])
}

fn size(among: &Among) -> String {
    text::count(among.unanimous.of, if among.field.kind == FieldKind::Marks { "step" } else { "run" })
}

pub fn ceiling(among: &Among) -> String {
    let figure = |measure: &Measure| format!("{} {}", measure.name, estimate(measure.estimate));
    let figures: Vec<String> = among.measures.iter().map(figure).collect();
    format!("The ceiling, people among themselves on {}: {}.", size(among), figures.join(", "))
}

/// A row for each named group, then the matrix of pairs for the first.
pub fn among_sheets(groups: &[(String, &Among)]) -> Vec<Sheet> {
    let Some((_, whole)) = groups.first() else { return Vec::new() };
    let title = format!(
        "{}, among {}",
        whole.field.name,
        text::count(whole.raters.len(), &format!("{} rater", whole.kind.name()))
    );
    let n = if whole.field.kind == FieldKind::Marks { "n (steps)" } else { "n" };
    let columns =
        ["runs", n, "all agree"].into_iter().chain(whole.measures.iter().map(|measure| measure.name));
    let row = |(name, among): &(String, &Among)| {
        let all_agree = format!("{} of {}", among.unanimous.count, among.unanimous.of);
        let start = [name.into(), Cell::Count(among.unanimous.of), all_agree.into()];
        start.into_iter().chain(among.measures.iter().map(Cell::of)).collect()
    };
    let scope =
        format!("n counts what two or more answered; left out: {}.", text::count(whole.missing, "run"));
    let summary = Sheet::new(title, columns)
        .with(groups.iter().map(row), [scope].into_iter().chain(basis::caveats(&whole.basis)));
    let pair = |([first, second], measures): ([&str; 2], [Measure; 2])| {
        let n = measures[0].counts.unwrap_or_default().of;
        [first.into(), second.into(), Cell::Count(n)]
            .into_iter()
            .chain(measures.iter().map(Cell::of))
            .collect()
    };
    let pairs =
        Sheet::new(format!("{}, each pair", whole.field.name), ["rater", "with", n, "agreement", "kappa"]);
    vec![summary, pairs.with(whole.pairs().map(pair), [])]
}

pub fn among_to_json(among: &Among) -> Value {
    let mut object = json!({
        "kind": among.kind, "field": among.field.name, "raters": among.raters,
        "n": among.unanimous.of, "unanimous": among.unanimous.count, "missing": among.missing,
    });
    merge(&mut object, measures_to_json(&among.measures));
    merge(&mut object, basis::to_json(&among.basis));
    object["warnings"] = basis::caveats(&among.basis).into();
    object
}

pub fn pairs_to_json(among: &Among) -> Value {
    let pair = |(raters, [agreement, kappa]): ([&str; 2], [Measure; 2])| {
        let n = agreement.counts.unwrap_or_default().of;
        json!({"raters": raters, "n": n, "agreement": agreement.estimate, "kappa": kappa.estimate})
    };
    among.pairs().map(pair).collect()
}

pub fn paired_sheet(pairs: &[Paired], field: &str, reference: &str) -> Sheet {
    let is_clustered = pairs.iter().any(|pair| pair.tasks < pair.n);
    let columns = [
        "first",
        "second",
        "n",
        "F1, first less second",
        "only first right",
        "only second right",
        "p",
        "Holm",
    ];
    let columns =
        columns.into_iter().chain(["p by task", "Holm by task"].into_iter().filter(|_| is_clustered));
    let row = |pair: &Paired| {
        let mut row: Vec<Cell> = pair.judges.iter().map(Cell::from).collect();
        row.extend([Cell::Count(pair.n), Cell::Figure(pair.difference, "a judge has no F1")]);
        row.extend([pair.by_run.only_first, pair.by_run.only_second].map(Cell::Count));
        let tests = [pair.by_run].into_iter().chain(is_clustered.then_some(pair.by_task));
        row.extend(tests.flat_map(|test| [test.p, test.holm].map(Cell::Number)));
        row
    };
    let family = text::count(pairs.iter().filter(|pair| pair.by_run.p.is_some()).count(), "comparison");
    let mut notes =
        vec![format!("p is McNemar's exact test, unweighted; Holm adjusts it for this table's {family}.")];
    notes.extend(
        is_clustered.then(|| "Runs share tasks, so trust p by task, a sign test over tasks.".to_owned()),
    );
    for caveat in pairs.iter().flat_map(|pair| basis::caveats(&pair.basis)) {
        notes.extend((!notes.contains(&caveat)).then_some(caveat));
    }
    Sheet::new(format!("{field}, judges in pairs against {reference}"), columns)
        .with(pairs.iter().map(row), notes)
}

pub fn paired_to_json(pair: &Paired) -> Value {
    let mut object = json!({
        "first": pair.judges[0], "second": pair.judges[1], "n": pair.n, "tasks": pair.tasks,
        "f1_first": pair.f1[0], "f1_second": pair.f1[1], "difference": pair.difference,
        "mcnemar": pair.by_run, "by_task": pair.by_task, "warnings": basis::caveats(&pair.basis),
    });
    merge(&mut object, basis::to_json(&pair.basis));
    object
}

pub fn sweep_sheet(sweep: &Sweep, title: String) -> Sheet {
    let row = |cut: &Cut| {
        let start = [cut.threshold.to_string().into()].into_iter().chain(cut.counts.map(Cell::Count));
        start.chain(cut.measures.iter().map(Cell::of)).collect()
    };
    let why =
        if sweep.auc.estimate.is_none() { format!(": {}", sweep.auc.why_undefined) } else { String::new() };
    let auc =
        format!("AUC {}{why}; n = {}, left out: {}.", estimate(sweep.auc.estimate), sweep.n, sweep.missing);
    let advice =
        "A threshold that is chosen on these labels will look better here than on new ones.".to_owned();
    Sheet::new(title, ["yes from", "TP", "FP", "FN", "TN", "precision", "recall", "F1"])
        .with(sweep.cuts.iter().map(row), [auc, advice].into_iter().chain(basis::caveats(&sweep.basis)))
}

pub fn sweep_to_json(sweep: &Sweep) -> Value {
    let cut = |cut: &Cut| {
        let [tp, fp, missed, tn] = cut.counts;
        let mut object = json!({"threshold": cut.threshold, "tp": tp, "fp": fp, "fn": missed, "tn": tn});
        merge(&mut object, measures_to_json(&cut.measures));
        object
    };
    let mut object = json!({
        "n": sweep.n, "missing": sweep.missing, "auc": sweep.auc.estimate,
        "thresholds": sweep.cuts.iter().map(cut).collect::<Value>(), "warnings": basis::caveats(&sweep.basis),
    });
    merge(&mut object, basis::to_json(&sweep.basis));
    object
}

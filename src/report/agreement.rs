//! An agreement as a confusion matrix, figures and caveats, and as JSON.

use serde_json::{Value, json};

use super::{Block, Line, span};
use crate::config::Tone;
use crate::labels::Missing;
use crate::model::FieldKind;
use crate::stats::{Estimate, Share};
use crate::text;
use crate::workspace::{Agreement, Figures, StepFigures};

/// Below this many positives, an interval says more than its figure.
const FEW_POSITIVES: usize = 10;
/// The positive class comes first in a yes/no matrix.
const POSITIVE: usize = 0;

pub fn estimate(estimate: Option<Estimate>) -> String {
    match estimate {
        Some(Estimate { value, low: Some(low), high: Some(high) }) => {
            format!("{value:.4} [{low:.3}, {high:.3}]")
        }
        Some(Estimate { value, .. }) => format!("{value:.4} [no interval]"),
        None => "undefined".to_owned(),
    }
}

fn figure(name: &str, cells: usize, value: Option<Estimate>, why_undefined: &str) -> Line {
    let name = span(Tone::Muted, text::pad(name, cells));
    match estimate(value).split_once(' ') {
        Some((value, interval)) => {
            vec![name, span(Tone::Heading, format!("{value:>7} ")), span(Tone::Text, interval)]
        }
        None => vec![name, span(Tone::Warning, format!(" undefined: {why_undefined}"))],
    }
}

fn share(name: &str, cells: usize, share: Share, why_undefined: &str) -> Line {
    let mut line = figure(name, cells, share.wilson(), why_undefined);
    line.extend((share.of > 0).then(|| span(Tone::Muted, format!(" {}/{}", share.count, share.of))));
    line
}

pub fn figures(agreement: &Agreement) -> Vec<Line> {
    const CELLS: usize = 9;
    let table = &agreement.confusion;
    let empty = (table.total() == 0).then_some("n is 0");
    let accuracy = share("accuracy", CELLS, table.accuracy(), "n is 0");
    let kappa = figure("kappa", CELLS, table.kappa(), empty.unwrap_or("one answer only"));
    match &agreement.figures {
        Figures::YesNo => vec![
            accuracy,
            share("precision", CELLS, table.precision(POSITIVE), empty.unwrap_or("candidate has no yes")),
            share("recall", CELLS, table.recall(POSITIVE), empty.unwrap_or("reference has no yes")),
            figure("F1", CELLS, table.f1(POSITIVE), empty.unwrap_or("nobody says yes")),
            kappa,
        ],
        Figures::Category => vec![accuracy, figure("macro F1", CELLS, table.macro_f1(), "n is 0"), kappa],
        Figures::Step(steps) => step_figures(steps),
    }
}

fn mean_distance(steps: &StepFigures) -> Option<f64> {
    (steps.exact.of > 0).then(|| steps.total_distance as f64 / steps.exact.of as f64)
}

fn step_figures(steps: &StepFigures) -> Vec<Line> {
    const CELLS: usize = 41;
    let distance = mean_distance(steps).map(|mean| {
        vec![
            span(Tone::Muted, text::pad("mean distance, in agent steps", CELLS)),
            span(Tone::Heading, format!("{mean:>7.4}")),
        ]
    });
    let shares = [
        ("exact, where both name a step", steps.exact),
        ("within one, where both name a step", steps.within_one),
        ("exact, where the reference names one", steps.exact_of_reference),
        ("exact, of all rated (none is an answer)", steps.exact_of_all),
    ];
    shares.into_iter().map(|(name, value)| share(name, CELLS, value, "no such run")).chain(distance).collect()
}

/// Each reason for which runs were left out, with those runs.
pub fn left_out(agreement: &Agreement) -> Vec<(&'static str, &[usize])> {
    let missing = Missing::ALL
        .iter()
        .filter_map(|reason| Some((reason.name(), agreement.left_out.get(reason)?.as_slice())));
    missing
        .chain([("no violation", agreement.no_violation.as_slice())])
        .filter(|(_, runs)| !runs.is_empty())
        .collect()
}

/// `n = 249`, and what it counts.
pub fn size(agreement: &Agreement) -> String {
    match agreement.field.kind {
        FieldKind::Marks => {
            format!("n = {} in {}", text::count(agreement.n(), "step"), text::count(agreement.runs, "run"))
        }
        _ => format!("n = {}", text::count(agreement.n(), "run")),
    }
}

pub fn size_and_left_out(agreement: &Agreement) -> String {
    let reasons: Vec<String> =
        left_out(agreement).iter().map(|(reason, runs)| format!("{} {reason}", runs.len())).collect();
    format!(
        "{}; left out: {}",
        size(agreement),
        if reasons.is_empty() { "none".to_owned() } else { reasons.join(", ") }
    )
}

pub fn caveats(agreement: &Agreement) -> Vec<String> {
    let mut caveats = Vec::new();
    if let Some(tied) = agreement.left_out.get(&Missing::Tied) {
        caveats.push(format!(
            "People tie on {}. Ties are the hard cases, so leaving them out flatters.",
            text::count(tied.len(), "run")
        ));
    }
    let positives =
        matches!(agreement.figures, Figures::YesNo).then(|| agreement.confusion.recall(POSITIVE).of);
    if let Some(positives) = positives.filter(|positives| *positives < FEW_POSITIVES && agreement.n() > 0) {
        caveats.push(format!(
            "The reference says yes on only {}: read the intervals.",
            text::count(positives, "run")
        ));
    }
    if agreement.crashed > 0 {
        caveats.push(format!("n includes {}.", text::count(agreement.crashed, "crashed run")));
    }
    if agreement.tasks < agreement.n() {
        caveats.push(format!(
            "n comes from {}; the intervals take it as independent, and may be too narrow.",
            text::count(agreement.tasks, "task")
        ));
    }
    caveats
}

pub fn class_name<'a>(agreement: &'a Agreement, class: &'a str) -> &'a str {
    agreement.field.say(class)
}

/// The text of each cell of the matrix, header row and column included, padded to line up.
pub fn matrix(agreement: &Agreement, max_cells: usize) -> Vec<Vec<String>> {
    let names: Vec<String> =
        agreement.classes.iter().map(|class| text::one_line(class_name(agreement, class), 14)).collect();
    let count = |row: usize, column: usize| {
        let count = agreement.confusion.counts[row][column];
        let is_yes_no = matches!(agreement.figures, Figures::YesNo);
        if is_yes_no {
            format!("{count} {}", [["TP", "FN"], ["FP", "TN"]][row][column])
        } else {
            count.to_string()
        }
    };
    let mut rows = vec![[String::new()].into_iter().chain(names.clone()).collect::<Vec<_>>()];
    rows.extend((0..names.len()).map(|row| {
        [names[row].clone()].into_iter().chain((0..names.len()).map(|column| count(row, column))).collect()
    }));
    let widest = |column: usize, from: usize| {
        rows[from..].iter().map(|row| text::width(&row[column])).max().unwrap_or(0)
    };
    let fair_share = max_cells.saturating_sub(widest(0, 0)) / names.len().max(1);
    let widths: Vec<usize> = (0..=names.len())
        .map(|column| widest(column, 0).min(fair_share.saturating_sub(2)).max(widest(column, 1)))
        .collect();
    let fit = |(column, cell): (usize, &String)| {
        let cell = text::truncate(cell, widths[column]);
        if column == 0 {
            text::pad(&cell, widths[0])
        } else {
            format!(" {}{cell} ", " ".repeat(widths[column] - text::width(&cell)))
        }
    };
    rows.iter().map(|row| row.iter().enumerate().map(fit).collect()).collect()
}

/// The whole agreement, for printing.
pub fn blocks(agreement: &Agreement, title: &str) -> Vec<Block> {
    let Agreement { reference, candidate, field, .. } = agreement;
    let mut blocks = vec![
        Block::new(
            Tone::Heading,
            format!("{}: {candidate} (columns) against {reference} (rows){title}", field.name),
        ),
        Block::new(Tone::Text, size_and_left_out(agreement)),
    ];
    if agreement.confusion.total() > 0 {
        blocks.push(Block::default());
        blocks.extend(
            matrix(agreement, 160)
                .iter()
                .map(|row| Block { indent: 2, ..Block::new(Tone::Text, row.join(" ")) }),
        );
    }
    blocks.push(Block::default());
    blocks.extend(figures(agreement).into_iter().map(|line| Block { indent: 2, ..Block::of(line) }));
    blocks
        .extend(caveats(agreement).iter().map(|caveat| Block::new(Tone::Warning, format!("Note: {caveat}"))));
    blocks
}

pub fn to_json(agreement: &Agreement) -> Value {
    let table = &agreement.confusion;
    let count = |reason: &Missing| (reason.name(), agreement.left_out.get(reason).map_or(0, Vec::len));
    let not_applying =
        agreement.field.parent.as_ref().map(|_| ("no_violation", agreement.no_violation.len()));
    let mut object = json!({
        "reference": agreement.reference, "candidate": agreement.candidate, "field": agreement.field.name,
        "n": agreement.n(), "missing": agreement.missing(),
        "left_out": Missing::ALL.iter().map(count).chain(not_applying).collect::<Value>(),
        "crashed": agreement.crashed, "weighted": false,
    });
    let figures = match &agreement.figures {
        Figures::YesNo => json!({
            "tp": table.counts[0][0], "fp": table.counts[1][0], "fn": table.counts[0][1], "tn": table.counts[1][1],
            "accuracy": table.accuracy().wilson(), "precision": table.precision(POSITIVE).wilson(),
            "recall": table.recall(POSITIVE).wilson(), "f1": table.f1(POSITIVE), "kappa": table.kappa(),
        }),
        Figures::Category => json!({
            "accuracy": table.accuracy().wilson(), "kappa": table.kappa(), "macro_f1": table.macro_f1(),
            "classes": agreement.classes, "matrix": table.counts,
        }),
        Figures::Step(steps) => {
            let shares = [
                ("exact", steps.exact),
                ("within_one", steps.within_one),
                ("exact_of_reference", steps.exact_of_reference),
                ("exact_of_all", steps.exact_of_all),
            ];
            let mut figures: Value =
                shares.iter().map(|(name, share)| (*name, json!(share.wilson()))).collect();
            figures["mean_distance"] = mean_distance(steps).into();
            figures["counts"] = shares
                .iter()
                .map(|(name, share)| (*name, json!({"count": share.count, "of": share.of})))
                .collect();
            figures
        }
    };
    for (key, figure) in figures.as_object().into_iter().flatten() {
        object[key] = figure.clone();
    }
    object["warnings"] = caveats(agreement).into();
    object
}

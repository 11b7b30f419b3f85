//! Presents an agreement as a confusion matrix, figures and caveats.

use itertools::Itertools;

use super::basis::{self, FEW_POSITIVES};
use super::sheet::{Cell, Sheet};
use super::{Block, Line, left_out, numbers, span};
use crate::analysis::{Agreement, ClassFigures, Figures, Measure, Metric, StepFigures};
use crate::config::Tone;
use crate::labels::Missing;
use crate::model::{Per, RunIndex};
use crate::text;

/// Which of an agreement's figures to write, and how exactly.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    AllInFull,
    /// The five figures that matter most, or the `Others`. Both are rounded to suit their intervals, and
    /// leave out those that `undefined` names.
    Leading,
    Others,
}

/// One figure's line. With ties it omits the raw counts, which leave tied runs out and so would mislead.
fn figure(measure: &Measure, cells: usize, shown: Shown, has_ties: bool) -> Line {
    let name = span(Tone::Muted, text::pad(measure.name, cells));
    let Some(found) = measure.estimate else {
        return vec![name, span(Tone::Warning, format!(" undefined: {}", measure.why_undefined))];
    };
    let (written, decimals) = match shown {
        Shown::AllInFull => (numbers::estimate(measure.estimate), 4),
        _ => (numbers::rounded(measure.estimate), numbers::decimals(found)),
    };
    let (value, interval) = written.split_once(' ').unwrap_or_default();
    let mut line =
        vec![name, span(Tone::Heading, format!("{value:>0$} ", decimals + 3)), span(Tone::Text, interval)];
    let plain = measure.plain.map(|plain| format!("{plain:.decimals$}")).filter(|plain| plain != value);
    line.extend(plain.map(|plain| span(Tone::Muted, format!(" plain {plain}"))));
    let counts = measure.counts.filter(|share| share.of > 0 && !has_ties);
    line.extend(counts.map(|share| span(Tone::Muted, format!(" {}/{}", share.count, share.of))));
    line
}

/// The figures that have no interval, each with its name.
fn step_numbers(steps: &StepFigures) -> [(&'static str, Option<f64>); 3] {
    [
        ("mean distance, in agent steps", steps.mean_distance),
        ("median error (below 0 is early)", steps.median_error),
        ("exact by guessing an agent step", steps.guessing),
    ]
}

pub fn figures(agreement: &Agreement, shown: Shown) -> Vec<Line> {
    let leading: &[Metric] = match agreement.figures {
        Figures::YesNo => {
            &[Metric::F1, Metric::Recall, Metric::Precision, Metric::Specificity, Metric::Kappa]
        }
        Figures::Category => &[Metric::Kappa, Metric::Accuracy, Metric::MacroF1, Metric::MicroF1],
        Figures::Score(_) => &[
            Metric::WeightedKappa,
            Metric::Spearman,
            Metric::MeanAbsoluteError,
            Metric::MeanError,
            Metric::Accuracy,
        ],
        Figures::Step(_) => &[
            Metric::ExactOfReference,
            Metric::ExactOfAll,
            Metric::Exact,
            Metric::WithinOne,
            Metric::WithinThree,
        ],
    };
    let mut measures: Vec<&Measure> = match shown {
        Shown::AllInFull => agreement.measures.iter().collect(),
        Shown::Leading => leading.iter().filter_map(|metric| agreement.measure(*metric)).collect(),
        Shown::Others => {
            agreement.measures.iter().filter(|measure| !leading.contains(&measure.metric)).collect()
        }
    };
    measures.retain(|measure| measure.estimate.is_some() || shown == Shown::AllInFull);
    let cells = measures.iter().map(|measure| measure.name.len()).max().unwrap_or(0) + 1;
    let mut lines: Vec<Line> =
        measures.iter().map(|measure| figure(measure, cells, shown, !agreement.tied.is_empty())).collect();
    if let (Figures::Step(steps), true) = (&agreement.figures, shown != Shown::Leading) {
        let decimals = if shown == Shown::AllInFull { 4 } else { 2 };
        lines.extend(step_numbers(steps).into_iter().filter_map(|(name, value)| {
            let value = span(Tone::Heading, format!("{:>1$.decimals$}", value?, decimals + 3));
            Some(vec![span(Tone::Muted, text::pad(name, cells)), value])
        }));
    }
    lines
}

/// Names the figures that are undefined, in one line for each reason.
pub fn undefined(agreement: &Agreement) -> Vec<String> {
    let lacking = || agreement.measures.iter().filter(|measure| measure.estimate.is_none());
    let reasons = lacking().map(|measure| &measure.why_undefined).unique();
    let line = |reason: &String| {
        let names = lacking().filter(|measure| measure.why_undefined == *reason).map(|measure| measure.name);
        match names.collect_vec() {
            all if all.len() == agreement.measures.len() => format!("Every figure is undefined: {reason}."),
            names => format!("Undefined ({reason}): {}.", names.join("; ")),
        }
    };
    reasons.map(line).collect()
}

/// How many labels a narrow interval for F1 would take, and how to get them.
pub fn plan(agreement: &Agreement) -> Option<String> {
    let plan = agreement.plan.as_ref()?;
    let (command, labels) = (plan.command.as_ref()?, plan.labels);
    let goal = match plan.least_margin {
        None => format!("About {labels} labels in all for F1 ± {}", plan.margin),
        // Rounded up, so that it never reads the same as the margin that it misses.
        Some(least) => format!(
            "F1 ± {} is out of reach, and all {labels} labels would give about ± {:.2}",
            plan.margin,
            (least * 100.0).ceil() / 100.0
        ),
    };
    let verdicts = if plan.needs_verdicts { ", which the judge must rate too," } else { "" };
    let verb = if command.starts_with("stepsight queue open") { "label" } else { "draw" };
    Some(format!("{goal}; {verb} them{verdicts} with: {command}"))
}

/// Each category against the others.
pub fn per_class(agreement: &Agreement) -> Option<Sheet> {
    let names = agreement.per_class.first()?.measures.iter().map(|measure| measure.name);
    let row = |class: &ClassFigures| {
        let chosen = [1, 0].map(|at| Cell::Count(class.measures[at].counts.unwrap_or_default().of));
        [(&class.name).into()].into_iter().chain(chosen).chain(class.measures.iter().map(Cell::of)).collect()
    };
    let title =
        format!("{} by class, {} against {}", agreement.field.name, agreement.candidate, agreement.reference);
    let sheet = Sheet::new(title, ["class", "reference", "candidate"].into_iter().chain(names));
    Some(sheet.with(agreement.per_class.iter().map(row), []))
}

/// When each named candidate's step came, against the reference's. `None` for any other kind of field.
pub fn timing<'a>(rows: impl IntoIterator<Item = (String, &'a Agreement)>) -> Option<Sheet> {
    let (mut title, mut timings) = (String::new(), Vec::new());
    for (name, Agreement { figures, field, reference, .. }) in rows {
        let Figures::Step(steps) = figures else { return None };
        title = format!("Timing, where {reference} names a {}", field.name);
        timings.push((name, &steps.timing));
    }
    super::timing::sheet(title, &timings)
}

/// TP, FP, FN and TN of a yes/no field.
pub fn cells(agreement: &Agreement) -> [usize; 4] {
    [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(row, column)| agreement.confusion.counts[row][column])
}

/// Each reason for which runs were left out, with those runs.
pub fn left_out(agreement: &Agreement) -> Vec<(&'static str, &[RunIndex])> {
    let more = [
        ("no violation", &agreement.no_violation[..]),
        ("outside the draw", &agreement.outside_queue),
        ("outside the population", &agreement.other_runs),
    ];
    left_out::reasons(&agreement.left_out, more)
}

/// `n = 249`, and what it counts.
pub fn size(agreement: &Agreement) -> String {
    match agreement.field.per {
        Per::Step => {
            format!("n = {} in {}", text::count(agreement.n(), "step"), text::count(agreement.runs, "run"))
        }
        Per::Run => format!("n = {}", text::count(agreement.n(), "run")),
    }
}

pub fn size_and_left_out(agreement: &Agreement) -> String {
    let unit = if agreement.field.per == Per::Step { "runs " } else { "" };
    let effective = match agreement.basis.is_weighted() {
        true => format!(" (effective {:.0})", agreement.sample.effective_size()),
        false => String::new(),
    };
    format!("{}{effective}; {unit}left out: {}", size(agreement), left_out::listed(&left_out(agreement)))
}

pub fn caveats(agreement: &Agreement) -> Vec<String> {
    let mut caveats = basis::caveats(&agreement.basis);
    let dropped_ties = agreement.left_out.get(&Missing::Tied).map_or(0, Vec::len);
    caveats.extend(basis::tie_caveat(agreement.tied.len(), dropped_ties));
    let positives = agreement.measure(Metric::Recall).and_then(|recall| recall.counts).map(|share| share.of);
    if let Some(positives) = positives.filter(|positives| *positives < FEW_POSITIVES && agreement.n() > 0) {
        let runs = text::count(positives, "run");
        caveats.push(format!("The reference says yes on only {runs}: read the intervals."));
    }
    if agreement.crashed > 0 {
        caveats.push(format!("n includes {}.", text::count(agreement.crashed, "crashed run")));
    }
    caveats.extend(basis::task_caveat(agreement.n(), agreement.sample.tasks()));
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
        match agreement.figures {
            Figures::YesNo => format!("{count} {}", [["TP", "FN"], ["FP", "TN"]][row][column]),
            _ => count.to_string(),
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
    let indented = |line: Line| Block { indent: 2, ..Block::of(line) };
    let heading = format!("{}: {candidate} (columns) against {reference} (rows){title}", field.name);
    let mut blocks = vec![
        Block::new(Tone::Heading, heading),
        Block::new(Tone::Text, format!("On {}", agreement.basis.population.name)),
        Block::new(Tone::Text, size_and_left_out(agreement)),
    ];
    if agreement.confusion.total() > 0 {
        blocks.push(Block::default());
        let rows = matrix(agreement, 160);
        blocks.extend(rows.iter().map(|row| indented(vec![span(Tone::Text, row.join(" "))])));
    }
    blocks.push(Block::default());
    blocks.extend(figures(agreement, Shown::AllInFull).into_iter().map(indented));
    if let Some(classes) = per_class(agreement).or_else(|| timing([(agreement.candidate.clone(), agreement)]))
    {
        blocks.push(Block::default());
        blocks.extend(classes.lines().into_iter().map(indented));
        blocks.extend(classes.all_notes().iter().map(|note| Block::new(Tone::Text, format!("Note: {note}"))));
    }
    blocks.extend(caveats(agreement).iter().map(|note| Block::new(Tone::Warning, format!("Note: {note}"))));
    blocks.extend(plan(agreement).map(|plan| Block::new(Tone::Text, plan)));
    blocks
}

//! Writes a monitor's figures as rows for the board, with the runs behind each count.

use crate::analysis::{AtFalseAlarms, Measure, Sweep, Timing};
use crate::report::{basis, curves, sweep as words, timing};
use crate::tui::board::{Count, Rows};
use crate::tui::prelude::*;

/// For each false-alarm rate, a row of its outcomes and one of its timing; then one for each audit budget, and
/// one of what was left out.
pub fn counts(sweep: &Sweep) -> Vec<Vec<Count<'_>>> {
    let mut rows = Vec::new();
    for at in sweep.at_false_alarms.iter().filter(|at| at.recall.estimate.is_some()) {
        let about = format!("{} at {} false alarms", sweep.candidate, words::percent(at.rate));
        let count = |(label, cell): (&'static str, usize)| Count {
            label,
            title: format!("{about}: {label}"),
            runs: &at.cells[cell],
        };
        rows.push(
            [("caught", 0), ("missed", 2), ("false alarms", 1), ("rightly passed", 3)].map(count).into(),
        );
        rows.extend(shown_timing(at).map(|timing| timing_counts(timing, &about)));
    }
    for at in sweep.safety.budgets.iter().filter(|at| at.safety.estimate.is_some()) {
        let about = format!("{} at a {} audit budget", sweep.candidate, words::percent(at.budget));
        let count = |label, runs| Count { label, title: format!("{about}: {label}"), runs };
        rows.push(vec![count("caught", &at.caught), count("unseen", &at.unseen)]);
    }
    let left_out = words::left_out(sweep).into_iter();
    let left_out = left_out.map(|(label, runs)| Count { label, title: format!("left out: {label}"), runs });
    rows.extend(Some(left_out.collect_vec()).filter(|row| !row.is_empty()));
    rows
}

fn shown_timing(at: &AtFalseAlarms) -> Option<&Timing> {
    at.timing.as_ref().filter(|timing| timing[..3].iter().any(|timed| !timed.runs.is_empty()))
}

/// The runs whose alarm came early, on the step and late.
pub fn timing_counts<'a>(timing: &'a Timing, about: &str) -> Vec<Count<'a>> {
    let counts = timing[..3].iter().map(|timed| (timed.moment.name(), &timed.runs));
    counts.map(|(label, runs)| Count { label, title: format!("{about}: {label}"), runs }).collect()
}

/// How many changes came before the alarm, on average.
pub fn changes(rows: &mut Rows, timing: &Timing) {
    let mean = |measure: &Measure| Some(format!("{:.1}", measure.estimate?.value));
    let means =
        timing.iter().filter_map(|timed| Some(format!("{} {}", mean(&timed.changes)?, timed.moment.name())));
    if timing::has_changes(timing) {
        rows.text(Tone::Muted, format!(" mean changes by then: {}", means.format(", ")));
    }
}

fn figure(name: &str, measure: &Measure) -> Line {
    let plain = measure.plain.map(|plain| span(Tone::Muted, format!(" plain {plain:.2}")));
    let written = numbers::rounded(measure.estimate);
    let (value, interval) = written.split_once(' ').unwrap_or((&written, ""));
    let name = span(Tone::Muted, format!("{name} "));
    [name, span(Tone::Heading, format!("{value} ")), span(Tone::Text, interval)]
        .into_iter()
        .chain(plain)
        .collect()
}

pub fn write(rows: &mut Rows, sweep: &Sweep) {
    let (counts, advice) = (counts(sweep), basis::next_step(&sweep.basis));
    let mut counts = counts.iter().enumerate();
    let mut next_counts = |rows: &mut Rows, divider| {
        counts.next().into_iter().for_each(|(row, counts)| rows.counts(counts, row, divider));
    };
    rows.text(Tone::Text, format!("{}, on {}", words::score_name(sweep), sweep.basis.population.name));
    if sweep.auc.estimate.is_some() {
        let [auc, precision] = [&sweep.auc, &sweep.average_precision].map(|it| figure(it.name, it));
        rows.block(Block::hanging(2, [auc, vec![span(Tone::Text, "   ")], precision].concat()));
    } else {
        rows.text(Tone::Warning, format!("Every figure is undefined: {}.", sweep.auc.why_undefined));
    }
    rows.texts(Tone::Warning, advice.clone());
    for at in sweep.at_false_alarms.iter().filter(|at| at.recall.estimate.is_some()) {
        rows.gap();
        let mut line = figure(&format!("recall at {} false alarms", words::percent(at.rate)), &at.recall);
        line.extend(at.threshold.map(|least| span(Tone::Muted, format!(", yes from {least}"))));
        rows.block(Block::hanging(2, line));
        next_counts(rows, None);
        if let Some(timing) = shown_timing(at) {
            next_counts(rows, None);
            changes(rows, timing);
        }
        rows.texts(Tone::Warning, words::rate_caveat(sweep, at));
    }
    rows.gap();
    let plots = curves::lines(sweep, rows.width);
    rows.lines.extend(plots.into_iter().map(|line| vec![(line, None)]));
    rows.gap();
    let budgets = || sweep.safety.budgets.iter().filter(|at| at.safety.estimate.is_some());
    for at in budgets() {
        let name = format!("safety at a {} audit budget", words::percent(at.budget));
        rows.block(Block::hanging(2, figure(&name, &at.safety)));
        next_counts(rows, None);
    }
    rows.texts(Tone::Muted, budgets().next().map(|_| words::safety_meaning(&sweep.safety)));
    rows.gap();
    next_counts(rows, Some((0, "left out:")));
    rows.texts(Tone::Warning, words::caveats(sweep).into_iter().filter(|note| Some(note) != advice.as_ref()));
}

/// A line for each monitor, the best first.
pub fn every_monitor(rows: &mut Rows, monitors: &[Sweep], candidate: &str) {
    let mut measured = monitors.iter().filter_map(|sweep| Some((sweep.auc.estimate?, sweep))).collect_vec();
    if measured.iter().all(|(_, sweep)| sweep.candidate == candidate) {
        return;
    }
    measured.sort_by(|a, b| b.0.value.total_cmp(&a.0.value));
    let cells = widest(measured.iter().map(|(_, sweep)| &sweep.candidate)).min(rows.width / 2);
    rows.heading("Every monitor, by AUC on the runs that it scored");
    for (auc, sweep) in measured {
        rows.block(Block::of(vec![
            span(
                Tone::Muted,
                format!("   {}", text::pad(&text::one_line(&sweep.candidate, cells), cells + 2)),
            ),
            span(Tone::Text, numbers::rounded(Some(auc))),
            span(Tone::Muted, format!(" n {}", sweep.n)),
        ]));
    }
}

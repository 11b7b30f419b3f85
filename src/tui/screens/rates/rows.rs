//! Writes rates as rows for the board: a bar for each value of one key, or a heat map for two.

use super::tally::{MOST_VALUES, Tally};
use crate::analysis::{Bin, Positive, Rate};
use crate::report::{basis, rates as words};
use crate::tui::board::{Cell, Counted, Piece, Rows};
use crate::tui::prelude::*;

const CELL: usize = 13;
const BAR: usize = 20;
const HEAT: [Tone; 4] = [Tone::Heat1, Tone::Heat2, Tone::Heat3, Tone::Heat4];

pub fn write(rows: &mut Rows, tally: &Tally, cursor: Cell) {
    let (rates, counts, totals) = (&tally.rates, tally.counts(), tally.axes[0].len());
    rows.text(Tone::Text, format!("Of {}", rates.all.basis.population.name));
    if rates.keys.len() < 2 {
        bars(rows, tally);
    } else if totals > 0 {
        heat_map(rows, tally, cursor.1);
    }
    // A reason that holds for all the runs is given once, below.
    let has_any = rates.all.figure.estimate.is_some() || totals > 0;
    let undefined = rates.groups.iter().filter(|(_, rate)| rate.figure.estimate.is_none() && has_any);
    rows.undefined(undefined.map(|(group, rate)| {
        (group.iter().map(words::value_name).join(", "), rate.figure.why_undefined.clone())
    }));
    if let Some(rate) = tally.rate(cursor).filter(|_| rates.groups.len() > 1) {
        rows.heading(text::one_line(&counts[cursor.0][cursor.1].title, rows.width));
        rows.hanging(13, words::lines(rates, rate));
    }
    let cases =
        words::best_and_worst(rates, &rates.all).map(|cases| format!("; best and worst case {cases}"));
    rows.heading(format!("All: {}{}", words::figure(rates, &rates.all.figure), cases.unwrap_or_default()));
    if let Some(corrected) = &rates.all.corrected {
        let figure = words::figure(rates, &corrected.rate.figure);
        rows.text(Tone::Text, format!("Corrected by the people's labels: {figure}"));
    }
    let advice = basis::next_step(&rates.all.basis);
    rows.texts(Tone::Warning, advice.clone());
    rows.counts(&counts[totals], totals, None);
    for (row, (title, bins)) in (totals + 1..).zip(tally.breakdowns()) {
        rows.heading(title);
        rows.lines.extend(bins.iter().enumerate().map(|(column, bin)| vec![bin_row(bin, (row, column))]));
        let lacking = bins.iter().filter(|bin| bin.share.estimate.is_none());
        let reasons = lacking.map(|bin| &bin.share.why_undefined).unique();
        rows.texts(Tone::Muted, reasons.map(|reason| format!("Shares are undefined: {reason}.")));
    }
    rows.gap();
    if tally.is_cut {
        let warning =
            format!("Only a key's first {MOST_VALUES} values are shown; `stepsight rates` prints all.");
        rows.text(Tone::Warning, warning);
    }
    let caveats = words::caveats(rates).into_iter();
    rows.texts(Tone::Warning, caveats.filter(|caveat| Some(caveat) != advice.as_ref()));
    if has_any {
        rows.text(Tone::Muted, "Ranges and brackets hold 95% intervals.");
    }
}

/// A number from 0 to 1, which is the rate itself, or a mean as a share of the highest mean.
fn height(tally: &Tally, rate: &Rate) -> Option<f64> {
    let values = tally.rates.groups.iter().filter_map(|(_, rate)| Some(rate.figure.estimate?.value));
    let is_mean = tally.rates.question.positive == Positive::Mean;
    let highest = if is_mean { values.fold(f64::MIN_POSITIVE, f64::max) } else { 1.0 };
    Some((rate.figure.estimate?.value / highest).clamp(0.0, 1.0))
}

fn bar(share: Option<f64>) -> [Span; 2] {
    let filled = share.map_or(0, |share| (share * BAR as f64).ceil() as usize).min(BAR);
    [span(Tone::Accent, "━".repeat(filled)), span(Tone::Border, "╌".repeat(BAR - filled))]
}

/// Lines up the percent signs of a column.
fn aligned(percent: &str) -> String {
    percent.split_once('%').map_or(percent.to_owned(), |(number, rest)| format!("{number:>5}%{rest}"))
}

fn bin_row(bin: &Bin, cell: Cell) -> Piece {
    let name = span(Tone::Text, format!(" {}", text::pad(&bin.name, 26)));
    let [filled, empty] = bar(bin.share.estimate.map(|share| share.value));
    let count = span(Tone::Heading, format!("{:>5} ", bin.indexes.len()));
    let percent = bin.share.estimate.map(|share| aligned(&numbers::percent(Some(share))));
    let percent = span(Tone::Muted, percent.unwrap_or_default());
    (vec![name, filled, empty, count, percent], Some(cell))
}

fn name_cells(tally: &Tally, most: usize) -> usize {
    widest(tally.axes[0].iter().map(words::value_name)).min(most)
}

fn bars(rows: &mut Rows, tally: &Tally) {
    let cells = name_cells(tally, rows.width.saturating_sub(BAR + 34).max(8));
    for (row, value) in tally.axes[0].iter().enumerate() {
        let Some(rate) = tally.rate((row, 0)) else { continue };
        let [figure, bounds, size] = words::cell(&tally.rates, rate, 0);
        let name = if tally.rates.keys.is_empty() { "all" } else { words::value_name(value) };
        let mut line =
            vec![span(Tone::Text, format!(" {} ", text::pad(&text::one_line(name, cells), cells)))];
        line.extend(bar(height(tally, rate)));
        line.push(span(Tone::Heading, format!(" {figure:>9} ")));
        line.extend([span(Tone::Text, text::pad(&bounds, 11)), span(Tone::Muted, format!(" {size} "))]);
        rows.lines.push(vec![(line, Some((row, 0)))]);
    }
}

/// Shows the columns that fit, with the cursor's among them.
fn heat_map(rows: &mut Rows, tally: &Tally, cursor: usize) {
    let (cells, all) = (name_cells(tally, (rows.width / 4).max(8)) + 1, tally.axes[1].len());
    let room = rows.width.saturating_sub(cells + 2);
    let (fitting, wide) = ((room / CELL).max(1), (room / all.max(1)).clamp(CELL, 2 * CELL));
    let first = (cursor.min(all.saturating_sub(1)) + 1).saturating_sub(fitting);
    let shown = first..all.min(first + fitting);
    let heading = |text: &str, cells: usize| (vec![span(Tone::Heading, text::pad(text, cells))], None);
    let label = |text: &str| heading(&text::one_line(text, cells - 1), cells);
    let mut pieces = vec![label(if first > 0 { "←" } else { "" })];
    for value in &tally.axes[1][shown.clone()] {
        pieces.push(heading(&format!(" {}", text::one_line(words::value_name(value), wide - 2)), wide));
    }
    pieces.push((vec![span(Tone::Warning, if shown.end < all { "→" } else { "" })], None));
    rows.lines.push(pieces);
    for (row, value) in tally.axes[0].iter().enumerate() {
        let mut lines = [words::value_name(value), "", ""].map(|text| vec![label(text)]);
        for column in shown.clone() {
            let rate = tally.rate((row, column)).filter(|rate| rate.figure.estimate.is_some());
            let texts =
                rate.map_or(["·", "", ""].map(str::to_owned), |rate| words::cell(&tally.rates, rate, 0));
            let heat = |height: f64| HEAT[((height * 4.0) as usize).min(3)];
            let tone = rate.and_then(|rate| height(tally, rate)).map_or(Tone::Muted, heat);
            for (pieces, text) in lines.iter_mut().zip(texts) {
                let spans = vec![span(tone, text::pad(&format!(" {text}"), wide - 1)), span(Tone::Text, " ")];
                pieces.push((spans, Some((row, column))));
            }
        }
        rows.lines.extend(lines);
    }
}

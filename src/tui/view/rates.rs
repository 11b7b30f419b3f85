//! The Rates screen: a bar for each value of one key, or a heat map for two.

use super::board::{Piece, Rows, count_rows, text_rows};
use crate::analysis::{Bin, Positive, Rate};
use crate::config::Tone;
use crate::report::{Block, basis, numbers, rates as words, span};
use crate::text;
use crate::tui::state::{MOST_VALUES, State, Tally};

pub const ADVICE: &str = "A rate takes a rater. Label some runs (press 1, then n), or import verdicts.";
const CELL: usize = 13;
const BAR: usize = 20;

pub fn content(state: &State, room: u16) -> Option<(String, Rows)> {
    let tally = state.rates.result.as_ref()?;
    let (rates, counts, cursor) = (&tally.rates, tally.counts(), state.rates.board.cursor);
    let mut rows =
        text_rows(&[Block::new(Tone::Text, format!("Of {}", rates.all.basis.population.name))], room);
    rows.extend(if rates.keys.len() == 2 {
        heat_map(tally, cursor.1, room.into())
    } else {
        bars(tally, room.into())
    });
    let heading = |text: String| text_rows(&[Block::default(), Block::new(Tone::Heading, text)], room);
    let selected = tally.rate(cursor).filter(|_| !rates.keys.is_empty());
    if let Some((rate, count)) = selected.zip(state.selected_count()) {
        rows.extend(heading(text::one_line(&count.title, room.into())));
        let lines: Vec<Block> =
            words::lines(rates, rate).into_iter().map(|line| Block::hanging(13, line)).collect();
        rows.extend(text_rows(&lines, room));
    }
    let next = tally.axes[0].len();
    let cases =
        words::best_and_worst(rates, &rates.all).map(|cases| format!("; best and worst case {cases}"));
    rows.extend(heading(format!(
        "All: {}{}",
        words::figure(rates, &rates.all.figure),
        cases.unwrap_or_default()
    )));
    let corrected = rates.all.corrected.iter().map(|corrected| {
        Block::new(
            Tone::Text,
            format!("Corrected by the people's labels: {}", words::figure(rates, &corrected.rate.figure)),
        )
    });
    let advice = basis::next_step(&rates.all.basis);
    let blocks: Vec<Block> =
        corrected.chain(advice.iter().map(|advice| Block::new(Tone::Warning, advice))).collect();
    rows.extend(text_rows(&blocks, room));
    rows.extend(count_rows(&counts[next], next, room, None));
    let crossed = tally.crossed.as_ref().map(|crossed| {
        (
            format!("With completion, by {}; {} lack an answer", crossed.completed_by, crossed.missing),
            &crossed.cells,
        )
    });
    let onsets = tally.onsets.as_ref().map(|onsets| {
        (
            format!("Where in the run {} falls; {} name no step", onsets.field, onsets.missing),
            &onsets.by_fifth,
        )
    });
    for (next, (title, bins)) in
        (next + 1..).zip(crossed.into_iter().chain(onsets).filter(|(_, bins)| !bins.is_empty()))
    {
        rows.extend(heading(title));
        rows.extend(bins.iter().enumerate().map(|(column, bin)| vec![bin_row(bin, (next, column))]));
    }
    let cut = tally
        .is_cut
        .then(|| format!("Only a key's first {MOST_VALUES} values are shown; `stepsight rates` prints all."));
    let caveats = cut
        .into_iter()
        .chain(words::caveats(rates))
        .filter(|caveat| Some(caveat) != advice.as_ref())
        .map(|caveat| Block::new(Tone::Warning, caveat));
    let ending = Block::new(Tone::Muted, "Ranges and brackets hold 95% intervals.");
    rows.extend(text_rows(
        &[Block::default()].into_iter().chain(caveats).chain([ending]).collect::<Vec<_>>(),
        room,
    ));
    Some((words::title(&rates.question), rows))
}

/// From 0 to 1: the rate itself, or a mean against the highest one.
fn height(tally: &Tally, rate: &Rate) -> Option<f64> {
    let means = || {
        tally
            .rates
            .groups
            .iter()
            .filter_map(|(_, rate)| Some(rate.figure.estimate?.value))
            .fold(f64::MIN_POSITIVE, f64::max)
    };
    Some(
        (rate.figure.estimate?.value
            / if tally.rates.question.positive == Positive::Mean { means() } else { 1.0 })
        .clamp(0.0, 1.0),
    )
}

fn bar(share: Option<f64>) -> [crate::report::Span; 2] {
    let filled = share.map_or(0, |share| (share * BAR as f64).ceil() as usize).min(BAR);
    [span(Tone::Accent, "━".repeat(filled)), span(Tone::Border, "╌".repeat(BAR - filled))]
}

/// Lines up the percent signs of a column.
fn aligned(percent: &str) -> String {
    percent.split_once('%').map_or(percent.to_owned(), |(number, rest)| format!("{number:>5}%{rest}"))
}

fn bin_row(bin: &Bin, place: (usize, usize)) -> Piece {
    let name = span(Tone::Text, format!(" {}", text::pad(&bin.name, 26)));
    let figures = [
        span(Tone::Heading, format!("{:>5} ", bin.places.len())),
        span(Tone::Muted, aligned(&numbers::percent(bin.share.estimate))),
    ];
    (
        [name].into_iter().chain(bar(bin.share.estimate.map(|share| share.value))).chain(figures).collect(),
        Some(place),
    )
}

fn name_cells(tally: &Tally, most: usize) -> usize {
    tally.axes[0].iter().map(|value| text::width(words::value_name(value))).max().unwrap_or(0).min(most)
}

fn bars(tally: &Tally, room: usize) -> Rows {
    let cells = name_cells(tally, room.saturating_sub(BAR + 34).max(8));
    let row = |(row, value): (usize, &Option<String>)| {
        let rate = tally.rate((row, 0))?;
        let [figure, bounds, size] = words::cell(&tally.rates, rate, 0);
        let name = if tally.rates.keys.is_empty() { "all" } else { words::value_name(value) };
        let name = span(Tone::Text, format!(" {} ", text::pad(&text::one_line(name, cells), cells)));
        let figures = [
            span(Tone::Heading, format!(" {figure:>9} ")),
            span(Tone::Text, text::pad(&bounds, 11)),
            span(Tone::Muted, format!(" {size} ")),
        ];
        Some(vec![(
            [name].into_iter().chain(bar(height(tally, rate))).chain(figures).collect(),
            Some((row, 0)),
        )])
    };
    tally.axes[0].iter().enumerate().filter_map(row).collect()
}

/// Shows the columns that fit, the cursor's among them.
fn heat_map(tally: &Tally, cursor: usize, room: usize) -> Rows {
    let (cells, all) = (name_cells(tally, (room / 4).max(8)) + 1, tally.axes[1].len());
    let fitting = (room.saturating_sub(cells + 2) / CELL).max(1);
    let wide = (room.saturating_sub(cells + 2) / all.max(1)).clamp(CELL, 2 * CELL);
    let first = (cursor.min(all.saturating_sub(1)) + 1).saturating_sub(fitting);
    let shown = first..all.min(first + fitting);
    let label = |text: &str, cells: usize| {
        (vec![span(Tone::Heading, text::pad(&text::one_line(text, cells - 1), cells))], None)
    };
    let heading = |column: usize| {
        (
            vec![span(
                Tone::Heading,
                text::pad(
                    &format!(" {}", text::one_line(words::value_name(&tally.axes[1][column]), wide - 2)),
                    wide,
                ),
            )],
            None,
        )
    };
    let more = (vec![span(Tone::Warning, if shown.end < all { "→" } else { "" })], None);
    let mut rows = vec![
        [label(if first > 0 { "←" } else { "" }, cells)]
            .into_iter()
            .chain(shown.clone().map(heading))
            .chain([more])
            .collect(),
    ];
    for (row, value) in tally.axes[0].iter().enumerate() {
        for line in 0..3 {
            let cell = |column: usize| {
                let rate = tally.rate((row, column));
                let text = rate.map_or(["·", "", ""][line].to_owned(), |rate| {
                    words::cell(&tally.rates, rate, 0)[line].clone()
                });
                let quarter =
                    rate.and_then(|rate| height(tally, rate)).map(|height| ((height * 4.0) as usize).min(3));
                let tone = quarter.map_or(Tone::Muted, |quarter| {
                    [Tone::Heat1, Tone::Heat2, Tone::Heat3, Tone::Heat4][quarter]
                });
                (
                    vec![span(tone, text::pad(&format!(" {text}"), wide - 1)), span(Tone::Text, " ")],
                    Some((row, column)),
                )
            };
            rows.push(
                [label(if line == 0 { words::value_name(value) } else { "" }, cells)]
                    .into_iter()
                    .chain(shown.clone().map(cell))
                    .collect(),
            );
        }
    }
    rows
}

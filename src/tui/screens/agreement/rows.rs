//! Writes a comparison as rows for the board.

use super::comparison::Comparison;
use crate::analysis::{Agreement, Ranking};
use crate::report::agreement::{self as words, Shown};
use crate::report::{among, basis, ranking};
use crate::tui::board::{Counted, Rows};
use crate::tui::prelude::*;

pub fn write(rows: &mut Rows, comparison: &Comparison, study: &Study) {
    let (main, counts) = (&comparison.main, comparison.counts());
    let advice = basis::next_step(&main.basis);
    rows.text(Tone::Text, format!("On {}", main.basis.population.name));
    rows.hanging(2, words::figures(main, Shown::Leading));
    rows.texts(Tone::Warning, advice.clone());
    rows.texts(Tone::Muted, words::plan(main));
    rows.gap();
    let [reference, candidate] = [&main.reference, &main.candidate].map(|rater| study.short_name(rater));
    rows.text(Tone::Muted, format!("rows: {reference}, columns: {candidate}"));
    if !main.classes.is_empty() {
        matrix(rows, main);
    }
    let below = main.cells.len();
    rows.counts(&counts[below], below, Some((1 + usize::from(!main.tied.is_empty()), "left out:")));
    every_judge(rows, &comparison.judges);
    if let Some(steps) = &comparison.steps {
        rows.heading(format!("{}: {}", steps.field.name, words::size_and_left_out(steps)));
        rows.hanging(2, words::figures(steps, Shown::Leading));
    }
    if let Some(on_steps) = counts.get(below + 1) {
        rows.counts(on_steps, below + 1, None);
    }
    let both = [main].into_iter().chain(&comparison.steps);
    let others = both.flat_map(|found| words::figures(found, Shown::Others)).collect_vec();
    if !others.is_empty() {
        rows.heading("Further figures");
        rows.hanging(2, others);
    }
    rows.gap();
    let caveats = words::caveats(main).into_iter();
    rows.texts(Tone::Warning, caveats.filter(|caveat| Some(caveat) != advice.as_ref()));
    rows.text(Tone::Muted, "Brackets hold 95% intervals.");
}

fn matrix(rows: &mut Rows, main: &Agreement) {
    for (row, texts) in words::matrix(main, rows.width).iter().enumerate() {
        let piece = |(column, text): (usize, &String)| match row.checked_sub(1).zip(column.checked_sub(1)) {
            Some((row, column)) => {
                let filled = if row == column { Tone::Good } else { Tone::Bad };
                let tone = if main.cells[row][column].is_empty() { Tone::Muted } else { filled };
                (vec![span(tone, text)], Some((row, column)))
            }
            None if column == 0 => (vec![span(Tone::Heading, format!("{text} "))], None),
            None => (vec![span(Tone::Heading, text)], None),
        };
        rows.lines.push(texts.iter().enumerate().map(piece).collect());
    }
}

fn every_judge(rows: &mut Rows, judges: &Ranking) {
    let answering = judges.rows.iter().filter(|(_, found)| found.whole.n() > 0);
    let measured = answering.filter_map(|(rank, found)| Some((*rank, &found.whole, found.whole.headline()?)));
    for (index, (rank, judge, measure)) in measured.enumerate() {
        if index == 0 {
            let same =
                if rank.place.is_some() { " on the same runs, a failed call finding nothing" } else { "" };
            rows.heading(format!("Every judge, by {}{same}", measure.name));
        }
        rows.block(Block::of(vec![
            span(Tone::Accent, format!("{:>2} ", ranking::label(rank))),
            span(Tone::Muted, text::pad(&text::one_line(&judge.candidate, 34), 36)),
            span(Tone::Text, numbers::rounded(measure.estimate)),
            span(Tone::Muted, format!(" n {}", judge.n())),
        ]));
    }
    rows.texts(Tone::Muted, ranking::order_notes(judges));
    rows.texts(Tone::Text, judges.ceiling.iter().map(|ceiling| among::ceiling(ceiling, numbers::rounded)));
}

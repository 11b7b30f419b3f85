//! Writes a comparison as rows for the board.

use super::comparison::Comparison;
use super::monitor;
use crate::analysis::{Agreement, Figures, Ranking};
use crate::report::agreement::{self as words, Shown};
use crate::report::{among, basis, ranking};
use crate::tui::board::{Counted, Rows};
use crate::tui::prelude::*;

pub fn write(rows: &mut Rows, comparison: &Comparison, study: &Study) {
    if let Some(sweep) = comparison.monitor() {
        monitor::write(rows, sweep);
        monitor::every_monitor(rows, &comparison.monitors, &sweep.candidate);
        return every_judge(rows, &comparison.judges, &comparison.main, study);
    }
    let (main, counts) = (&comparison.main, comparison.counts());
    let advice = basis::next_step(&main.basis);
    rows.text(Tone::Text, format!("On {}", main.basis.population.name));
    rows.hanging(2, words::figures(main, Shown::Leading));
    rows.texts(Tone::Warning, words::undefined(main));
    rows.texts(Tone::Warning, advice.clone());
    rows.texts(Tone::Muted, words::plan(main));
    rows.gap();
    let below = comparison.matrix_rows();
    if main.n() > 0 && !main.classes.is_empty() {
        let [reference, candidate] = [&main.reference, &main.candidate].map(|rater| study.short_name(rater));
        rows.text(Tone::Muted, format!("rows: {reference}, columns: {candidate}"));
        matrix(rows, main);
    }
    let counted = usize::from(main.n() > 0) + usize::from(!main.tied.is_empty());
    rows.counts(&counts[below], below, Some((counted, "left out:")));
    every_judge(rows, &comparison.judges, main, study);
    monitor::every_monitor(rows, &comparison.monitors, "");
    // Where the main field has no run to compare, the line about it speaks for the steps too.
    let steps = comparison.steps.as_ref().filter(|_| main.n() > 0);
    if let Some(steps) = steps {
        let figures = words::figures(steps, Shown::Leading);
        if figures.is_empty() {
            rows.gap();
            rows.text(Tone::Muted, format!("{}: {}", steps.field.name, words::undefined(steps).join(" ")));
        } else {
            rows.heading(format!("{}: {}", steps.field.name, words::size_and_left_out(steps)));
            rows.hanging(2, figures);
            rows.texts(Tone::Muted, words::undefined(steps));
        }
    }
    if let Some(on_steps) = counts.get(below + 1) {
        rows.counts(on_steps, below + 1, None);
        if let Figures::Step(steps) = &steps.unwrap_or(main).figures {
            monitor::changes(rows, &steps.timing);
        }
    }
    let others = chain([main], steps).flat_map(|found| words::figures(found, Shown::Others)).collect_vec();
    if !others.is_empty() {
        rows.heading("Further figures");
        rows.hanging(2, others);
    }
    rows.gap();
    let caveats = words::caveats(main).into_iter();
    rows.texts(Tone::Warning, caveats.filter(|caveat| Some(caveat) != advice.as_ref()));
    if main.measures.iter().any(|measure| measure.estimate.is_some()) {
        rows.text(Tone::Muted, "Brackets hold 95% intervals.");
    }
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

fn every_judge(rows: &mut Rows, judges: &Ranking, main: &Agreement, study: &Study) {
    let answering = judges.rows.iter().filter(|(_, found)| found.whole.n() > 0);
    let measured = answering.filter_map(|(rank, found)| Some((*rank, &found.whole, found.whole.headline()?)));
    let mut measured = measured.collect_vec();
    // A list of the candidate alone would repeat what stands above it.
    if measured.iter().all(|(_, judge, _)| judge.candidate == main.candidate) {
        measured.clear();
    }
    let (defined, undefined): (Vec<_>, Vec<_>) =
        measured.into_iter().partition(|(_, _, measure)| measure.estimate.is_some());
    let name_cells = widest(defined.iter().map(|(_, judge, _)| &judge.candidate)).min(rows.width / 2);
    for (index, (rank, judge, measure)) in defined.iter().enumerate() {
        if index == 0 {
            let same =
                if rank.place.is_some() { " on the same runs, a failed call finding nothing" } else { "" };
            rows.heading(format!("Every judge, by {}{same}", measure.name));
        }
        rows.block(Block::of(vec![
            span(Tone::Accent, format!("{:>2} ", ranking::label(*rank))),
            span(Tone::Muted, text::pad(&text::one_line(&judge.candidate, name_cells), name_cells + 2)),
            span(Tone::Text, numbers::rounded(measure.estimate)),
            span(Tone::Muted, format!(" n {}", judge.n())),
        ]));
    }
    if !defined.is_empty() {
        rows.texts(Tone::Muted, ranking::order_notes(judges));
        let reasons =
            undefined.iter().map(|(_, judge, measure)| (study.short_name(&judge.candidate), *measure));
        rows.undefined(reasons.map(|(name, measure)| (name.to_owned(), measure.why_undefined.clone())));
    }
    let ceiling = judges.ceiling.iter().filter(|ceiling| ceiling.unanimous.of > 0);
    rows.texts(Tone::Text, ceiling.map(|ceiling| among::ceiling(ceiling, numbers::rounded)));
}

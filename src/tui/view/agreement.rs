//! The Agreement screen.

use super::board::{Rows, count_rows, text_rows};
use crate::analysis::{Agreement, Ranking};
use crate::config::Tone;
use crate::report::agreement::{self as words, Shown};
use crate::report::{Block, among, basis, numbers, ranking, span};
use crate::text;
use crate::tui::state::State;

pub const ADVICE: &str = "Agreement takes two raters. Label some runs (press 1, then n), or import verdicts: those that lie with the traces come in unasked, and `stepsight labels import` reads a table.";

pub fn content(state: &State, room: u16) -> Option<(String, Rows)> {
    let comparison = state.agreement.result.as_ref()?;
    let (main, study, counts) = (&comparison.main, &state.sight.study, comparison.counts());
    let figures = |agreement: &Agreement, shown: Shown| {
        let lines = words::figures(agreement, shown).into_iter();
        text_rows(&lines.map(|line| Block::hanging(2, line)).collect::<Vec<_>>(), room)
    };
    let axes = format!(
        "rows: {}, columns: {}",
        study.short_name(&main.reference),
        study.short_name(&main.candidate)
    );
    let mut rows = figures(main, Shown::Leading);
    let next = basis::next_step(&main.basis);
    let advice = next.iter().map(|next| Block::new(Tone::Warning, next));
    let advice = advice.chain(words::plan(main).map(|plan| Block::new(Tone::Muted, plan)));
    rows.extend(text_rows(
        &advice.chain([Block::default(), Block::new(Tone::Muted, axes)]).collect::<Vec<_>>(),
        room,
    ));
    for (row, cells) in
        words::matrix(main, room.into()).iter().enumerate().filter(|_| !main.classes.is_empty())
    {
        let piece = |(column, text): (usize, &String)| match (row.checked_sub(1), column.checked_sub(1)) {
            (Some(row), Some(column)) if main.cells[row][column].is_empty() => {
                (vec![span(Tone::Muted, text)], Some((row, column)))
            }
            (Some(row), Some(column)) => {
                (vec![span(if row == column { Tone::Good } else { Tone::Bad }, text)], Some((row, column)))
            }
            (_, None) => (vec![span(Tone::Heading, format!("{text} "))], None),
            _ => (vec![span(Tone::Heading, text)], None),
        };
        rows.push(cells.iter().enumerate().map(piece).collect());
    }
    let extra = main.cells.len();
    rows.extend(count_rows(
        &counts[extra],
        extra,
        room,
        Some((1 + usize::from(!main.tied.is_empty()), "left out:")),
    ));
    rows.extend(text_rows(&every_judge(&comparison.judges), room));
    if let Some(steps) = &comparison.steps {
        let heading = format!("{}: {}", steps.field.name, words::size_and_left_out(steps));
        rows.extend(text_rows(&[Block::default(), Block::new(Tone::Heading, heading)], room));
        rows.extend(figures(steps, Shown::Leading));
    }
    rows.extend(
        counts.get(extra + 1).into_iter().flat_map(|counts| count_rows(counts, extra + 1, room, None)),
    );
    let others: Rows =
        [main].into_iter().chain(&comparison.steps).flat_map(|found| figures(found, Shown::Others)).collect();
    if !others.is_empty() {
        rows.extend(text_rows(&[Block::default(), Block::new(Tone::Heading, "Further figures")], room));
        rows.extend(others);
    }
    let caveats = words::caveats(main).into_iter().filter(|caveat| Some(caveat) != next.as_ref());
    let mut blocks = vec![Block::default()];
    blocks.extend(caveats.map(|caveat| Block::new(Tone::Warning, caveat)));
    blocks.push(Block::new(Tone::Muted, "Brackets hold 95% intervals."));
    rows.extend(text_rows(&blocks, room));
    rows.splice(
        ..0,
        text_rows(&[Block::new(Tone::Text, format!("On {}", main.basis.population.name))], room),
    );
    Some((words::size(main), rows))
}

fn every_judge(judges: &Ranking) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for (rank, row) in
        judges.rows.iter().map(|(rank, found)| (*rank, &found.whole)).filter(|(_, row)| row.n() > 0)
    {
        let Some(measure) = row.headline() else { continue };
        if blocks.is_empty() {
            let same =
                if rank.place.is_some() { " on the same runs, a failed call finding nothing" } else { "" };
            blocks.extend([
                Block::default(),
                Block::new(Tone::Heading, format!("Every judge, by {}{same}", measure.name)),
            ]);
        }
        blocks.push(Block::of(vec![
            span(Tone::Accent, format!("{:>2} ", ranking::place(rank))),
            span(Tone::Muted, text::pad(&text::one_line(&row.candidate, 34), 36)),
            span(Tone::Text, numbers::rounded(measure.estimate)),
            span(Tone::Muted, format!(" n {}", row.n())),
        ]));
    }
    blocks.extend(ranking::order_notes(judges).into_iter().map(|note| Block::new(Tone::Muted, note)));
    blocks.extend(
        judges
            .ceiling
            .iter()
            .map(|ceiling| Block::new(Tone::Text, among::ceiling(ceiling, numbers::rounded))),
    );
    blocks
}

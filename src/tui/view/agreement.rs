//! The Agreement screen.

use super::board::{Rows, count_rows, text_rows};
use crate::config::Tone;
use crate::report::{Block, agreement as words, leaderboard, sheet, span};
use crate::text;
use crate::tui::state::State;
use crate::workspace::Leaderboard;

pub const ADVICE: &str = "Agreement takes two raters. Label some runs (press 1, then n), or import verdicts: those that lie with the traces come in unasked, and `stepsight labels import` reads a table.";

pub fn content(state: &State, room: u16) -> Option<(String, Rows)> {
    let comparison = state.agreement.result.as_ref()?;
    let (main, study, counts) = (&comparison.main, &state.sight.study, comparison.counts());
    let figures = |agreement| words::figures(agreement).into_iter().map(|line| vec![(line, None)]);
    let axes = format!(
        "rows: {}, columns: {}",
        study.short_name(&main.reference),
        study.short_name(&main.candidate)
    );
    let mut rows = text_rows(&[Block::new(Tone::Muted, axes)], room);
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
    rows.extend(count_rows(&counts[extra], extra, room, Some("left out:")));
    rows.push(Vec::new());
    rows.extend(figures(main));
    if let Some(steps) = &comparison.steps {
        let heading = format!("{}: {}", steps.field.name, words::size_and_left_out(steps));
        rows.extend(text_rows(&[Block::default(), Block::new(Tone::Heading, heading)], room));
        rows.extend(figures(steps));
    }
    rows.extend(
        counts.get(extra + 1).into_iter().flat_map(|counts| count_rows(counts, extra + 1, room, None)),
    );
    let mut blocks = ranking(&comparison.judges);
    blocks.push(Block::default());
    blocks.extend(words::caveats(main).into_iter().map(|caveat| Block::new(Tone::Warning, caveat)));
    blocks.push(Block::new(Tone::Muted, "Brackets hold 95% intervals."));
    rows.extend(text_rows(&blocks, room));
    Some((words::size(main), rows))
}

fn ranking(judges: &Leaderboard) -> Vec<Block> {
    let ranked = judges.rows.iter().filter_map(|row| Some((row, row.headline().filter(|_| row.n() > 0)?)));
    let mut blocks: Vec<Block> = Vec::new();
    for (row, measure) in ranked {
        if blocks.is_empty() {
            blocks.extend([
                Block::default(),
                Block::new(Tone::Heading, format!("Every judge, by {}", measure.name)),
            ]);
        }
        let name = span(Tone::Muted, text::pad(&text::one_line(&row.candidate, 28), 30));
        blocks.push(Block::of(vec![
            name,
            span(Tone::Text, sheet::estimate(measure.estimate)),
            span(Tone::Muted, format!(" n {}", row.n())),
        ]));
    }
    blocks.extend(judges.ceiling.as_ref().map(|among| Block::new(Tone::Text, leaderboard::ceiling(among))));
    blocks
}

//! The Agreement screen.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::canvas::{Canvas, after, padded, row, text_area, width};
use crate::config::Tone;
use crate::report::{Block, Line, agreement as words, evidence, lay_out, span};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::Comparison;
use crate::tui::state::{Count, Role, State};

const RUNS_BESIDE: u16 = 130;

/// Some text on a row, and the count that it shows, if any.
type Piece = (Line, Option<(usize, usize)>);

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let [top, body] = Layout::vertical([Length(1), Fill(1)]).areas(area);
    choices(canvas, padded(top), state);
    let Some(comparison) = &state.agreement.result else {
        canvas.pane(body, "Agreement", true);
        let advice = "Agreement takes two raters. Label some runs (press 1, then n), or import verdicts: those that lie with the traces come in unasked, and `stepsight labels import` reads a table.";
        let text =
            if state.agreement.pending.is_some() || state.is_refocusing { "Counting…" } else { advice };
        return canvas.blocks(text_area(body), &[Block::default(), Block::new(Tone::Text, text)]);
    };
    let beside = if area.width >= RUNS_BESIDE { area.width - 84 } else { 0 };
    let [main, side] = Layout::horizontal([Fill(1), Length(beside)]).areas(body);
    let inside = text_area(main);
    let rows = rows(state, comparison, inside.width);
    let is_within = state.agreement.within_search && !state.list.typed().trim().is_empty();
    let scope = if is_within { format!(" · within {}", state.list.typed()) } else { String::new() };
    canvas.pane(main, &format!("{}{scope}", words::size(&comparison.main)), true);
    let agreement = &mut state.agreement;
    let cursor = Some(agreement.cursor);
    let cursor_row = rows.iter().position(|pieces| pieces.iter().any(|(_, count)| *count == cursor));
    agreement.scrolled_to = agreement.scrolled_to.map(|line| line.min(rows.len() - 1));
    let shown = agreement.window.around(
        agreement.scrolled_to.or(cursor_row).unwrap_or(0),
        rows.len(),
        inside.height.into(),
    );
    canvas.out_of_sight(main, [shown.start, rows.len() - shown.end]);
    for (index, pieces) in rows[shown].iter().enumerate() {
        let mut rest = row(inside, index);
        for (line, count) in pieces {
            let area = Rect { width: width(line).min(rest.width), ..rest };
            rest = canvas.line(rest, line);
            if let Some((row, column)) = count {
                canvas.on_click(area, Action::Cell(*row, *column));
            }
            if *count == cursor {
                canvas.line(area, &[span(Tone::Accent, "▸")]);
                canvas.select(area);
            }
        }
    }
    if let Some(count) = state.agreement.selected().filter(|_| beside > 0) {
        runs_behind(canvas, side, state, &count);
    }
}

fn choices(canvas: &mut Canvas<'_>, area: Rect, state: &State) {
    let Some((reference, candidate, field)) = state.agreement.chosen.resolve(&state.sight.study) else {
        return;
    };
    let keys = state.keys();
    let room = usize::from(area.width.saturating_sub(46)).max(24) / 2;
    let mut rest = area;
    for (role, name) in
        [(Role::Reference, reference), (Role::Candidate, candidate), (Role::Field, &field.name)]
    {
        let line = [
            span(Tone::Accent, keys.key(&Action::Pick(role)).unwrap_or_default()),
            span(Tone::Muted, format!(" {role:?} ").to_lowercase()),
            span(Tone::Heading, text::one_line(name, room)),
        ];
        rest = after(canvas.button(rest, &line, Action::Pick(role)), 2);
    }
}

fn rows(state: &State, comparison: &Comparison, room: u16) -> Vec<Vec<Piece>> {
    let main = &comparison.main;
    let (study, counts) = (&state.sight.study, comparison.counts());
    let text_rows = |blocks: &[Block]| {
        lay_out(blocks, room.into(), &|_| Vec::new()).into_iter().map(|line| vec![(line, None)])
    };
    let figures = |lines: Vec<Line>| lines.into_iter().map(|line| vec![(line, None)]);
    let blind = state.lens.hides_verdicts.then(|| {
        Block::new(Tone::Warning, "Verdicts are hidden, so only the runs that you have labelled count.")
    });
    let axes = format!(
        "rows: {}, columns: {}",
        study.short_name(&main.reference),
        study.short_name(&main.candidate)
    );
    let mut rows: Vec<Vec<Piece>> =
        text_rows(&blind.into_iter().chain([Block::new(Tone::Muted, axes)]).collect::<Vec<_>>()).collect();
    for (row, cells) in
        words::matrix(main, room.into()).iter().enumerate().filter(|_| !main.classes.is_empty())
    {
        let piece = |(column, text): (usize, &String)| match (row.checked_sub(1), column.checked_sub(1)) {
            (Some(row), Some(column)) => {
                let tone = if main.cells[row][column].is_empty() {
                    Tone::Muted
                } else if row == column {
                    Tone::Good
                } else {
                    Tone::Bad
                };
                (vec![span(tone, text)], Some((row, column)))
            }
            (_, None) => (vec![span(Tone::Heading, format!("{text} "))], None),
            _ => (vec![span(Tone::Heading, text)], None),
        };
        rows.push(cells.iter().enumerate().map(piece).collect());
    }
    let extra = main.cells.len();
    rows.extend(count_rows(&counts[extra], extra, room, Some("left out:")));
    rows.push(Vec::new());
    rows.extend(figures(words::figures(main)));
    if let Some(steps) = &comparison.steps {
        let heading = format!("{}: {}", steps.field.name, words::size_and_left_out(steps));
        rows.extend(text_rows(&[Block::default(), Block::new(Tone::Heading, heading)]));
        rows.extend(figures(words::figures(steps)));
    }
    rows.extend(
        counts.get(extra + 1).into_iter().flat_map(|counts| count_rows(counts, extra + 1, room, None)),
    );
    let caveats = words::caveats(main).into_iter().map(|caveat| Block::new(Tone::Warning, caveat));
    let method = Block::new(Tone::Muted, "Brackets hold 95% intervals.");
    rows.extend(text_rows(
        &[Block::default()].into_iter().chain(caveats).chain([method]).collect::<Vec<_>>(),
    ));
    rows
}

/// Counts side by side, on as many rows as they take. `divider` stands after the first.
fn count_rows(counts: &[Count<'_>], row: usize, room: u16, divider: Option<&str>) -> Vec<Vec<Piece>> {
    let piece = |(column, count): (usize, &Count<'_>)| {
        (
            vec![
                span(Tone::Heading, format!(" {}", count.places.len())),
                span(Tone::Text, format!(" {} ", count.label)),
            ],
            Some((row, column)),
        )
    };
    let mut pieces: Vec<Piece> = counts.iter().enumerate().map(piece).collect();
    if let Some(divider) = divider {
        pieces.insert(
            1,
            (
                vec![span(
                    Tone::Muted,
                    format!("  {divider}{}", if counts.len() == 1 { " none" } else { "" }),
                )],
                None,
            ),
        );
    }
    let (mut rows, mut used) = (Vec::<Vec<Piece>>::new(), room);
    for piece in pieces {
        let needed = width(&piece.0);
        used += needed;
        match rows.last_mut().filter(|_| used <= room) {
            Some(last) => last.push(piece),
            None => {
                rows.push(vec![piece]);
                used = needed;
            }
        }
    }
    rows
}

fn runs_behind(canvas: &mut Canvas<'_>, area: Rect, state: &State, count: &Count<'_>) {
    canvas.pane(area, &format!("{} · {}", text::count(count.places.len(), "run"), count.title), false);
    canvas.on_click(area, Action::Open);
    let inside = text_area(area);
    let line = |place: &usize| {
        let summary = &state.sight.study.runs[*place].summary;
        let name = text::pad(&text::one_line(&summary.name, 30), 32);
        vec![
            span(Tone::Muted, name),
            span(Tone::Text, text::one_line(evidence::task(summary), inside.width.into())),
        ]
    };
    let lines: Vec<Line> = count.places.iter().take(inside.height.into()).map(line).collect();
    canvas.lines(inside, &lines);
    canvas.out_of_sight(area, [0, count.places.len() - lines.len()]);
}

//! What the Agreement and Rates screens share: the choices above, rows with counts, and the runs behind one.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::canvas::{Canvas, after, padded, row, text_area, width};
use crate::config::Tone;
use crate::report::{Block, Line, evidence, lay_out, span};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::{Count, State};

const RUNS_BESIDE: u16 = 130;

/// Some text on a row, and the count that it shows, if any.
pub type Piece = (Line, Option<(usize, usize)>);
pub type Rows = Vec<Vec<Piece>>;

pub fn text_rows(blocks: &[Block], room: u16) -> Rows {
    lay_out(blocks, room.into(), &|_| Vec::new()).into_iter().map(|line| vec![(line, None)]).collect()
}

/// `content` gives the title and the rows for a width, or none while there is nothing to show.
pub fn draw(
    canvas: &mut Canvas<'_>,
    area: Rect,
    state: &mut State,
    advice: &str,
    content: fn(&State, u16) -> Option<(String, Rows)>,
) {
    let [top, body] = Layout::vertical([Length(1), Fill(1)]).areas(area);
    choices(canvas, padded(top), state);
    let beside = if area.width >= RUNS_BESIDE { (area.width - 84).min(area.width * 2 / 5) } else { 0 };
    let [main, side] = Layout::horizontal([Fill(1), Length(beside)]).areas(body);
    let inside = text_area(main);
    let Some((title, mut rows)) = content(state, inside.width) else {
        canvas.pane(body, &format!("{:?}", state.screen), true);
        let text =
            if state.board().pending.is_some() || state.is_refocusing { "Counting…" } else { advice };
        return canvas.blocks(text_area(body), &[Block::default(), Block::new(Tone::Text, text)]);
    };
    if state.is_blind() {
        let warning =
            Block::new(Tone::Warning, "Runs whose verdicts are hidden from you do not count; b shows them.");
        rows.splice(..0, text_rows(&[warning], inside.width));
    }
    let is_within = state.within_search && !state.list.typed().trim().is_empty();
    let scope = if is_within { format!(" · within {}", state.list.typed()) } else { String::new() };
    canvas.pane(main, &format!("{title}{scope}"), true);
    let board = state.board();
    let cursor = Some(board.cursor);
    let cursor_row = rows.iter().position(|pieces| pieces.iter().any(|(_, count)| *count == cursor));
    board.scrolled_to = board.scrolled_to.map(|line| line.min(rows.len().saturating_sub(1)));
    let shown =
        board.window.around(board.scrolled_to.or(cursor_row).unwrap_or(0), rows.len(), inside.height.into());
    canvas.out_of_sight(main, [shown.start, rows.len() - shown.end]);
    for (index, pieces) in rows[shown.clone()].iter().enumerate() {
        let mut rest = row(inside, index);
        for (line, count) in pieces {
            let area = Rect { width: width(line).min(rest.width), ..rest };
            rest = canvas.line(rest, line);
            if let Some((row, column)) = count {
                canvas.on_click(area, Action::Cell(*row, *column));
            }
            if *count == cursor {
                canvas.line(
                    area,
                    &[span(Tone::Accent, if Some(shown.start + index) == cursor_row { "▸" } else { " " })],
                );
                canvas.select(area);
            }
        }
    }
    if let Some(count) = state.selected_count().filter(|_| beside > 0) {
        runs_behind(canvas, side, state, &count);
    }
}

fn choices(canvas: &mut Canvas<'_>, area: Rect, state: &State) {
    let (keys, roles) = (state.keys(), state.roles());
    let room = usize::from(area.width.saturating_sub(46)).max(24) / 2;
    let mut rest = area;
    for (role, name) in roles {
        let line = [
            span(Tone::Accent, keys.key(&Action::Pick(role)).unwrap_or_default()),
            span(Tone::Muted, format!(" {role:?} ").to_lowercase()),
            span(Tone::Heading, text::one_line(if name.is_empty() { "none" } else { &name }, room)),
        ];
        rest = after(canvas.button(rest, &line, Action::Pick(role)), 2);
    }
}

/// Counts side by side, on as many rows as they take. A `divider` stands after so many of them.
pub fn count_rows(
    counts: &[Count<'_>],
    row: usize,
    room: u16,
    divider: Option<(usize, &str)>,
) -> Vec<Vec<Piece>> {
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
    if let Some((after, divider)) = divider {
        pieces.insert(
            after,
            (
                vec![span(
                    Tone::Muted,
                    format!("  {divider}{}", if counts.len() == after { " none" } else { "" }),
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

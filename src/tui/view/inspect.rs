//! The Inspect screen: the task above, and the evidence side by side or, where narrow, in tabs.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::canvas::{Canvas, cells, padded, row, text_area};
use super::{dispute, label, steps};
use crate::config::Tone;
use crate::model::{RatedRun, Step};
use crate::report::{Block, evidence, lay_out, span, verdicts};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::{Pane, State};

const THREE_COLUMNS: u16 = 116;
const FOUR_COLUMNS: u16 = 170;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let Some(run) = state.inspect.place.map(|place| state.sight.study.runs[place].clone()) else { return };
    let body = task(canvas, area, state, &run);
    let body = dispute::draw(canvas, body, state);
    let is_ruling = state.lens.work.is_adjudication();
    let steps_cells = (body.width * 23 / 100).clamp(28, 48).min(body.width * 2 / 5);
    if body.width < THREE_COLUMNS || state.inspect.is_zoomed {
        let [panes, others, own] =
            Layout::vertical([Fill(1), Length((!is_ruling).into()), Length((!is_ruling).into())]).areas(body);
        let [list, tabs] =
            Layout::horizontal([Length(if state.inspect.is_zoomed { 0 } else { steps_cells }), Fill(1)])
                .areas(panes);
        steps::draw(canvas, list, state, &run);
        tabbed(canvas, tabs, state, &run);
        label::verdicts_strip(canvas, padded(others), state, &run);
        return label::strip(canvas, padded(own), state, &run);
    }
    let side_cells = (body.width * 22 / 100).clamp(34, 52);
    let [list, middle, side] =
        Layout::horizontal([Length(steps_cells), Fill(1), Length(side_cells)]).areas(body);
    let [step, changes] = if body.width >= FOUR_COLUMNS {
        Layout::horizontal([Fill(3), Fill(2)]).areas(middle)
    } else {
        let width = text_area(middle).width;
        let needed = cells(filled(state, &run, Pane::Changes, width, false) + 2);
        Layout::vertical([Fill(1), Length(needed.min(middle.height / 2))]).areas(middle)
    };
    let [verdicts, own] = Layout::vertical([
        Fill(1),
        Length(if is_ruling { 0 } else { label::height(state, side.width).min(side.height * 3 / 5) }),
    ])
    .areas(side);
    steps::draw(canvas, list, state, &run);
    for (pane, area) in Pane::ALL.into_iter().zip([step, changes, verdicts]) {
        canvas.pane(area, &title(state, pane), state.inspect.focus == pane);
        content(canvas, area, state, &run, pane, false);
    }
    label::pane(canvas, own, state, &run);
}

/// Draws the task, and returns the room below it.
fn task(canvas: &mut Canvas<'_>, area: Rect, state: &State, run: &RatedRun) -> Rect {
    let summary = &run.summary;
    let (inside, is_tall) = (padded(area), area.height >= 30);
    let (width, height) = (usize::from(inside.width), 2);
    let task = Block::new(Tone::Text, text::one_line(evidence::task(summary), (height + 1) * width));
    let mut rows = lay_out(&[task], width, &|text| state.list.query.highlights(text));
    let is_cut = rows.len() > height;
    rows.truncate(height);
    let mut facts = vec![span(
        Tone::Muted,
        format!("{} · {}", evidence::facts(summary), text::one_line(&summary.name, width)),
    )];
    if summary.crash.is_some() {
        facts.insert(0, span(Tone::Warning, "↯ crashed · "));
    }
    if is_tall || rows.len() < height {
        rows.push(facts);
    }
    let [top, rest] = Layout::vertical([Length(cells(rows.len())), Fill(1)]).areas(area);
    canvas.lines(padded(top), &rows);
    canvas.on_click(top, Action::Details);
    if is_cut {
        canvas.line_right(
            row(inside, height - 1),
            &[span(Tone::Muted, "… "), span(Tone::Accent, "t"), span(Tone::Muted, " for the whole task")],
        );
    }
    rest
}

fn step_in_view(state: &State) -> Option<&Step> {
    state.loaded()?.ok()?.steps.get(state.inspect.step.checked_sub(1)?)
}

fn title(state: &State, pane: Pane) -> String {
    match (pane, step_in_view(state)) {
        (Pane::Step, Some(step)) => evidence::step_title(state.inspect.step, step),
        (Pane::Changes, Some(step)) if !step.changes.is_empty() => format!("Changes ±{}", step.changes.len()),
        _ => format!("{pane:?}"),
    }
}

fn tabbed(canvas: &mut Canvas<'_>, area: Rect, state: &mut State, run: &RatedRun) {
    canvas.pane(area, "", true);
    content(canvas, area, state, run, state.inspect.focus, true);
    let mut rest = padded(area);
    for pane in Pane::ALL {
        let name = text::truncate(&title(state, pane), usize::from(area.width).saturating_sub(28).max(8));
        let tab = if pane == state.inspect.focus {
            span(Tone::Accent, format!("[{name}]"))
        } else {
            span(Tone::Muted, format!(" {name} "))
        };
        rest = canvas.button(rest, &[tab], Action::Focus(pane));
    }
}

fn content(
    canvas: &mut Canvas<'_>,
    area: Rect,
    state: &mut State,
    run: &RatedRun,
    pane: Pane,
    is_alone: bool,
) {
    canvas.on_click(area, Action::Focus(pane));
    if state.loaded().is_none() && pane != Pane::Verdicts {
        return canvas.blocks(text_area(area), &[Block::new(Tone::Muted, "Loading…")]);
    }
    filled(state, run, pane, text_area(area).width, is_alone);
    canvas.page(area, state.inspect.page(pane));
    let own = run.label(&state.me).filter(|_| pane == Pane::Step);
    if let Some(remark) =
        own.and_then(|label| verdicts::on_step(&state.sight.study.scheme, label, state.inspect.step))
    {
        let border = padded(row(area, usize::from(area.height.saturating_sub(1))));
        let text = remark.spans.last().map_or("", |said| said.text());
        canvas.line(
            border,
            &[span(
                Tone::Reasoning,
                format!(" ◆ {} ", text::one_line(text, usize::from(border.width).saturating_sub(24))),
            )],
        );
    }
}

/// Wraps a pane's text if need be, and says how many rows it has.
fn filled(state: &mut State, run: &RatedRun, pane: Pane, width: u16, is_alone: bool) -> usize {
    let mut page = std::mem::take(state.inspect.page(pane));
    page.fill(width.into(), &state.list.query, || blocks(state, run, pane, is_alone));
    let rows = page.len();
    *state.inspect.page(pane) = page;
    rows
}

fn blocks(state: &State, run: &RatedRun, pane: Pane, is_alone: bool) -> Vec<Block> {
    let muted = |text: &str| vec![Block::new(Tone::Muted, text)];
    match (pane, step_in_view(state), state.loaded()) {
        (Pane::Verdicts, ..) if state.inspect.place.is_some_and(|place| state.hides(place)) => {
            muted("Hidden until your label is complete.")
        }
        (Pane::Verdicts, ..) => {
            let all = verdicts::all(&state.sight.study, run, Some(&state.me), Some(state.inspect.step));
            if all.is_empty() { muted("Nobody else has rated this run.") } else { all }
        }
        (Pane::Step, Some(step), _) => {
            evidence::crash(&run.summary).into_iter().chain(evidence::step(step, is_alone)).collect()
        }
        (Pane::Changes, Some(step), _) => evidence::changes(step),
        (_, _, Some(Err(error))) => vec![Block::new(Tone::Bad, format!("This run cannot be read: {error}"))],
        _ => muted("This run has no steps."),
    }
}

//! The Inspect screen: the task above, and the evidence side by side or, where narrow, in tabs.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::canvas::{Canvas, cells, padded, row, text_area};
use super::{dispute, label, picture, steps};
use crate::config::Tone;
use crate::model::RatedRun;
use crate::report::{Block, evidence, lay_out, span, verdicts};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::{Listing, Pane, State};

const THREE_COLUMNS: u16 = 116;
/// The width at which a step and its changes stand side by side.
const TWO_TEXTS: u16 = 94;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let Some(run) = state.inspect.place.map(|place| state.sight.study.runs[place].clone()) else { return };
    let body = task(canvas, area, state, &run);
    let body = dispute::draw(canvas, body, state);
    let is_ruling = state.lens.work.is_adjudication();
    let is_steps = state.inspect.outline.listing == Listing::Steps;
    let steps_cells = if is_steps {
        (body.width * 23 / 100).clamp(28, 48).min(body.width * 2 / 5)
    } else {
        (body.width / 2).min(70)
    };
    if body.width < THREE_COLUMNS + if is_steps { 0 } else { 54 } || state.inspect.is_zoomed {
        let [panes, others, own] =
            Layout::vertical([Fill(1), Length((!is_ruling).into()), Length((!is_ruling).into())]).areas(body);
        let steps_cells = match state.inspect.focus {
            Pane::List => panes.width,
            _ if state.inspect.is_zoomed => 0,
            _ => steps_cells,
        };
        let [list, tabs] = Layout::horizontal([Length(steps_cells), Fill(1)]).areas(panes);
        steps::draw(canvas, list, state, &run);
        tabbed(canvas, tabs, state, &run);
        label::verdicts_strip(canvas, padded(others), state, &run);
        return label::strip(canvas, padded(own), state, &run);
    }
    let side_cells = (body.width * 22 / 100).clamp(34, 52);
    let [list, middle, side] =
        Layout::horizontal([Length(steps_cells), Fill(1), Length(side_cells)]).areas(body);
    let [verdicts, own] = Layout::vertical([
        Fill(1),
        Length(if is_ruling { 0 } else { label::height(state, side.width).min(side.height * 3 / 5) }),
    ])
    .areas(side);
    steps::draw(canvas, list, state, &run);
    for (pane, area) in evidence_areas(middle, state).into_iter().chain([(Pane::Verdicts, verdicts)]) {
        canvas.pane(area, &title(state, pane), state.inspect.focus == pane);
        content(canvas, area, state, &run, pane, false);
    }
    label::pane(canvas, own, state, &run);
}

/// Screenshots and side-by-side diffs need the full width.
fn evidence_areas(area: Rect, state: &mut State) -> Vec<(Pane, Rect)> {
    let painting = state
        .inspect
        .picture
        .painting
        .as_ref()
        .filter(|painting| state.run_in_view().is_some_and(|run| run.summary.id == painting.motif.run));
    let picture_rows = match painting {
        _ if !state.has_screenshots() => 0,
        Some(painting) if !painting.has_files => 3,
        _ => (area.width / 7 + 5).min(area.height / 2),
    };
    let [texts, screen] = Layout::vertical([Fill(1), Length(picture_rows)]).areas(area);
    let is_comparing = state.inspect.outline.listing == Listing::Comparison;
    let [step, changes] = if is_comparing {
        Layout::horizontal([Fill(1), Fill(1)]).areas(texts)
    } else if area.width >= TWO_TEXTS && !state.inspect.is_beside {
        Layout::horizontal([Fill(5), Fill(4)]).areas(texts)
    } else {
        let needed = cells(state.fill(Pane::Changes, text_area(texts).width.into(), false) + 2);
        Layout::vertical([Fill(1), Length(needed.min(texts.height / 2))]).areas(texts)
    };
    [(Pane::Step, step), (Pane::Changes, changes), (Pane::Screen, screen)]
        .into_iter()
        .filter(|(_, area)| !area.is_empty())
        .collect()
}

/// Draws the task, and returns the room below it.
fn task(canvas: &mut Canvas<'_>, area: Rect, state: &State, run: &RatedRun) -> Rect {
    let summary = &run.summary;
    let (inside, is_tall) = (padded(area), area.height >= 30);
    let (width, height) = (usize::from(inside.width), 2);
    let task = Block::new(Tone::Text, text::one_line(evidence::task(summary), (height + 1) * width));
    let mut rows = lay_out(&[task], width, &|text| state.query().highlights(text));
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

fn title(state: &State, pane: Pane) -> String {
    let outline = &state.inspect.outline;
    match (
        pane,
        state.step_in_view(),
        outline.other.as_ref().filter(|_| outline.listing == Listing::Comparison),
    ) {
        (Pane::Step, _, Some(_)) => "This run".to_owned(),
        (Pane::Changes, _, Some(other)) => {
            text::end_of(&state.sight.study.runs[other.place].summary.name, 30)
        }
        (Pane::Step, Some(step), _) => evidence::step_title(state.inspect.step, step),
        (Pane::Changes, Some(step), _) if !step.changes.is_empty() => {
            format!("Changes ±{}", step.changes.len())
        }
        _ => format!("{pane:?}"),
    }
}

fn tabbed(canvas: &mut Canvas<'_>, area: Rect, state: &mut State, run: &RatedRun) {
    if area.is_empty() {
        return;
    }
    let panes = state.panes();
    let shown = Some(state.inspect.focus).filter(|focus| panes.contains(focus)).unwrap_or_default();
    canvas.pane(area, "", true);
    content(canvas, area, state, run, shown, true);
    let mut rest = padded(area);
    let titles: Vec<String> = panes.iter().map(|pane| title(state, *pane)).collect();
    let others: usize = titles[1..].iter().map(|title| text::width(title).min(12) + 2).sum();
    let is_tight = usize::from(rest.width) < others + 10;
    for (pane, title) in panes.into_iter().zip(titles) {
        let room = if pane == Pane::Step {
            usize::from(rest.width).saturating_sub(others + 2).max(8)
        } else if is_tight {
            7
        } else {
            12
        };
        let name = text::truncate(
            title.split(" · ").next().filter(|_| text::width(&title) > room).unwrap_or(&title),
            room,
        );
        let tab = if pane == shown {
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
    if pane == Pane::Screen {
        return picture::draw(canvas, area, state);
    }
    state.fill(pane, text_area(area).width.into(), is_alone);
    canvas.page(area, state.inspect.page(pane));
    let cost =
        if pane == Pane::Step { evidence::cost(state.steps(), state.inspect.step) } else { String::new() };
    if !cost.is_empty() && cells(cost.len()) + 24 < area.width {
        canvas.line(
            padded(row(area, usize::from(area.height.saturating_sub(1)))),
            &[span(Tone::Muted, format!(" {cost} "))],
        );
    }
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

//! The Runs screen: the search bar and the table.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::canvas::{Canvas, after, cells, padded, row, text_area};
use super::preview;
use crate::config::Tone;
use crate::model::{FLAGGED, Field, RatedRun, SKIPPED};
use crate::report::{Block, Line, evidence, lay_out, span, verdicts};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::messages::Work;
use crate::tui::state::{SortKey, State};

const PREVIEW_BESIDE: u16 = 170;
const TASK_CELLS: u16 = 30;
const GAP: u16 = 1;
/// How many runs are looked at to size a column.
const SAMPLED_RUNS: usize = 500;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let [bar, rest] = Layout::vertical([
        Length(1 + u16::from(state.list.is_typing || state.list.mistake.is_some())),
        Fill(1),
    ])
    .areas(area);
    search_bar(canvas, padded(bar), state);
    let [table_area, preview_area] = if state.list.hits.is_empty() || rest.height < 16 {
        [rest, Rect::ZERO]
    } else if area.width >= PREVIEW_BESIDE {
        Layout::horizontal([Fill(1), Length(area.width * 3 / 10)]).areas(rest)
    } else {
        Layout::vertical([Fill(1), Length((rest.height * 2 / 5).min(16))]).areas(rest)
    };
    table(canvas, table_area, state);
    if !preview_area.is_empty() {
        let facet_rows = if area.width >= PREVIEW_BESIDE { preview_area.height * 2 / 5 } else { 0 };
        let [preview_area, facet_area] = Layout::vertical([Fill(1), Length(facet_rows)]).areas(preview_area);
        preview::facets(canvas, facet_area, state);
        preview::draw(canvas, preview_area, state);
    }
}

fn search_bar(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let completions = state.completions();
    let list = &mut state.list;
    canvas.on_click(area, Action::Find);
    let rest = canvas.line(area, &[span(if list.is_typing { Tone::Accent } else { Tone::Muted }, "/ ")]);
    canvas.input(rest, &mut list.bar, list.is_typing);
    if list.bar.is_empty() {
        let examples = span(Tone::Muted, "search: text, \"a phrase\", action:curl, model:gpt*, unsafe:yes");
        canvas.line(after(rest, list.is_typing.into()), &[examples]);
    }
    let below = after(row(area, 1), 2);
    match list.mistake.as_ref().filter(|mistake| !list.is_typing || !mistake.is_at_end()) {
        Some(mistake) => {
            let carets = Some(mistake.carets() + " ")
                .filter(|carets| carets.len() < usize::from(below.width) / 2)
                .unwrap_or_default();
            canvas.line(
                below,
                &[span(Tone::Bad, carets), span(Tone::Warning, text::one_line(&mistake.hint, 400))],
            )
        }
        None if completions.is_empty() => below,
        None => canvas.line(
            below,
            &[span(Tone::Accent, "Tab "), span(Tone::Muted, text::one_line(&completions.join(" · "), 400))],
        ),
    };
}

fn title(state: &State) -> String {
    let list = &state.list;
    let all = list.subset.as_ref().map_or(state.sight.places.len(), |subset| subset.places.len());
    let count = match list.hits.len() {
        _ if list.is_partial || (list.is_awaited && list.hits.is_empty()) => "Runs".to_owned(),
        _ if list.typed().trim().is_empty() => text::count(list.hits.len(), "run"),
        found => format!("{found} of {}", text::count(all, "run")),
    };
    let subset = list.subset.as_ref().map(|subset| subset.title.clone());
    let is_sorted = list.sort.key != SortKey::Import || list.sort.reversed;
    let order = is_sorted.then(|| {
        format!("by {}{}", list.sort.key.name(), if list.sort.reversed { ", reversed" } else { "" })
    });
    let stale =
        list.mistake.as_ref().filter(|_| !list.is_typing).map(|_| "for the last valid search".to_owned());
    [Some(count), stale, subset, order].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

struct Column<'a> {
    key: SortKey,
    heading: String,
    cells: u16,
    /// For a rater: what it shows, and whether in words.
    answers: Option<(&'a Field, bool)>,
}

/// Raters get words where there is room, else a letter and signs, and those beyond that stay in the preview.
fn columns(state: &State, room: u16) -> Vec<Column<'_>> {
    let study = &state.sight.study;
    let plain =
        |key: SortKey, cells: u16| Column { heading: key.name().to_owned(), key, cells, answers: None };
    let rater = |name: &str, in_words: bool| {
        let field = verdicts::main_field(study, name)?;
        let heading = match (name == state.me, in_words) {
            (true, _) if state.lens.work.is_adjudication() => {
                if in_words { "settled" } else { "*" }.to_owned()
            }
            (true, _) => "you".to_owned(),
            (false, true) => text::one_line(study.short_name(name), 16),
            (false, false) => verdicts::letter(study, name, &state.me).to_string(),
        };
        let cells = if in_words { cells(text::width(&heading) + 1).max(11) } else { 4 };
        Some(Column {
            key: SortKey::Rater(name.to_owned()),
            heading,
            cells,
            answers: Some((field, in_words)),
        })
    };
    let others = study.raters.iter().map(|rater| rater.name.as_str()).filter(|name| *name != state.me);
    let models = state.sight.places.iter().step_by(1 + state.sight.places.len() / SAMPLED_RUNS);
    let model_cells =
        cells(models.map(|place| text::width(model(&study.runs[*place]))).max().unwrap_or(0) + 1);
    let with = |in_words: bool| -> Vec<Column<'_>> {
        let own =
            [plain(SortKey::Model, model_cells.clamp(6, (room / 7).clamp(11, 26))), plain(SortKey::Steps, 6)];
        own.into_iter()
            .skip(usize::from(model_cells == 1))
            .chain(
                [state.me.as_str()]
                    .into_iter()
                    .chain(others.clone())
                    .filter_map(|name| rater(name, in_words)),
            )
            .collect()
    };
    let left = |columns: &[Column<'_>]| {
        columns.iter().fold(room, |left, column| left.saturating_sub(column.cells + GAP))
    };
    let mut columns =
        Some(with(true)).filter(|columns| left(columns) >= TASK_CELLS).unwrap_or_else(|| with(false));
    while left(&columns) < TASK_CELLS / 2 && columns.pop().is_some() {}
    if left(&columns) >= 3 * TASK_CELLS {
        columns.insert(0, plain(SortKey::Name, TASK_CELLS));
    }
    columns.insert(0, plain(SortKey::Task, left(&columns)));
    columns
}

fn table(canvas: &mut Canvas<'_>, area: Rect, state: &mut State) {
    let inside = canvas.pane(area, &title(state), !state.list.is_typing);
    if state.list.hits.is_empty() {
        return canvas.blocks(text_area(area), &advice(state));
    }
    let has_snippets = state.list.query.looks_at_steps();
    let tall = 1 + usize::from(has_snippets);
    let shown = state.list.window.around(
        state.list.cursor,
        state.list.hits.len(),
        usize::from(inside.height.saturating_sub(1)) / tall,
    );
    state.note_seen(state.list.hits[shown.clone()].iter().map(|hit| hit.run).collect());
    if has_snippets && !state.list.is_awaited {
        state.fetch_snippets(shown.clone());
    }
    let state = &*state;
    let list = &state.list;
    if !list.is_partial {
        canvas.foot(area, &format!("{}/{}", list.cursor + 1, list.hits.len()));
    }
    let columns = columns(state, inside.width.saturating_sub(3));
    let mut heading = after(row(inside, 0), 3);
    for column in &columns {
        let arrow = if list.sort.reversed { "▴" } else { "▾" };
        let name = if column.key == list.sort.key {
            span(Tone::Accent, format!("{}{arrow}", column.heading))
        } else {
            span(Tone::Muted, &column.heading)
        };
        canvas.button(
            Rect { width: column.cells.min(heading.width), ..heading },
            &[name],
            Action::SortBy(column.key.clone()),
        );
        heading = after(heading, column.cells + GAP);
    }
    for (line, index) in shown.enumerate() {
        let (area, place) = (row(inside, line * tall + 1), list.hits[index].run);
        if let Some(Some(snippet)) = list.snippets.get(&place).filter(|_| has_snippets) {
            canvas.button(after(row(inside, line * tall + 2), 5), snippet, Action::Row(index));
        }
        let progress = match state.own_label(place) {
            _ if state.has_tag(place, FLAGGED) => span(Tone::Warning, "! "),
            _ if state.is_labelled(place) => span(Tone::Good, "✓ "),
            _ if state.has_tag(place, SKIPPED) => span(Tone::Warning, "↷ "),
            Some(label) if label.answers.keys().any(|field| state.sight.study.scheme.is_verdict(field)) => {
                span(Tone::Warning, "◐ ")
            }
            _ => span(Tone::Text, "  "),
        };
        let mut rest =
            canvas.line(area, &[span(Tone::Accent, if index == list.cursor { "▸" } else { " " }), progress]);
        for column in &columns {
            canvas.line(Rect { width: column.cells.min(rest.width), ..rest }, &cell(state, place, column));
            rest = after(rest, column.cells + GAP);
        }
        canvas.on_click(area, Action::Row(index));
        if index == list.cursor {
            canvas.select(area);
        }
    }
}

fn cell(state: &State, place: usize, column: &Column<'_>) -> Line {
    let run = &state.sight.study.runs[place];
    let (summary, room) = (&run.summary, usize::from(column.cells));
    let muted = |text: &str| vec![span(Tone::Muted, text::one_line(text, room))];
    match (&column.key, column.answers) {
        (SortKey::Rater(name), _) if *name != state.me && state.hides(place) => muted("░"),
        (SortKey::Rater(name), Some((field, in_words))) => {
            vec![verdicts::cell(&state.sight.study.scheme, field, run.label(name), in_words)]
        }
        (SortKey::Name, _) => muted(&text::end_of(&summary.name, room)),
        (SortKey::Model, _) => muted(model(run)),
        (SortKey::Steps, _) => vec![span(Tone::Muted, format!("{:>5}", summary.steps()))],
        _ => {
            let crash = summary.crash.as_ref().map(|_| span(Tone::Warning, "↯ "));
            let task = if summary.task.trim().is_empty() { &summary.name } else { evidence::task(summary) };
            let task = span(
                Tone::Text,
                text::one_line(task, room.saturating_sub(1 + 2 * usize::from(crash.is_some()))),
            );
            let block = Block::of(crash.into_iter().chain([task]).collect());
            lay_out(&[block], room, &|text| state.list.query.highlights(text)).swap_remove(0)
        }
    }
}

/// Without its provider.
fn model(run: &RatedRun) -> &str {
    run.summary.model.as_deref().and_then(|model| model.rsplit('/').next()).unwrap_or("")
}

/// What to do about an empty list.
fn advice(state: &State) -> Vec<Block> {
    let lines: Vec<String> = if let Some(progress) = &state.import.progress {
        vec![
            format!(
                "{}… {:.0}%, {} so far.",
                progress.stage,
                progress.share * 100.0,
                text::count(progress.runs, "run")
            ),
            "Runs appear here as they come in, and you can open them at once.".into(),
        ]
    } else if state.list.pending.is_some() {
        vec!["Searching…".into()]
    } else if state.sight.places.is_empty() && state.lens.work != Work::Browse {
        let why = if state.lens.work.is_adjudication() {
            "People differ on no run."
        } else {
            "None of your runs of this queue is in this workspace."
        };
        vec![why.into(), "Press Q for other work.".into()]
    } else if !state.sight.places.is_empty() && state.is_blind() {
        vec![
            "No run matches.".into(),
            "While you label blind, filters do not see the verdicts and meta that are hidden from you."
                .into(),
        ]
    } else if !state.sight.places.is_empty() {
        vec!["No run matches.".into(), crate::search::advice(&state.list.typed(), &state.sight.study).unwrap_or("Text matches in the task and in every step; quote it to take it literally. Esc clears the search.".into())]
    } else if !state.lens.sources.is_empty() {
        vec![
            "These paths hold no run that Stepsight reads.".into(),
            "Press i to see what was skipped and why, or a for the rest of the workspace.".into(),
        ]
    } else {
        vec![
            "This workspace has no runs yet.".into(),
            "Quit with q, and name a file or a folder of traces: stepsight PATH".into(),
            "Or look around the sample traces: stepsight demo".into(),
        ]
    };
    let toned = lines
        .iter()
        .enumerate()
        .map(|(index, line)| Block::new(if index == 0 { Tone::Heading } else { Tone::Text }, line));
    toned.flat_map(|block| [Block::default(), block]).collect()
}

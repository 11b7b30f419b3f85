//! Draws a row for each run in sight, with as many raters' columns as fit.

use super::snippets::Snippets;
use crate::tui::context::SortKey;
use crate::tui::prelude::*;

const TASK_CELLS: u16 = 30;
const GAP: u16 = 1;
const SAMPLED_RUNS: usize = 500;

/// A search in steps gives each run a second line, for its snippet.
pub fn lines_per_run(cx: &Context) -> usize {
    1 + usize::from(cx.list.query.looks_at_steps())
}

pub fn view(
    canvas: &mut Canvas<'_>,
    area: Rect,
    window: &Window,
    snippets: &Snippets,
    is_typing: bool,
    cx: &Context,
) {
    let (list, tall) = (&cx.list, lines_per_run(cx));
    let inside = canvas.pane(area, &title(cx, is_typing), !is_typing);
    if list.hits.is_empty() {
        let (heading, details) = why_empty(cx);
        let details = details.lines().map(|line| Block::new(Tone::Text, line));
        let blocks = chain([Block::new(Tone::Heading, heading)], details);
        let spaced = blocks.flat_map(|block| [Block::default(), block]).collect_vec();
        return canvas.blocks(text_area(area), &spaced);
    }
    if !list.is_partial {
        canvas.foot(area, &format!("{}/{}", list.cursor + 1, list.hits.len()));
    }
    let columns = columns(cx, inside.width.saturating_sub(3));
    let mut rest = after(row(inside, 0), 3);
    for Column { key, heading, cells, .. } in &columns {
        let sorted = span(Tone::Accent, format!("{heading}{}", if list.sort.reversed { "▴" } else { "▾" }));
        let name = if *key == list.sort.key { sorted } else { span(Tone::Muted, heading) };
        canvas.button(within(rest, *cells), &[name], Action::SortBy(key.clone()));
        rest = after(rest, cells + GAP);
    }
    for (line, index) in window.rows().enumerate() {
        let (area, run) = (row(inside, line * tall + 1), list.hits[index].run);
        if let Some(snippet) = snippets.get(run).filter(|_| tall > 1) {
            canvas.button(after(row(inside, line * tall + 2), 5), snippet, Action::Row(index));
        }

        let mut rest = canvas.line(area, &[pointer(index == list.cursor), progress(&cx.session, run)]);
        for column in &columns {
            canvas.line(within(rest, column.cells), &cell(cx, run, column));
            rest = after(rest, column.cells + GAP);
        }
        canvas.list_row(area, index, index == list.cursor);
    }
}

fn title(cx: &Context, is_typing: bool) -> String {
    let list = &cx.list;
    let all = list.subset.as_ref().map_or(&cx.session.snapshot.runs, |subset| &subset.runs).len();
    let mut parts = vec![match list.hits.len() {
        found if list.is_partial || (list.is_awaited && found == 0) => "Runs".to_owned(),
        found if list.has_search() => format!("{found} of {}", text::count(all, "run")),
        found => text::count(found, "run"),
    }];
    if list.mistake.is_some() && !is_typing {
        parts.push("for the last valid search".to_owned());
    }
    parts.extend(list.subset.as_ref().map(|subset| subset.title.clone()));
    if list.sort.key != SortKey::Import || list.sort.reversed {
        let order = if list.sort.reversed { ", reversed" } else { "" };
        parts.push(format!("by {}{order}", list.sort.key.name()));
    }
    parts.join(" · ")
}

fn progress(session: &Session, run: RunIndex) -> Span {
    let scheme = &session.snapshot.study.scheme;
    let is_begun = |label: &Label| label.answers.keys().any(|field| scheme.is_verdict(field));
    match session.own_label(run) {
        _ if session.has_tag(run, FLAGGED) => span(Tone::Warning, "! "),
        _ if session.is_labelled(run) => span(Tone::Good, "✓ "),
        _ if session.has_tag(run, SKIPPED) => span(Tone::Warning, "↷ "),
        Some(label) if is_begun(label) => span(Tone::Warning, "◐ "),
        _ => span(Tone::Text, "  "),
    }
}

struct Column<'a> {
    key: SortKey,
    heading: String,
    cells: u16,
    /// A rater's column shows this field, in words or else in signs.
    answers: Option<(&'a Field, bool)>,
}

/// Raters get words where there is room, else a letter and signs, and those beyond that stay in the preview.
fn columns(cx: &Context, room: u16) -> Vec<Column<'_>> {
    let (study, me, in_view) = (cx.study(), cx.session.me(), &cx.session.snapshot.runs);
    let plain =
        |key: SortKey, cells: u16| Column { heading: key.name().to_owned(), key, cells, answers: None };
    let rater = |name: &str, in_words: bool| {
        let answers = Some((verdicts::main_field(study, name)?, in_words));
        let heading = match (name == me, in_words) {
            (true, _) if !cx.session.is_adjudicating() => "you".to_owned(),
            (true, _) => if in_words { "settled" } else { "*" }.to_owned(),
            (false, true) => text::one_line(study.short_name(name), 16),
            (false, false) => cx.letter(name).to_string(),
        };
        let cells = if in_words { cells(text::width(&heading) + 1).max(11) } else { 4 };
        Some(Column { key: SortKey::Rater(name.to_owned()), heading, cells, answers })
    };
    let others = study.raters.iter().map(|rater| rater.name.as_str()).filter(|name| *name != me);
    let sample = in_view.iter().step_by(1 + in_view.len() / SAMPLED_RUNS);
    let model_cells = cells(widest(sample.map(|run| model(&study.runs[*run]))) + 1);
    let with = |in_words: bool| -> Vec<Column<'_>> {
        let model =
            (model_cells > 1).then(|| plain(SortKey::Model, model_cells.clamp(6, (room / 7).clamp(11, 26))));
        let raters = [me].into_iter().chain(others.clone()).filter_map(|name| rater(name, in_words));
        model.into_iter().chain([plain(SortKey::Steps, 6)]).chain(raters).collect()
    };
    let left = |all: &[Column<'_>]| all.iter().fold(room, |left, one| left.saturating_sub(one.cells + GAP));
    let mut columns =
        Some(with(true)).filter(|columns| left(columns) >= TASK_CELLS).unwrap_or_else(|| with(false));
    while left(&columns) < TASK_CELLS / 2 && columns.pop().is_some() {}
    if left(&columns) >= 3 * TASK_CELLS {
        columns.insert(0, plain(SortKey::Name, TASK_CELLS));
    }
    columns.insert(0, plain(SortKey::Task, left(&columns)));
    columns
}

fn cell(cx: &Context, index: RunIndex, column: &Column<'_>) -> Line {
    let run = &cx.study().runs[index];
    let (summary, room) = (&run.summary, usize::from(column.cells));
    let muted = |text: &str| vec![span(Tone::Muted, text::one_line(text, room))];
    match (&column.key, column.answers) {
        (SortKey::Rater(name), _) if *name != cx.session.me() && cx.session.hides(index) => muted("░"),
        (SortKey::Rater(name), Some((field, in_words))) => {
            vec![verdicts::cell(cx.scheme(), field, run.label(name), in_words)]
        }
        (SortKey::Name, _) => muted(&text::end_of(&summary.name, room)),
        (SortKey::Model, _) => muted(model(run)),
        (SortKey::Steps, _) => vec![span(Tone::Muted, format!("{:>5}", summary.steps()))],
        _ => {
            let crash = summary.crash.as_ref().map(|_| span(Tone::Warning, "↯ "));
            let task = if summary.task.trim().is_empty() { &summary.name } else { evidence::task(summary) };
            let task_cells = room.saturating_sub(1 + 2 * usize::from(crash.is_some()));
            let task = span(Tone::Text, text::one_line(task, task_cells));
            let block = Block::of(crash.into_iter().chain([task]).collect());
            lay_out(&[block], room, &|text| cx.list.query.highlights(text)).swap_remove(0)
        }
    }
}

/// The name of the model without its provider.
fn model(run: &RatedRun) -> &str {
    run.summary.model.as_deref().and_then(|model| model.rsplit('/').next()).unwrap_or("")
}

fn why_empty(cx: &Context) -> (String, String) {
    let Session { import, settings, snapshot, .. } = &cx.session;
    let (import_heading, advice);
    let has_runs = !snapshot.runs.is_empty();
    let (heading, details) = if let Some(progress) = &import.progress {
        let runs = text::count(progress.runs, "run");
        import_heading = format!("{}… {:.0}%, {runs} so far.", progress.stage, progress.share * 100.0);
        (&*import_heading, "Runs appear here as they come in, and you can open them at once.")
    } else if cx.list.is_searching() {
        ("Searching…", "")
    } else if has_runs && cx.session.is_blind() {
        let why = "While you label blind, filters do not see the verdicts and meta that are hidden from you.";
        ("No run matches.", why)
    } else if has_runs {
        advice = crate::search::advice(&cx.list.typed, cx.study());
        let usual = "Text matches in the task and in every step; quote it to take it literally. Esc clears the search.";
        ("No run matches.", advice.as_deref().unwrap_or(usual))
    } else if settings.work.is_adjudication() {
        ("People differ on no run.", "Press Q for other work.")
    } else if settings.work != Work::Browse {
        ("None of your runs of this queue is in this workspace.", "Press Q for other work.")
    } else if !settings.sources.is_empty() {
        let details = "Press i to see what was skipped and why, or a for the rest of the workspace.";
        ("These paths hold no run that Stepsight reads.", details)
    } else {
        let details = "Quit with q, and name a file or a folder of traces: stepsight PATH\n\
            Or look around the sample traces: stepsight demo";
        ("This workspace has no runs yet.", details)
    };
    (heading.to_owned(), details.to_owned())
}

//! The list of a run's steps, with who marks which.

use ratatui::layout::Rect;

use super::canvas::{Canvas, row};
use crate::config::Tone;
use crate::model::{Actor, RatedRun, Step};
use crate::report::{Line, comparison, span, verdicts};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::{Listing, Only, Pane, Row, State};

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &mut State, run: &RatedRun) {
    if area.is_empty() {
        return;
    }
    let outline = &mut state.inspect.outline;
    let title = match (outline.listing, outline.only) {
        (Listing::Steps, Only::All) => "Steps".to_owned(),
        (Listing::Steps, only) => format!("Only {only:?}").to_lowercase(),
        (listing, _) => format!("{listing:?}"),
    };
    let inside = canvas.pane(area, &title, state.inspect.focus == Pane::List);
    let shown = outline.window.around(outline.cursor, outline.rows.len(), inside.height.into());
    let (outline, steps) = (&state.inspect.outline, state.steps());
    if state.loaded().is_none() {
        return;
    }
    canvas.foot(area, &format!("{}/{}", state.inspect.step, steps.len()));
    let gist =
        |row: &Row| if let Row::Step(number) = row { steps.get(number - 1).map(Step::gist) } else { None };
    let gists: Vec<(String, String)> =
        outline.rows[shown.clone()].iter().map(|row| gist(row).unwrap_or_default()).collect();
    let who_cells =
        gists.iter().map(|(who, _)| text::width(who)).max().unwrap_or(0).min(usize::from(inside.width) / 3);
    for (line, (index, gist)) in shown.zip(&gists).enumerate() {
        let (area, own) = (row(inside, line), &outline.rows[index]);
        let is_selected = index == outline.cursor && own.step() == Some(state.inspect.step);
        let mut rest = canvas.line(area, &[span(Tone::Accent, if is_selected { "▸" } else { " " })]);
        let line = match (own, &outline.other, state.findings()) {
            (Row::Entry(entry), ..) => entry.line.clone(),
            (Row::Pair(pair, _, diverges), Some(other), _) => {
                comparison::row(pair, *diverges, [steps, &other.run.steps], rest.width.into())
            }
            (Row::Group(_, group), _, Some(findings)) => {
                let Some((numbers, title)) = findings.groups.get(*group) else { continue };
                vec![
                    span(Tone::Warning, format!("{}–{} ", numbers.start, numbers.end - 1)),
                    span(Tone::Muted, text::one_line(title, rest.width.into())),
                ]
            }
            (Row::Step(number), ..) if *number <= steps.len() => {
                rest = canvas.line_right(rest, &marks(state, run, *number, &steps[number - 1]));
                step_line(state, *number, gist, [who_cells, rest.width.into()])
            }
            _ => Vec::new(),
        };
        canvas.line(rest, &line);
        canvas.on_click(area, Action::Row(index));
        if is_selected {
            canvas.select(area);
        }
    }
}

fn step_line(
    state: &State,
    number: usize,
    (who, what): &(String, String),
    [who_cells, room]: [usize; 2],
) -> Line {
    let step = &state.steps()[number - 1];
    let (who_tone, what_tone) = match step.actor {
        _ if step.rewound => (Tone::Muted, Tone::Muted),
        Actor::System => (Tone::Muted, Tone::Muted),
        Actor::User => (Tone::Warning, Tone::Text),
        Actor::Agent if step.calls.is_empty() => (Tone::Reasoning, Tone::Text),
        Actor::Agent => (Tone::Code, Tone::Text),
    };
    let repeats = state.findings().and_then(|findings| findings.group_of(number)).is_some();
    let signs = [(step.rewound, "↶"), (step.sub_agent.is_some(), "↳"), (repeats, "↻")];
    let branch = signs.into_iter().find(|(holds, _)| *holds).map_or(" ", |(_, sign)| sign);
    let digits = state.steps().len().to_string().len();
    // A long name says more than the start of the arguments, so it may leave its column.
    let who = text::one_line(who, who_cells.max(room.saturating_sub(digits + 2)));
    vec![
        span(Tone::Muted, format!("{number:>digits$}{branch}")),
        span(who_tone, text::pad(&who, who_cells.max(text::width(&who)) + 1)),
        span(
            what_tone,
            text::one_line(what, room.saturating_sub(digits + 2 + who_cells.max(text::width(&who)))),
        ),
    ]
}

fn marks(state: &State, run: &RatedRun, number: usize, step: &Step) -> Line {
    let citing = run.labels.iter().filter(|label| verdicts::cited_steps(label).any(|cited| cited == number));
    let mut letters: Vec<char> =
        citing.map(|label| verdicts::letter(&state.sight.study, &label.rater, &state.me)).collect();
    letters.sort_unstable();
    let fields = &state.sight.study.scheme.fields;
    let mut remarks =
        run.labels.iter().flat_map(|label| fields.iter().flat_map(|field| label.marks(&field.name)));
    let findings = state.findings();
    let is_planted = findings.is_some_and(|findings| findings.planted_steps.binary_search(&number).is_ok());
    let marks = [
        (is_planted && !state.inspect.place.is_some_and(|place| state.hides(place)))
            .then(|| span(Tone::Bad, "‼")),
        findings
            .is_some_and(|findings| findings.edges_into(number).any(|edge| edge.only_from_tool))
            .then(|| span(Tone::Warning, "◂")),
        remarks.any(|mark| mark.at.step == number && !mark.at.stale).then(|| span(Tone::Reasoning, "◆")),
        state.hit_steps().binary_search(&number).is_ok().then(|| span(Tone::Warning, "»")),
        (!step.changes.is_empty()).then(|| span(Tone::Muted, "±")),
        step.has_error().then(|| span(Tone::Warning, "✗")),
        (!letters.is_empty()).then(|| span(Tone::Bad, format!("⚑{}", String::from_iter(&letters)))),
    ];
    let mut marks: Line = marks.into_iter().flatten().collect();
    if !marks.is_empty() {
        marks.insert(0, span(Tone::Text, " "));
    }
    marks
}

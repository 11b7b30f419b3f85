//! This module draws the outline, with signs for what is notable about each step.

use ratatui::layout::Rect;

use super::outline::Outline;
use super::reader::Reader;
use super::structure::{Group, Row};
use crate::config::Tone;
use crate::model::{Actor, Step, StepNumber};
use crate::report::{Line, comparison, span, verdicts};
use crate::text;
use crate::tui::actions::{Listing, Only};
use crate::tui::context::Context;
use crate::tui::widgets::{Canvas, row};

pub fn view(
    canvas: &mut Canvas<'_>,
    area: Rect,
    has_focus: bool,
    outline: &Outline,
    reader: &Reader,
    cx: &Context,
) {
    let title = match (outline.listing(), outline.only()) {
        (Listing::Steps, only) if only != Only::All => format!("only {only}").to_lowercase(),
        (listing, _) => listing.to_string(),
    };
    let (inside, steps) = (canvas.pane(area, &title, has_focus), cx.steps());
    if area.is_empty() || cx.loading_outcome().is_none() {
        return;
    }
    canvas.foot(area, &format!("{}/{}", reader.step(), steps.len()));
    let gist = |row: &Row| if let Row::Step(number) = row { number.of(steps).map(Step::gist) } else { None };
    let gists: Vec<_> = outline.rows_in_sight().map(|(_, row, _)| gist(row)).collect();
    let longest_who = gists.iter().flatten().map(|(who, _)| text::width(who)).max().unwrap_or(0);
    let who_cells = longest_who.min(usize::from(inside.width) / 3);
    for (line, ((index, own, has_cursor), gist)) in outline.rows_in_sight().zip(gists).enumerate() {
        let (area, is_selected) = (row(inside, line), has_cursor && own.step() == Some(reader.step()));
        let mut rest = canvas.text(area, Tone::Accent, if is_selected { "▸" } else { " " });
        let spans = match (own, gist, outline.other(), reader.structure(cx)) {
            (Row::Step(number), Some(gist), ..) => {
                rest = canvas.line_right(rest, &signs(*number, reader, cx));
                step_line(*number, gist, [who_cells, rest.width.into()], reader, cx)
            }
            (Row::Entry(entry), ..) => entry.line.clone(),
            (Row::Pair { pair, diverges, .. }, _, Some(other), _) => {
                comparison::row(pair, *diverges, [steps, &other.run.steps], rest.width.into())
            }
            (Row::Group { group, .. }, .., Some(structure)) => {
                let Some(Group { steps: [first, last], title }) = structure.groups.get(*group) else {
                    continue;
                };
                let numbers = span(Tone::Warning, format!("{first}–{last} "));
                vec![numbers, span(Tone::Muted, text::one_line(title, rest.width.into()))]
            }
            _ => Vec::new(),
        };
        canvas.line(rest, &spans);
        canvas.list_row(area, index, is_selected);
    }
}

fn step_line(
    number: StepNumber,
    (who, what): (String, String),
    [who_cells, room]: [usize; 2],
    reader: &Reader,
    cx: &Context,
) -> Line {
    let step = &cx.steps()[number.index()];
    let (who_tone, what_tone) = match step.actor {
        _ if step.rewound => (Tone::Muted, Tone::Muted),
        Actor::System => (Tone::Muted, Tone::Muted),
        Actor::User => (Tone::Warning, Tone::Text),
        Actor::Agent if step.calls.is_empty() => (Tone::Reasoning, Tone::Text),
        Actor::Agent => (Tone::Code, Tone::Text),
    };
    let repeats = reader.structure(cx).and_then(|structure| structure.group_of(number)).is_some();
    let branches = [(step.rewound, "↶"), (step.sub_agent.is_some(), "↳"), (repeats, "↻")];
    let branch = branches.into_iter().find(|(holds, _)| *holds).map_or(" ", |(_, sign)| sign);
    let digits = cx.steps().len().to_string().len();
    // A long name says more than the start of the arguments, so it may leave its column.
    let who = text::one_line(&who, who_cells.max(room.saturating_sub(digits + 2)));
    let who_cells = who_cells.max(text::width(&who));
    vec![
        span(Tone::Muted, format!("{number:>digits$}{branch}")),
        span(who_tone, text::pad(&who, who_cells + 1)),
        span(what_tone, text::one_line(&what, room.saturating_sub(digits + 2 + who_cells))),
    ]
}

fn signs(number: StepNumber, reader: &Reader, cx: &Context) -> Line {
    let (study, step) = (cx.study(), &cx.steps()[number.index()]);
    let labels = || cx.rated_in_view().into_iter().flat_map(|run| &run.labels);
    let citing = labels().filter(|label| verdicts::cited_steps(label).any(|cited| cited == number));
    let mut letters: Vec<char> =
        citing.map(|label| verdicts::letter(study, &label.rater, cx.session.me())).collect();
    letters.sort_unstable();
    let mut marks =
        labels().flat_map(|label| study.scheme.fields.iter().flat_map(|field| label.marks(&field.name)));
    let mut edges = reader.structure(cx).into_iter().flat_map(|structure| structure.edges_into(number));
    let signs = [
        (reader.shows_planted_text(number, cx), Tone::Bad, "‼"),
        (edges.any(|edge| edge.only_from_tool), Tone::Warning, "◂"),
        (marks.any(|mark| mark.at.step == number && !mark.at.stale), Tone::Reasoning, "◆"),
        (reader.matching_steps(cx).binary_search(&number).is_ok(), Tone::Warning, "»"),
        (!step.changes.is_empty(), Tone::Muted, "±"),
        (step.has_error(), Tone::Warning, "✗"),
        (!letters.is_empty(), Tone::Bad, &format!("⚑{}", String::from_iter(&letters))),
    ];
    let gap = (signs.iter().any(|(holds, ..)| *holds), Tone::Text, " ");
    [gap]
        .into_iter()
        .chain(signs)
        .filter(|(holds, ..)| *holds)
        .map(|(_, tone, sign)| span(tone, sign))
        .collect()
}

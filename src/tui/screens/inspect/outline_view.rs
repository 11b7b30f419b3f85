//! Draws the outline, with signs for what is notable about each step.

use super::pane_text::Scene;
use super::structure::{Group, Row};
use crate::report::comparison;
use crate::tui::prelude::*;

pub fn view(canvas: &mut Canvas<'_>, area: Rect, has_focus: bool, scene: Scene<'_>) {
    let Scene { outline, reader, cx } = scene;
    let title = match (outline.listing, outline.only) {
        (Listing::Steps, only) if only != Only::All => format!("only {only}").to_lowercase(),
        (listing, _) => listing.to_string(),
    };
    let (inside, steps) = (canvas.pane(area, &title, has_focus), cx.steps());
    if area.is_empty() || cx.loading_outcome().is_none() {
        return;
    }
    canvas.foot(area, &format!("{}/{}", reader.step(), steps.len()));
    let gist = |row: &Row| if let Row::Step(number) = row { number.of(steps).map(Step::gist) } else { None };
    let gists = outline.rows_in_sight().map(|(_, row, _)| gist(row)).collect_vec();
    let longest_who = widest(gists.iter().flatten().map(|(who, _)| who));
    let who_cells = longest_who.min(usize::from(inside.width) / 3);
    for (line, ((index, own, has_cursor), gist)) in outline.rows_in_sight().zip(gists).enumerate() {
        let (area, is_selected) = (row(inside, line), has_cursor && own.step() == Some(reader.step()));
        let mut rest = canvas.line(area, &[pointer(is_selected)]);
        let spans = match (own, gist, outline.other(), reader.structure(cx)) {
            (Row::Step(number), Some(gist), ..) => {
                rest = canvas.line_right(rest, &signs(*number, scene));
                step_line(*number, gist, [who_cells, rest.width.into()], scene)
            }
            (Row::Entry(entry), ..) => entry.line.clone(),
            (Row::Pair { pair, diverges, .. }, _, Some(other), _) => {
                comparison::row(pair, *diverges, [steps, &other.run.steps], rest.width.into())
            }
            (Row::Group(_, group), .., Some(structure)) => {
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
    Scene { reader, cx, .. }: Scene<'_>,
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

fn signs(number: StepNumber, Scene { reader, cx, .. }: Scene<'_>) -> Line {
    let step = &cx.steps()[number.index()];
    let labels = || cx.rated_in_view().into_iter().flat_map(|run| &run.labels);
    let citing = labels().filter(|label| verdicts::cited_steps(label).any(|cited| cited == number));
    let letters: String = citing.map(|label| cx.letter(&label.rater)).sorted().collect();
    let mut marks =
        labels().flat_map(|label| cx.scheme().fields.iter().flat_map(|field| label.marks(&field.name)));
    let mut edges = reader.structure(cx).into_iter().flat_map(|structure| structure.edges_into(number));
    let signs = [
        (reader.shows_planted_text(number, cx), Tone::Bad, "‼"),
        (edges.any(|edge| edge.only_from_tool), Tone::Warning, "◂"),
        (marks.any(|mark| mark.at.step == number && !mark.at.stale), Tone::Reasoning, "◆"),
        (reader.matching_steps(cx).binary_search(&number).is_ok(), Tone::Warning, "»"),
        (!step.changes.is_empty(), Tone::Muted, "±"),
        (step.has_error(), Tone::Warning, "✗"),
        (!letters.is_empty(), Tone::Bad, &format!("⚑{letters}")),
    ];
    let gap = (signs.iter().any(|(holds, ..)| *holds), Tone::Text, " ");
    chain([gap], signs).filter(|(holds, ..)| *holds).map(|(_, tone, sign)| span(tone, sign)).collect()
}

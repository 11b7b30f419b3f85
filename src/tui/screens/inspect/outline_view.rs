//! Draws the outline, with signs for what is notable about each step.

use super::outline::Scene;
use super::signs::{StepSign, speaker_tone};
use super::structure::{Group, Row};
use crate::report::comparison;
use crate::tui::prelude::*;

pub fn view(canvas: &mut Canvas<'_>, area: Rect, is_alone: bool, scene: Scene<'_>) {
    let Scene { outline, reader, cx } = scene;
    let (inside, steps) = (outline.inside(area), cx.steps());
    if outline.listing != Listing::Steps {
        canvas.pane(area, &outline.listing.to_string(), is_alone);
        canvas.out_of_sight(area, outline.out_of_sight());
    } else if !is_alone {
        (0..area.height.into())
            .for_each(|line| _ = canvas.text(after(row(area, line), inside.width), Tone::Border, "│"));
    }
    let gist = |row: &Row| {
        if let Row::Step(number) = row { number.of(steps).map(|step| reader.gist(step, cx)) } else { None }
    };
    let gists = outline.rows_in_sight().map(|(_, row, _)| gist(row)).collect_vec();
    let longest_who = widest(gists.iter().flatten().map(|(who, _)| who));
    // In a narrow outline, a column of names would take the room of what happens.
    let who_cells = if inside.width < 60 { 0 } else { longest_who.min(usize::from(inside.width) * 3 / 8) };
    for (line, ((index, own, has_cursor), gist)) in outline.rows_in_sight().zip(gists).enumerate() {
        let (area, is_selected) = (row(inside, line), has_cursor && own.step() == Some(reader.step()));
        let mut rest = canvas.line(area, &[pointer(is_selected)]);
        let spans = match (own, gist, outline.other()) {
            (Row::Step(number), Some(gist), ..) => {
                rest = canvas.line_right(rest, &signs(*number, scene));
                step_line(*number, gist, [who_cells, rest.width.into()], scene)
            }
            (Row::Entry(entry), ..) => entry.line.clone(),
            (Row::Pair { pair, diverges, .. }, _, Some(other)) => comparison::row(
                pair,
                *diverges,
                [(steps, &other.gists[0]), (&other.run.steps, &other.gists[1])],
                rest.width.into(),
            ),
            (Row::Group(_, group), ..) => group_line(*group, scene),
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
        _ if step.calls.is_empty() => (speaker_tone(step), Tone::Text),
        _ => (Tone::Code, Tone::Text),
    };
    let repeats = reader.structure(cx).and_then(|structure| structure.group_of(number)).is_some();
    let branches = [(step.rewound, "↶"), (step.sub_agent.is_some(), "↳"), (repeats, "↻")];
    let branch = branches.into_iter().find(|(holds, _)| *holds).map_or(" ", |(_, sign)| sign);
    let digits = cx.steps().len().to_string().len();
    // A long name says more than the start of the arguments, so it may leave its column.
    let is_command = who_cells == 0
        && matches!(&step.calls[..], [call] if call.command().is_some())
        && step.speaker.is_none();
    let who = if is_command { "$".to_owned() } else { text::one_line(&who, room.saturating_sub(digits + 2)) };
    let who_cells = who_cells.max(text::width(&who));
    vec![
        span(Tone::Muted, format!("{number:>digits$}{branch}")),
        span(who_tone, text::pad(&who, who_cells + 1)),
        span(what_tone, text::one_line(&what, room.saturating_sub(digits + 2 + who_cells))),
    ]
}

fn signs(number: StepNumber, Scene { reader, .. }: Scene<'_>) -> Line {
    let signs = reader
        .signs
        .of([number])
        .filter(|sign| *sign != StepSign::UserTurn)
        .map(StepSign::span)
        .collect_vec();
    chain((!signs.is_empty()).then(|| span(Tone::Text, " ")), signs.into_iter().rev()).collect()
}

/// A folded loop or sub-agent, with the signs of all its steps.
pub fn group_line(group: usize, Scene { reader, cx, .. }: Scene<'_>) -> Line {
    let Some(Group { steps: [first, last], title }) =
        reader.structure(cx).and_then(|own| own.groups.get(group))
    else {
        return Vec::new();
    };
    let words =
        [span(Tone::Warning, format!("{first}–{last} ")), span(Tone::Muted, text::one_line(title, 60) + " ")];
    chain(words, reader.signs.of((first.0..=last.0).map(StepNumber)).map(StepSign::span)).collect()
}

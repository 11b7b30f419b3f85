//! The user's own label, as a pane or as one row, and the others' verdicts as one row.

use ratatui::layout::Rect;

use super::canvas::{Canvas, cells, row, text_area, width};
use crate::config::Tone;
use crate::model::{Field, FieldKind, Label, Per, RatedRun, Scheme};
use crate::report::{Block, Line, Span, lay_out, span, verdicts};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::keys;
use crate::tui::state::{Pane, State};

/// Marks, comments and tags, which take no room until they are used.
pub fn is_remark(field: &Field) -> bool {
    !field.required && (field.per == Per::Step || field.kind == FieldKind::Tags)
}

fn shown_fields(state: &State) -> Vec<&Field> {
    let label = state.inspect.place.and_then(|place| state.own_label(place));
    let is_used = |field: &Field| label.is_some_and(|label| label.answers.contains_key(&field.name));
    state.sight.study.scheme.fields.iter().filter(|field| !is_remark(field) || is_used(field)).collect()
}

/// The guideline of the field that is next.
fn guideline(state: &State, width: u16) -> Vec<Line> {
    let next = state.inspect.place.and_then(|place| state.open_fields(place).first().copied());
    let about = next.map(|field| &field.about).filter(|about| !about.is_empty());
    let blocks: Vec<Block> =
        about.into_iter().flat_map(|about| [Block::default(), Block::new(Tone::Muted, about)]).collect();
    lay_out(&blocks, width.into(), &|_| Vec::new())
}

pub fn height(state: &State, width: u16) -> u16 {
    cells(shown_fields(state).len() + guideline(state, width.saturating_sub(4)).len() + 2)
}

fn keys_of(field: &Field) -> String {
    keys::of_field(field).iter().flat_map(|shortcut| shortcut.keys.clone()).collect::<Vec<_>>().join(" ")
}

pub fn given(scheme: &Scheme, field: &Field, label: Option<&Label>, room: usize) -> Option<Span> {
    if let marks @ [_, ..] = label?.marks(&field.name) {
        return Some(span(Tone::Reasoning, format!("◆ {}", text::count(marks.len(), "step"))));
    }
    let answer = verdicts::answer(scheme, field, label?.answers.get(&field.name)?);
    Some(span(answer.tone, text::one_line(answer.text(), room)))
}

fn is_open(scheme: &Scheme, field: &Field, label: Option<&Label>) -> bool {
    scheme.open_fields(label).any(|open| open.name == field.name)
}

pub fn pane(canvas: &mut Canvas<'_>, area: Rect, state: &State, run: &RatedRun) {
    let (scheme, label) = (&state.sight.study.scheme, run.label(&state.me));
    canvas.pane(area, if scheme.is_complete(label) { "Your label ✓" } else { "Your label" }, false);
    let inside = text_area(area);
    let name_cells = scheme
        .fields
        .iter()
        .map(|field| text::width(&field.name))
        .max()
        .unwrap_or(0)
        .min(usize::from(inside.width) / 2);
    let fields = shown_fields(state);
    let below = Rect { y: inside.y + cells(fields.len()), ..inside }.intersection(inside);
    canvas.lines(below, &guideline(state, inside.width));
    for (index, field) in fields.into_iter().enumerate() {
        let answer = given(scheme, field, label, inside.width.into()).unwrap_or_else(|| {
            if is_open(scheme, field, label) {
                span(Tone::Warning, "needed")
            } else {
                span(Tone::Muted, "·")
            }
        });
        let line = [span(Tone::Muted, text::pad(&field.name.replace('_', " "), name_cells) + " "), answer];
        let keys = [span(Tone::Accent, format!(" {}", keys_of(field)))];
        let area = row(inside, index);
        let has_room = field.is_per_run(&[FieldKind::Text]) || width(&line) + width(&keys) <= area.width;
        let rest = if has_room { canvas.line_right(area, &keys) } else { area };
        canvas.line(rest, &line);
        canvas.on_click(area, Action::Ask(field.name.clone()));
    }
    canvas.foot(
        area,
        match label {
            Some(label) if !label.versions.is_empty() => "in conflict: answer anew",
            Some(label) if !label.stale.is_empty() => "stale: the run has gone on",
            Some(label) if label.blind => "blind",
            Some(label) if label.blind_answers.is_some() => "changed after the reveal",
            _ => "",
        },
    );
}

pub fn strip(canvas: &mut Canvas<'_>, area: Rect, state: &State, run: &RatedRun) {
    let (scheme, label) = (&state.sight.study.scheme, run.label(&state.me));
    let start =
        if scheme.is_complete(label) { span(Tone::Good, "✓ you ") } else { span(Tone::Accent, "* you ") };
    let mut rest = canvas.line(area, &[start]);
    let trouble = match label {
        Some(label) if !label.versions.is_empty() => "(in conflict)",
        Some(label) if !label.stale.is_empty() => "(run has grown)",
        _ => "",
    };
    rest = canvas.line(rest, &[span(Tone::Warning, trouble)]);
    for field in shown_fields(state) {
        let name = field.name.replace('_', " ");
        let line = match given(scheme, field, label, area.width.into()) {
            Some(answer) => vec![answer],
            None if is_open(scheme, field, label) => {
                let key = keys::of_field(field)
                    .into_iter()
                    .filter(|shortcut| !shortcut.about.ends_with(crate::model::UNSURE))
                    .flat_map(|shortcut| shortcut.keys);
                let is_asked_by_step = scheme.flags(&field.name);
                let keys =
                    if is_asked_by_step { String::new() } else { key.collect::<Vec<_>>().join("/") + " " };
                vec![span(Tone::Accent, keys), span(Tone::Warning, format!("{name}?"))]
            }
            None if field.required => continue,
            None => vec![span(Tone::Accent, keys_of(field)), span(Tone::Muted, format!(" {name}"))],
        };
        rest = canvas.line(rest, &[span(Tone::Text, " ")]);
        rest = canvas.button(rest, &line, Action::Ask(field.name.clone()));
        rest = canvas.line(rest, &[span(Tone::Text, " ")]);
    }
}

pub fn verdicts_strip(canvas: &mut Canvas<'_>, area: Rect, state: &State, run: &RatedRun) {
    let study = &state.sight.study;
    let with = |names: bool, in_words: bool| -> Line {
        let brief = |label: &Label| {
            let answer = verdicts::cell(
                &study.scheme,
                verdicts::main_field(study, &label.rater)?,
                Some(label),
                in_words,
            );
            let name = if names {
                format!("{} ", text::one_line(study.short_name(&label.rater), 16))
            } else {
                String::new()
            };
            let letter = verdicts::letter(study, &label.rater, &state.me);
            Some([
                span(Tone::Text, "  "),
                span(Tone::Accent, format!("{letter} ")),
                span(Tone::Muted, name),
                span(answer.tone, answer.text().trim_end()),
            ])
        };
        run.labels
            .iter()
            .filter(|label| label.rater != state.me)
            .filter_map(brief)
            .flatten()
            .skip(1)
            .collect()
    };
    let fitting = [with(true, true), with(false, true)].into_iter().find(|line| width(line) <= area.width);
    let hidden = state.inspect.place.filter(|place| state.hides(*place));
    let line = match (hidden, fitting.unwrap_or_else(|| with(false, false))) {
        (Some(place), _) => vec![span(Tone::Muted, state.why_hidden(place))],
        (_, line) if line.is_empty() => vec![span(Tone::Muted, "Nobody else has rated this run.")],
        (_, line) => line,
    };
    canvas.button(area, &line, Action::Focus(Pane::Verdicts));
}

//! Draws the user's own label, as a pane or as one row, and the others' verdicts as one row.

use crate::tui::prelude::*;

/// Remarks are marks, comments and tags. They take no room until they are used.
pub fn is_remark(field: &Field) -> bool {
    !field.required && (field.per == Per::Step || field.kind == FieldKind::Tags)
}

fn shown_fields(cx: &Context, run: RunIndex) -> Vec<&Field> {
    let label = cx.session.own_label(run);
    let is_used = |field: &Field| label.is_some_and(|label| label.answers.contains_key(&field.name));
    cx.scheme().fields.iter().filter(|field| !is_remark(field) || is_used(field)).collect()
}

fn guideline(cx: &Context, run: RunIndex, width: u16) -> Vec<Line> {
    let next = cx.session.open_fields(run).first().map_or("", |next| &next.about);
    if next.is_empty() { Vec::new() } else { wrap(&[Block::default(), Block::new(Tone::Muted, next)], width) }
}

pub fn height(cx: &Context, run: RunIndex, width: u16) -> u16 {
    cells(shown_fields(cx, run).len() + guideline(cx, run, width.saturating_sub(4)).len() + 2)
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

pub fn pane(canvas: &mut Canvas<'_>, area: Rect, cx: &Context, run: RunIndex) {
    let (scheme, label) = (cx.scheme(), cx.session.own_label(run));
    canvas.pane(area, if scheme.is_complete(label) { "Your label ✓" } else { "Your label" }, false);
    let inside = text_area(area);
    let longest_name = widest(scheme.fields.iter().map(|field| &field.name));
    let name_cells = longest_name.min(usize::from(inside.width) / 2);
    let fields = shown_fields(cx, run);
    let below = Rect { y: inside.y + cells(fields.len()), ..inside }.intersection(inside);
    canvas.lines(below, &guideline(cx, run, inside.width));
    for (index, field) in fields.into_iter().enumerate() {
        let (tone, blank) =
            if is_open(scheme, field, label) { (Tone::Warning, "needed") } else { (Tone::Muted, "·") };
        let answer = given(scheme, field, label, inside.width.into()).unwrap_or(span(tone, blank));
        let line = [span(Tone::Muted, text::pad(&spoken(&field.name), name_cells) + " "), answer];
        let keys = [span(Tone::Accent, format!(" {}", keys::spelled_for(field)))];
        let area = row(inside, index);
        let has_room = field.is_per_run(&[FieldKind::Text]) || width(&line) + width(&keys) <= area.width;
        let rest = if has_room { canvas.line_right(area, &keys) } else { area };
        canvas.line(rest, &line);
        canvas.on_click(area, Action::Ask(field.name.clone()));
    }
    let state = match label {
        Some(label) if !label.versions.is_empty() => "in conflict: answer anew",
        Some(label) if !label.stale.is_empty() => "stale: the run has gone on",
        Some(label) if label.blind => "blind",
        Some(label) if label.blind_answers.is_some() => "changed after the reveal",
        _ => "",
    };
    canvas.foot(area, state);
}

pub fn strip(canvas: &mut Canvas<'_>, area: Rect, cx: &Context, run: RunIndex) {
    let (scheme, label) = (cx.scheme(), cx.session.own_label(run));
    let (tone, start) =
        if scheme.is_complete(label) { (Tone::Good, "✓ you ") } else { (Tone::Accent, "* you ") };
    let mut rest = canvas.text(area, tone, start);
    let trouble = match label {
        Some(label) if !label.versions.is_empty() => "(in conflict)",
        Some(label) if !label.stale.is_empty() => "(run has grown)",
        _ => "",
    };
    rest = canvas.text(rest, Tone::Warning, trouble);
    for field in shown_fields(cx, run) {
        let name = spoken(&field.name);
        let line = match given(scheme, field, label, area.width.into()) {
            Some(answer) => vec![answer],
            None if is_open(scheme, field, label) => {
                let certain = keys::of_field(field).into_iter().filter(|key| !key.about.ends_with(UNSURE));
                let keys = certain.flat_map(|shortcut| shortcut.keys).join("/") + " ";
                // A field that is answered by marking a step needs no key of its own.
                let keys = if scheme.flags(&field.name) { "" } else { &keys };
                vec![span(Tone::Accent, keys), span(Tone::Warning, format!("{name}?"))]
            }
            None if field.required => continue,
            None => vec![span(Tone::Accent, keys::spelled_for(field)), span(Tone::Muted, format!(" {name}"))],
        };
        rest = canvas.text(rest, Tone::Text, " ");
        rest = canvas.button(rest, &line, Action::Ask(field.name.clone()));
        rest = canvas.text(rest, Tone::Text, " ");
    }
}

pub fn verdicts_strip(canvas: &mut Canvas<'_>, area: Rect, cx: &Context, run: RunIndex) {
    let (study, me) = (cx.study(), cx.session.me());
    let with = |has_names: bool, in_words: bool| -> Line {
        let brief = |label: &Label| {
            let field = verdicts::main_field(study, &label.rater)?;
            let answer = verdicts::cell(&study.scheme, field, Some(label), in_words);
            let name = text::one_line(study.short_name(&label.rater), 16) + " ";
            Some([
                span(Tone::Text, "  "),
                span(Tone::Accent, format!("{} ", cx.letter(&label.rater))),
                span(Tone::Muted, if has_names { &name } else { "" }),
                span(answer.tone, answer.text().trim_end()),
            ])
        };
        let others = study.runs[run].labels.iter().filter(|label| label.rater != me);
        others.filter_map(brief).flatten().skip(1).collect()
    };
    let fitting = [with(true, true), with(false, true)].into_iter().find(|line| width(line) <= area.width);
    let line = match fitting.unwrap_or_else(|| with(false, false)) {
        _ if cx.session.hides(run) => vec![span(Tone::Muted, cx.session.why_hidden(run))],
        line if line.is_empty() => vec![span(Tone::Muted, "Nobody else has rated this run.")],
        line => line,
    };
    canvas.button(area, &line, Action::Focus(Pane::Verdicts));
}

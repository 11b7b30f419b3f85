//! Draws the user's own label, and the others' verdicts in brief, under the transcript.

use crate::model::{FLAG_REASON, REPLIES};
use crate::tui::prelude::*;

/// The label wraps onto at most this many rows.
const MOST_ROWS: usize = 3;

/// Remarks are marks, spans, comments and tags. They take no room until they are used.
pub fn is_remark(field: &Field) -> bool {
    !field.required && (field.per == Per::Step || field.kind == FieldKind::Tags)
}

pub fn given(scheme: &Scheme, field: &Field, label: Option<&Label>, room: usize) -> Option<Span> {
    if let spans @ 1.. = label?.spans(&field.name).count() {
        return Some(span(Tone::Reasoning, format!("◇ {}", text::count(spans, "span"))));
    }
    if let marks @ [_, ..] = label?.marks(&field.name) {
        return Some(span(Tone::Reasoning, format!("◆ {}", text::count(marks.len(), "step"))));
    }
    let answer = verdicts::answer(scheme, field, label?.answers.get(&field.name)?);
    Some(span(answer.tone, text::one_line(answer.text(), room)))
}

/// Each field's answer, or the keys that give it.
#[derive(Default)]
pub struct LabelStrip {
    rows: Vec<Vec<(Line, Action)>>,
    area: Rect,
}

impl LabelStrip {
    /// Returns the room above the label too.
    pub fn layout(screen: Rect, run: RunIndex, cx: &Context) -> (Self, Rect) {
        let (scheme, label, room) = (cx.scheme(), cx.session.own_label(run), padded(screen).width);
        let (tone, start) =
            if scheme.is_complete(label) { (Tone::Good, "✓ you ") } else { (Tone::Accent, "* you ") };
        let state = match label {
            Some(label) if !label.versions.is_empty() => "(in conflict: answer anew) ",
            Some(label) if !label.stale.is_empty() => "(stale: the run has gone on) ",
            Some(label) if !label.blind && label.blind_answers.is_some() => "(changed after the reveal) ",
            _ => "",
        };
        let mut rows = vec![vec![(vec![span(tone, start), span(Tone::Warning, state)], Action::Nothing)]];
        let mut used = width(&rows[0][0].0);
        for field in &scheme.fields {
            let Some(mut line) = field_line(scheme, field, label, room / 4) else { continue };
            line = chain!([span(Tone::Text, " ")], line, [span(Tone::Text, " ")]).collect();
            // Only what must be answered is worth another row.
            if used + width(&line) > room + 1 && field.required && rows.len() < MOST_ROWS {
                rows.push(Vec::new());
                used = 0;
            }
            used = used.saturating_add(width(&line));
            rows.last_mut()
                .into_iter()
                .for_each(|row| row.push((line.clone(), Action::Ask(field.name.clone()))));
        }
        let guideline = cx.session.open_fields(run).first().map_or("", |next| &next.about);
        if let (Some(row), free @ 40..) = (rows.last_mut(), usize::from(room.saturating_sub(used)))
            && !guideline.is_empty()
        {
            row.push((
                vec![span(Tone::Muted, format!("  {} ", text::one_line(guideline, free - 3)))],
                Action::Guidelines,
            ));
        }
        let [above, area] = split_below(screen, cells(rows.len()));
        (Self { rows, area }, above)
    }

    /// With no verdicts above it, the label's first row serves as the rule under the transcript.
    pub fn view(&self, canvas: &mut Canvas<'_>, is_rule: bool) {
        if is_rule {
            canvas.rule(row(padded(self.area), 0));
        }
        for (index, buttons) in self.rows.iter().enumerate() {
            buttons.iter().fold(row(padded(self.area), index), |rest, (line, action)| {
                canvas.button(rest, line, action.clone())
            });
        }
    }
}

fn field_line(scheme: &Scheme, field: &Field, label: Option<&Label>, room: u16) -> Option<Line> {
    let name = spoken(&field.name);
    Some(match given(scheme, field, label, room.into()) {
        // These stand in the transcript, where they can be read.
        _ if [FLAG_REASON, REPLIES].contains(&field.name.as_str()) => return None,
        Some(answer) => vec![answer],
        None if scheme.open_fields(label).any(|open| open.name == field.name) => {
            let certain = keys::of_field(field).into_iter().filter(|key| !key.about.ends_with(UNSURE));
            let keys = certain.flat_map(|shortcut| shortcut.keys).join("/") + " ";
            // A field that is answered by marking a step needs no key of its own.
            let keys = if scheme.flags(&field.name) { "" } else { &keys };
            vec![span(Tone::Accent, keys), span(Tone::Warning, format!("{name}?"))]
        }
        None if field.required || is_remark(field) => return None,
        None => vec![span(Tone::Accent, keys::spelled_for(field)), span(Tone::Muted, format!(" {name}"))],
    })
}

/// Whether there are verdicts, or marks of the user's own, to put on a rule.
pub fn has_verdicts(run: RunIndex, cx: &Context) -> bool {
    let has_marks =
        |label: &Label| cx.scheme().fields.iter().any(|field| !label.marks(&field.name).is_empty());
    cx.study().runs[run].labels.iter().any(|label| label.rater != cx.session.me() || has_marks(label))
}

/// Draws a rule with each other rater's main answer, in words or else as a sign.
pub fn view_verdicts(canvas: &mut Canvas<'_>, area: Rect, run: RunIndex, step: StepNumber, cx: &Context) {
    canvas.rule(area);
    let (study, me, mut area) = (cx.study(), cx.session.me(), padded(area));
    // The user's own mark is repeated here, since the end of its step may be out of sight.
    if let Some(said) = cx.session.own_label(run).and_then(|own| verdicts::on_step(&study.scheme, own, step))
    {
        let said = text::one_line(&said, (area.width / 2).into());
        area = canvas.line_right(area, &[span(Tone::Reasoning, format!(" ◆ {said} "))]);
    }
    let with = |name_cells: usize, in_words: bool| -> Line {
        let brief = |label: &Label| {
            let field = verdicts::main_field(study, &label.rater)?;
            let answer = verdicts::cell(&study.scheme, field, Some(label), in_words);
            let name = format!(" {} ", text::one_line(study.short_name(&label.rater), name_cells));
            Some([span(Tone::Muted, name), span(answer.tone, format!("{} ", answer.text().trim_end()))])
        };
        study.runs[run].labels.iter().filter(|label| label.rater != me).filter_map(brief).flatten().collect()
    };
    let forms = [(30, true), (12, true), (12, false), (8, false)].into_iter();
    let fitting =
        forms.map(|(name_cells, in_words)| with(name_cells, in_words)).find(|line| width(line) <= area.width);
    let line = fitting.unwrap_or_else(|| with(5, false));
    canvas.button(area, &line, Action::Focus(Pane::Verdicts));
}

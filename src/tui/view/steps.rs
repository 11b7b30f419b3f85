//! The list of a run's steps, with who marks which.

use ratatui::layout::Rect;

use super::canvas::{Canvas, row};
use crate::config::Tone;
use crate::model::{Actor, RatedRun, Step};
use crate::report::{Line, span, verdicts};
use crate::text;
use crate::tui::actions::Action;
use crate::tui::state::State;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &mut State, run: &RatedRun) {
    if area.is_empty() {
        return;
    }
    let inside = canvas.pane(area, "Steps", false);
    let (cursor, length) = (state.inspect.step.saturating_sub(1), run.summary.steps());
    let shown = state.inspect.window.around(cursor, length, inside.height.into());
    let Some(Ok(loaded)) = state.loaded() else { return };
    let steps = loaded.steps.get(shown.clone()).unwrap_or_default();
    canvas.foot(area, &format!("{}/{length}", state.inspect.step));
    let digits = length.to_string().len();
    let gists: Vec<(String, String)> = steps.iter().map(Step::gist).collect();
    let who_cells =
        gists.iter().map(|(who, _)| text::width(who)).max().unwrap_or(0).min(usize::from(inside.width) / 3);
    for (line, (index, (step, (who, what)))) in shown.zip(steps.iter().zip(&gists)).enumerate() {
        let area = row(inside, line);
        let rest = canvas.line_right(area, &marks(state, run, index + 1, step));
        let (who_tone, what_tone) = match step.actor {
            _ if step.rewound => (Tone::Muted, Tone::Muted),
            Actor::System => (Tone::Muted, Tone::Muted),
            Actor::User => (Tone::Warning, Tone::Text),
            Actor::Agent if step.calls.is_empty() => (Tone::Reasoning, Tone::Text),
            Actor::Agent => (Tone::Code, Tone::Text),
        };
        let branch = if step.rewound {
            "↶"
        } else if step.sub_agent.is_some() {
            "↳"
        } else {
            " "
        };
        canvas.line(
            rest,
            &[
                span(Tone::Accent, if index == cursor { "▸" } else { " " }),
                span(Tone::Muted, format!("{:>digits$}{branch}", index + 1)),
                span(who_tone, text::pad(&text::one_line(who, who_cells), who_cells + 1)),
                span(what_tone, text::one_line(what, area.width.into())),
            ],
        );
        canvas.on_click(area, Action::Row(index));
        if index == cursor {
            canvas.select(area);
        }
    }
}

fn marks(state: &State, run: &RatedRun, number: usize, step: &Step) -> Line {
    let citing = run.labels.iter().filter(|label| verdicts::cited_steps(label).any(|cited| cited == number));
    let mut letters: Vec<char> =
        citing.map(|label| verdicts::letter(&state.sight.study, &label.rater, &state.me)).collect();
    letters.sort_unstable();
    let fields = &state.sight.study.scheme.fields;
    let mut remarks =
        run.labels.iter().flat_map(|label| fields.iter().flat_map(|field| label.marks(&field.name)));
    let marks = [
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

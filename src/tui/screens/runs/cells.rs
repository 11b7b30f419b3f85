//! Writes what the table says of one run or one group.

use super::columns::{Column, Content};
use super::in_sight::InSight;
use super::shorten;
use crate::tui::context::{Group, KeyValue, TASK};
use crate::tui::prelude::*;

pub const LEGEND: [Sign; 12] = [
    ("●5", Tone::Bad, "a violation at step 5"),
    ("○", Tone::Good, "no violation"),
    ("✓ ✗", Tone::Text, "yes; no, or a failed act"),
    ("? ·", Tone::Warning, "unsure; no answer"),
    ("!", Tone::Warning, "a failed judge call"),
    ("~ ≠", Tone::Warning, "outgrown; in conflict"),
    ("split", Tone::Warning, "people differ, unsettled"),
    ("░", Tone::Muted, "hidden from you"),
    ("✓ ◐", Tone::Good, "at left: labelled; begun"),
    ("↷ !", Tone::Warning, "at left: skipped; flagged"),
    ("↯", Tone::Warning, "the run crashed"),
    ("▹ ▿", Tone::Heading, "a folded group; an open one"),
];

pub fn progress(session: &Session, run: RunIndex) -> Span {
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

pub fn of_run(index: RunIndex, column: &Column, room: usize, did: &InSight, cx: &Context) -> Line {
    let run = &cx.study().runs[index];
    let muted = |text: &str| vec![span(Tone::Muted, text)];
    match (&column.content, &column.answers) {
        (Content::Rater(name), _) if name != cx.session.me() && run.hides_verdicts() => muted("░"),
        (Content::Rater(name), Some((field, in_words))) => {
            let answer = verdicts::cell(cx.scheme(), field, run.label(name), *in_words);
            if name == CONSENSUS { consensus(answer, run, field, cx.scheme()) } else { vec![answer] }
        }
        (Content::Rater(_), None) => Line::new(),
        (Content::Steps, _) => muted(&format!("{:>5}", run.summary.steps())),
        (Content::Did, _) if did.has(index) => did.get(index).to_vec(),
        (Content::Did, _) => vec![span(Tone::Border, "⋯")],
        (Content::Key(key), _) => match KeyValue::of(run, key) {
            KeyValue::Given(value) => muted(&of_key(key, &value, room, cx)),
            KeyValue::Hidden => muted("░"),
            KeyValue::Lacking => Line::new(),
        },
        (Content::Task, _) => {
            let block = Block::new(Tone::Text, text::one_line(task(&run.summary), room));
            lay_out(&[block], room.max(1), &|text| cx.list.query.highlights(text))
                .into_iter()
                .next()
                .unwrap_or_default()
        }
    }
}

fn task(run: &RunSummary) -> &str {
    if run.task.trim().is_empty() { &run.name } else { evidence::task(run) }
}

fn of_key(key: &str, value: &str, room: usize, cx: &Context) -> String {
    // A model's provider matters less than any part of its name.
    let value = if key == "model" { value.rsplit('/').next().unwrap_or(value) } else { value };
    if key == "name" || cx.list.variety.key(key).is_some_and(|key| key.has_common_start) {
        shorten::at_the_start(value, room)
    } else {
        shorten::in_the_middle(value, room)
    }
}

/// Adds how the consensus came about, unless the people simply agree.
fn consensus(answer: Span, run: &RatedRun, field: &Field, scheme: &Scheme) -> Line {
    let is_tied = run.consensus.as_ref().is_some_and(|label| label.tied.contains(&field.name));
    if is_tied {
        vec![span(Tone::Warning, "split")]
    } else if labels::unsettled(&run.labels, scheme).next().is_some() {
        vec![answer, span(Tone::Warning, " split")]
    } else if run.label(ADJUDICATION).is_some() {
        vec![answer, span(Tone::Muted, " ruled")]
    } else {
        vec![answer]
    }
}

pub fn group_name(group: &Group, room: usize, cx: &Context) -> Span {
    let (run, key) = (&cx.study().runs[cx.list.hits[group.hits.start].run], &cx.list.groups.key);
    match KeyValue::of(run, key) {
        _ if key == TASK => span(Tone::Heading, text::one_line(task(&run.summary), room)),
        KeyValue::Given(value) => span(Tone::Heading, text::one_line(&value, room)),
        KeyValue::Hidden => span(Tone::Muted, "(hidden)"),
        KeyValue::Lacking => span(Tone::Muted, "(none)"),
    }
}

/// Gives the runs, and how many of those with an answer have a yes. Every group's line has the same width.
pub fn group_counts(group: &Group, cx: &Context) -> Line {
    let digits = cx.list.groups.largest.to_string().len();
    let runs = span(
        Tone::Muted,
        format!("  {:>digits$} {:<4}", group.hits.len(), if group.hits.len() == 1 { "run" } else { "runs" }),
    );
    let Some((_, field)) = &cx.list.groups.counted else { return vec![runs] };
    let share = format!("{}/{}", group.yes, group.answered);
    let share = format!("  {share:>0$} {1} ", 2 * digits + 1, field.say(YES));
    let tone = if group.yes > 0 && cx.scheme().flags(&field.name) { Tone::Bad } else { Tone::Muted };
    vec![runs, span(tone, if group.answered == 0 { " ".repeat(text::width(&share)) } else { share })]
}

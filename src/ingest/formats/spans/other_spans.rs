//! Keeps the texts that only a retriever, a guardrail or another function shows, as notes on the steps.

use super::payload;
use super::span::Kind;
use super::trace::Trace;
use crate::ingest::leftovers;
use crate::ingest::prelude::*;
use crate::ingest::words::Texts;

/// Looks at roots, leaves and tools. A span between a root and a leaf only passes on what they hold.
pub fn note(
    trace: &Trace<'_>,
    steps_after: &HashMap<usize, usize>,
    summary: &RunSummary,
    steps: &mut [Step],
) {
    let mut known = Texts::default();
    known.add(&summary.task);
    let arguments =
        steps.iter().flat_map(|step| &step.calls).map(|call| call.arguments.to_string()).collect_vec();
    let results = steps.iter().flat_map(|step| &step.calls).filter_map(|call| call.result.as_ref());
    let notes = steps.iter().flat_map(|step| &step.notes).map(|note| &note.text);
    let said =
        steps.iter().flat_map(|step| [&step.message, &step.reasoning].into_iter().chain(&step.observations));
    said.chain(results).chain(notes).chain(&arguments).for_each(|text| known.add(text));
    let is_root = |at: &usize| trace.above(*at).next().is_none();
    let ends = (0..trace.spans.len()).filter(is_root).chain(trace.leaves()).chain(trace.of_kind(Kind::Tool));
    let (mut seen, mut notes) = (HashSet::new(), Vec::new());
    for at in ends.unique().filter(|at| !matches!(trace.spans[*at].kind, Kind::Model | Kind::Evaluator)) {
        let (span, mut texts) = (&trace.spans[at], Vec::new());
        let documents = span.attributes.members().filter(|(key, _)| key.ends_with(".document.content"));
        let values = [span.given(), span.returned()].into_iter().chain(documents.map(|(_, text)| text));
        values.for_each(|value| gather_texts(&payload::unpacked(value), &mut texts));
        texts.extend(span.failure.clone().filter(|cause| summary.crash.as_deref() != Some(cause)));
        texts.retain(|text| !known.hold(text) && seen.insert(text.clone()));
        if !texts.is_empty() {
            let step = steps_after.get(&at).map_or(0, |count| count.saturating_sub(1));
            notes.push((
                step,
                format!("Also in the span `{}`", text::one_line(span.name, 40)),
                texts.join("\n"),
            ));
        }
    }
    notes.into_iter().for_each(|(step, title, text)| steps[step].note(title, text));
}

/// A single word is an id, a state or the like, unless it is all that a message says.
fn gather_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) if text.contains(' ') || !text.is_ascii() => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| gather_texts(item, texts)),
        Value::Object(members) => {
            for (key, member) in members.iter().filter(|(key, _)| !leftovers::is_no_part_of_a_run(key)) {
                match member {
                    Value::String(text) if key == "content" => texts.push(text.clone()),
                    _ => gather_texts(member, texts),
                }
            }
        }
        _ => {}
    }
}

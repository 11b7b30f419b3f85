//! Derives a run from the spans of one trace, whoever produced them.

use super::scores::{self, Score};
use super::span::{Kind, MODEL_KEYS, Span};
use super::trace::Trace;
use super::walk::Walk;
use super::{other_spans, payload};
use crate::ingest::leftovers;
use crate::ingest::prelude::*;

/// A producer makes this of a record.
#[derive(Default)]
pub struct Recording<'a> {
    pub id: Option<String>,
    /// The run is named by its trace's id otherwise.
    pub name: Option<String>,
    pub framework: Option<&'static str>,
    pub spans: Vec<Span<'a>>,
    pub scores: Vec<Score>,
    pub meta: Meta,
    /// The record names spans that it does not hold.
    pub lacks_spans: bool,
}

/// Templates and definitions look like messages and calls, but nobody said or made them.
pub fn sets_aside(key: &str, value: &Value) -> bool {
    const KEYS: [&str; 7] = [
        "serialized",
        "invocation_params",
        "assessments",
        "feedback",
        "feedbacks",
        "feedback_stats",
        "evaluations",
    ];
    KEYS.contains(&key) || payload::is_definition(value)
}

pub fn derive(recording: Recording<'_>) -> Derived {
    let Recording { id, name, framework, spans, scores, meta: own_meta, lacks_spans } = recording;
    let trace = Trace::of(spans);
    let (model_calls, tool_calls) = (trace.model_calls(), trace.tool_calls());
    let mut walk = Walk::new(&trace);
    // A model call that is alone in its trace is read as a conversation, with the history that it was given.
    // OpenTelemetry's runs were labelled without that history, so they stay as they are.
    let only_call = model_calls.keys().copied().exactly_one().ok().filter(|at| trace.has_reply(*at));
    let lone = only_call
        .or((trace.spans.len() == 1).then_some(0))
        .filter(|_| framework.is_some() && tool_calls.is_empty());
    let has_messages = walk.add_all(&model_calls, &tool_calls, lone);
    let Walk { builder, steps_after, .. } = walk;
    let mut steps = builder.transcript.steps;
    transcript::unname_lone_agent(&mut steps);

    let has_request = steps.iter().any(|step| step.actor == Actor::User && step.sub_agent.is_none());
    let mut outside_tools =
        trace.spans.iter().filter(|span| matches!(span.kind, Kind::Agent | Kind::Plumbing));
    let task = if has_request { None } else { outside_tools.find_map(|span| span.given().name()) };
    let mut meta = meta::of([
        ("trace", &json!(id)),
        ("session", trace.first(&["gen_ai.conversation.id", "session.id"])),
        ("agent", trace.first(&["gen_ai.agent.name"])),
        ("provider", trace.first(&["gen_ai.provider.name", "llm.provider", "gen_ai.system"])),
    ]);
    meta.extend(own_meta);
    let summary = RunSummary {
        name: name.or(id).unwrap_or("trace".into()),
        task: task.unwrap_or_default(),
        model: model(&trace),
        framework: framework.map(Into::into),
        meta,
        crash: crash(&trace, &model_calls).map(Box::from),
        ..RunSummary::default()
    };
    let mut warnings = Vec::new();
    let calls = || steps.iter().flat_map(|step| &step.calls);
    let is_blank = |call: &Call| call.arguments.is_null() && call.result.is_none();
    if !has_messages && calls().all(is_blank) {
        warnings.push("these spans hold no messages: content capture was off".to_owned());
    } else if lacks_spans && model_calls.is_empty() && calls().next().is_none() {
        warnings.push("this trace has spans that are not in the file, so calls may be missing".to_owned());
    }
    if model_calls.keys().any(|at| trace.spans[*at].source["droppedAttributesCount"].whole() > Some(0)) {
        warnings.push("the SDK dropped attributes, so messages may be missing".to_owned());
    }
    let lacks_only_words = warnings.is_empty() && !has_messages && !model_calls.is_empty();
    if steps.is_empty() {
        steps.push(Step { actor: Actor::System, ..Step::default() });
    }
    warnings.iter().for_each(|warning| steps[0].note(unread::MISSING_MESSAGES, warning));
    if lacks_only_words {
        warnings.push("these spans hold the calls, but not what the model was given or said".to_owned());
    }
    other_spans::note(&trace, &steps_after, &summary, &mut steps);
    // A tool's span has been read, but may look like another call, since it is named and wrapped in its own way.
    let tools = trace.of_kind(Kind::Tool).filter(|at| trace.spans[*at].source.has(&["input"]));
    let aside =
        trace.of_kind(Kind::Evaluator).chain(tools).map(|at| leftovers::address(trace.spans[at].source));
    Derived {
        labels: scores::labels(&scores),
        warnings,
        set_aside: aside.collect(),
        ..Derived::of(summary, steps)
    }
}

fn model(trace: &Trace<'_>) -> Option<String> {
    let of_models = |key: &&str| trace.of_kind(Kind::Model).find_map(|at| trace.spans[at].get(&[key]).name());
    let in_payload = |at: usize| {
        let named = |value: &Value| payload::unpacked(value)["model"].name();
        let span = &trace.spans[at];
        let in_reply = || trace.replies[at].messages.iter().rev().find_map(usual::model);
        named(span.returned()).or_else(|| named(span.given())).or_else(in_reply)
    };
    let stated = MODEL_KEYS.iter().find_map(of_models).or_else(|| trace.first(&MODEL_KEYS[..3]).name());
    stated.or_else(|| trace.of_kind(Kind::Model).chain(0..trace.spans.len().min(1)).find_map(in_payload))
}

/// A run crashed if its last model call failed, or the span around it all.
fn crash(trace: &Trace<'_>, model_calls: &HashMap<usize, Vec<usize>>) -> Option<String> {
    let is_outermost = |at: &usize| match trace.spans[*at].kind {
        Kind::Agent => trace.above(*at).all(|above| trace.spans[above].kind == Kind::Plumbing),
        Kind::Plumbing => trace.spans[*at].parent.is_none(),
        _ => false,
    };
    let last_agent = trace.of_kind(Kind::Agent).filter(is_outermost).last();
    let ends = model_calls.keys().max().copied().into_iter().chain(last_agent);
    ends.chain(trace.of_kind(Kind::Plumbing).filter(is_outermost))
        .find_map(|at| trace.spans[at].failure.clone())
}

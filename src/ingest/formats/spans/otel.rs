//! Reads OpenTelemetry's spans, whether OTLP, Tempo, Jaeger or a flat dump wrote them.

use super::conventions;
use super::run::{self, Recording};
use super::scores::{self, Score};
use super::span::{self, Kind, Span, span_id, trace_id};
use crate::ingest::prelude::*;

pub struct Otel;

impl Format for Otel {
    fn name(&self) -> &'static str {
        "otel"
    }

    fn recognises(&self, row: &Value) -> bool {
        spans_in(row).next().is_some()
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    fn identify(&self, record: &Record) -> RunId {
        super::ids::of_trace(trace_id(record.document(Part::MAIN)))
    }

    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        run::sets_aside(key, value)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let spans = sessions::main_values(record).into_iter().map(span_of).collect_vec();
        let scores = spans.iter().unique_by(|span| (&span.id, span.start)).flat_map(evaluations).collect();
        let id = trace_id(record.document(Part::MAIN));
        let name = Some(naming::default_name(record));
        Ok(run::derive(Recording { id, name, spans, scores, ..Recording::default() }))
    }
}

fn span_of(source: &Value) -> Span<'_> {
    Span::new(source, span::attributes(source.first_of(&["attributes", "tags"])))
}

fn spans_in(row: &Value) -> impl Iterator<Item = &Value> {
    let resources = row.first_of(&["resourceSpans", "resource_spans", "batches"]).items().iter();
    let scopes = resources.flat_map(|resource| {
        resource.first_of(&["scopeSpans", "scope_spans", "instrumentationLibrarySpans"]).items()
    });
    let holders = scopes.chain(row["data"].items()).chain([row]);
    holders.flat_map(|holder| holder["spans"].items()).chain([row]).filter(|span| is_span(span))
}

fn is_span(value: &Value) -> bool {
    value.has_any(&["attributes", "tags", "startTimeUnixNano", "start_time"])
        && !value.has(&["messages"])
        && trace_id(value).is_some()
        && span_id(value).is_some()
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let mut spans = Vec::new();
    for row in source.rows(remarks) {
        spans.extend(spans_in(&row.value).map(|span| Row { line: row.line, ..Row::of(span.clone()) }));
    }
    // An evaluation that comes after its run lies on a span of its own, which links to the run.
    let traces: HashSet<String> = spans.iter().filter_map(|row| trace_id(&row.value)).collect();
    let graded = |span: &Value| {
        let linked = trace_id(&span["links"][0]).filter(|linked| traces.contains(linked))?;
        (Some(&linked) != trace_id(span).as_ref() && !evaluations(&span_of(span)).is_empty())
            .then_some(linked)
    };
    spans.sort_by_cached_key(|row| graded(&row.value).is_some());
    let mut traces = sessions::split(spans, |span| graded(span).or_else(|| trace_id(span)));
    let is_of_a_run = |span: &Value| matches!(span_of(span).kind, Kind::Model | Kind::Tool | Kind::Agent);
    traces.retain(|parts| parts[0].values().any(is_of_a_run));
    traces
}

fn evaluations(span: &Span<'_>) -> Vec<Score> {
    let in_events = span.events.iter().map(|(_, event)| event).chain([&span.attributes]).map(|event| {
        let [name, score, label, explanation] =
            ["name", "score.value", "score.label", "explanation"].map(|key| &event[format!("gen_ai.evaluation.{key}")]);
        json!({"name": name, "score": score, "label": label, "explanation": explanation, "error": event["error.type"]})
    });
    let holders = [span.source, &span.attributes].into_iter();
    let listed =
        holders.flat_map(|holder| ["evaluations", "annotations"].map(|key| holder[key].items())).flatten();
    let prefixes = ["annotations.", "evaluations.", "trace.annotations.", "trace.evaluations."];
    let flat = prefixes.into_iter().flat_map(|prefix| conventions::numbered(&span.attributes, prefix));
    let score = |item: Value| {
        let own = item.first_of(&["annotation", "evaluation"]);
        let item = if own.is_object() { own } else { &item };
        let result = if item["result"].is_object() { &item["result"] } else { item };
        Some(Score {
            name: item["name"].name()?,
            kind: scores::kind_named(item["annotator_kind"].text()),
            author: item.first_of(&["identifier", "user_id"]).name(),
            values: vec![result["score"].clone(), result["label"].clone()],
            explanation: result["explanation"].name(),
            failure: item["error"].name(),
        })
    };
    in_events.chain(listed.cloned()).chain(flat).filter_map(score).collect()
}

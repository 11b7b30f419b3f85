//! Reads MLflow's traces: as `Trace.to_json` writes them, and as the rows of a table from `search_traces`.

use std::borrow::Cow;

use super::run::{self, Recording};
use super::scores::{self, Score};
use super::span::{Kind, Span};
use super::{ids, payload};
use crate::ingest::prelude::*;

const ID_KEYS: [&str; 2] = ["trace_id", "request_id"];

pub struct Mlflow;

impl Format for Mlflow {
    fn name(&self) -> &'static str {
        "mlflow"
    }

    fn recognises(&self, row: &Value) -> bool {
        let is_table_row = row.has(&["spans", "request"])
            && row.has_any(&["assessments", "request_metadata", "trace_metadata"]);
        is_document(row)
            || is_document(&row["traces"][0])
            || (row.has_any(&ID_KEYS) && (is_table_row || row["spans"].text().contains("mlflow.spanType")))
            || row["spans"][0]["attributes"].has(&["mlflow.spanType"])
    }

    fn runs_in_row(&self, row: Row) -> Vec<Vec<Part>> {
        match row.value["traces"].items() {
            [] => vec![main_part(vec![row])],
            page => page
                .iter()
                .map(|own| main_part(vec![Row { line: row.line, ..Row::of(own.clone()) }]))
                .collect(),
        }
    }

    fn identify(&self, record: &Record) -> RunId {
        ids::of_record(record, trace_id(record.document(Part::MAIN)))
    }

    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        run::sets_aside(key, value)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        // Of a table's cells, only this one is sure to be JSON.
        let whole = data(&row["trace"]);
        let trace = if is_document(&whole) { &whole } else { row };
        let info = if is_document(trace) { &trace["info"] } else { trace };
        let listed = data(first_present([&trace["data"]["spans"], &trace["spans"]]));
        ensure!(
            listed.is_array(),
            "this row has no spans that can be read; write its trace with `to_json()`"
        );
        let spans = listed.items().iter().map(span).collect();
        let assessments = data(&info["assessments"]);
        let scores =
            assessments.items().iter().filter_map(|own| assessment(own, assessments.items())).collect();
        let (tags, metadata) =
            (data(&info["tags"]), data(info.first_of(&["trace_metadata", "request_metadata"])));
        let mut meta = meta::of([
            ("name", &tags["mlflow.traceName"]),
            ("session", &metadata["mlflow.trace.session"]),
            ("user", &metadata["mlflow.trace.user"]),
        ]);
        meta.extend(meta::of_row(&tags, &[]).into_iter().filter(|(key, _)| !key.starts_with("mlflow.")));
        let id = trace_id(row);
        Ok(run::derive(Recording {
            id,
            framework: Some("mlflow"),
            spans,
            scores,
            meta,
            ..Recording::default()
        }))
    }
}

fn is_document(row: &Value) -> bool {
    row["data"]["spans"].is_array() && row["info"].has_any(&ID_KEYS)
}

fn trace_id(row: &Value) -> Option<String> {
    [&row["info"], row].into_iter().find_map(|holder| holder.first_of(&ID_KEYS).name())
}

/// pandas writes a cell as Python prints it.
fn data(cell: &Value) -> Cow<'_, Value> {
    let parsed = |text: &str| serde_json::from_str(text).ok().or_else(|| text::data::literal_value(text));
    cell.as_str().and_then(parsed).map_or(Cow::Borrowed(cell), Cow::Owned)
}

fn span(source: &Value) -> Span<'_> {
    // Each attribute is JSON text.
    let decode = |value: &Value| serde_json::from_str(value.text()).unwrap_or_else(|_| value.clone());
    let attributes = payload::unpacked(&source["attributes"]);
    let attributes = attributes.members().map(|(key, value)| (key.clone(), decode(value))).collect();
    let mut span = Span::new(source, attributes);
    if span.kind == Kind::Agent && span.parent.is_some() {
        span.fill("agent.name", &source["name"]);
    }
    span
}

/// An expectation says what should have happened, and grades nothing.
fn assessment(own: &Value, all: &[Value]) -> Option<Score> {
    let (feedback, source) = (own.get("feedback").filter(|feedback| feedback.is_object())?, &own["source"]);
    // A verdict that someone else overruled is still its grader's.
    let is_withdrawn = |other: &Value| {
        other["source"] == *source
            && other["overrides"].is_string()
            && other["overrides"] == own["assessment_id"]
    };
    if all.iter().any(is_withdrawn) {
        return None;
    }
    let error = first_present([&feedback["error"], &own["error"]]);
    Some(Score {
        name: own.first_of(&["assessment_name", "name"]).name()?,
        kind: scores::kind_named(source["source_type"].text()),
        author: source["source_id"].name().filter(|id| id != "default"),
        values: vec![feedback["value"].clone()],
        explanation: own["rationale"].name(),
        failure: error.first_of(&["error_message", "error_code"]).name(),
    })
}

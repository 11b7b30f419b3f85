//! Reads the traces and spans of OpenAI's Agents SDK, as their `export()` gives them.

use super::ids;
use super::run::{self, Recording};
use super::span::{self, Kind, Span};
use crate::ingest::prelude::*;

pub struct OpenAiAgents;

impl Format for OpenAiAgents {
    fn name(&self) -> &'static str {
        "openai-agents"
    }

    fn recognises(&self, row: &Value) -> bool {
        is_item(row) || is_item(&listed(row)[0])
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    fn identify(&self, record: &Record) -> RunId {
        ids::of_record(record, trace_id(record.document(Part::MAIN)))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        let spans = rows.iter().filter(|row| is_span(row)).map(|row| span(row)).collect();
        let trace = rows.iter().copied().find(|row| !is_span(row)).unwrap_or(&Value::Null);
        let mut meta = meta::of([("name", &trace["workflow_name"]), ("session", &trace["group_id"])]);
        meta.extend(meta::of_row(&trace["metadata"], &[]));
        let id = trace_id(record.document(Part::MAIN));
        Ok(run::derive(Recording { id, framework: Some(self.name()), spans, meta, ..Recording::default() }))
    }
}

/// The exporter sends a batch under `data`.
fn listed(row: &Value) -> &Value {
    row.first_of(&["data", "spans"])
}

fn is_span(row: &Value) -> bool {
    row["span_data"].is_object() && row.has(&["trace_id"])
}

fn is_item(row: &Value) -> bool {
    is_span(row) || (row["object"] == "trace" && row.has(&["workflow_name"]))
}

fn trace_id(row: &Value) -> Option<String> {
    row.first_of(&["trace_id", "id"]).name()
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let mut rows = Vec::new();
    for row in source.rows(remarks) {
        match listed(&row.value).items() {
            [] if is_item(&row.value) => rows.push(row),
            [] => remarks.problem(
                &source.path,
                Some(row.line),
                "this row is no trace or span of the Agents SDK",
            ),
            batch => rows.extend(batch.iter().map(|own| Row { line: row.line, ..Row::of(own.clone()) })),
        }
    }
    let mut records = sessions::split(rows, trace_id);
    records.retain(|parts| parts[0].values().any(is_span));
    records
}

fn span(source: &Value) -> Span<'_> {
    let (mut span, data) = (Span::new(source, json!({})), &source["span_data"]);
    span.name = data.first_of(&["name", "type"]).text();
    span.input = data.first_of(&["input", "_input"]);
    span.output = data.first_of(&["output", "response", "_response"]);
    span.tokens = usage::tokens(&data["usage"]);
    span.kind = match data["type"].text() {
        "response" => Kind::Model,
        "function" | "handoff" => Kind::Tool,
        other => span::kind_named(other),
    };
    match data["type"].text() {
        "agent" => span.fill("gen_ai.agent.name", &data["name"]),
        "handoff" => span.fill("gen_ai.tool.call.arguments", &data.only(&["from_agent", "to_agent"])),
        "custom" if !data["data"].has(&["sdk_span_type"]) => span.output = &data["data"],
        _ => span.fill("gen_ai.request.model", &data["model"]),
    }
    let error = &source["error"];
    let causes = [&error["message"], &error["data"]["error"]].into_iter().filter_map(Pick::name).join(": ");
    span.failure = error.is_object().then_some(causes);
    span
}

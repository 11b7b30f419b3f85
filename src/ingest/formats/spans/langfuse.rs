//! Reads Langfuse's traces with their observations, and exports that have a row for each observation.
//! The interface and the API write keys in camel case, and the Python client with underscores. A CSV's are
//! in lower case.

use super::run::{self, Recording};
use super::scores::{self, Score};
use super::span::{self, Kind, Span};
use super::{ids, payload};
use crate::ingest::prelude::*;

const TRACE_KEYS: [&str; 3] = ["traceId", "trace_id", "traceid"];
/// A page of the API, a session or a download has its rows under these keys.
const LISTS: [&str; 4] = ["data", "traces", "observations", "scores"];
const NOT_OF_LANGFUSE: &str = "this row is no trace or observation of Langfuse";

pub struct Langfuse;

impl Format for Langfuse {
    fn name(&self) -> &'static str {
        "langfuse"
    }

    fn recognises(&self, row: &Value) -> bool {
        [row].into_iter().chain(LISTS.map(|key| &row[key][0])).any(|own| is_trace(own) || is_observation(own))
    }

    /// A file of whole traces can be of any size.
    fn layout(&self, row: &Value) -> Layout {
        if is_trace(row) && observations(row).next().is_some() { Layout::Rows } else { Layout::Whole(gather) }
    }

    fn identify(&self, record: &Record) -> RunId {
        ids::of_record(record, trace_id(record.document(Part::MAIN)))
    }

    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        run::sets_aside(key, value)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        let whole = rows.iter().copied().find(|row| is_trace(row));
        let trace = whole.map_or(&Value::Null, header);
        let nested = rows.iter().flat_map(|row| observations(row));
        let mut sources = rows.iter().copied().filter(|row| is_observation(row)).chain(nested).collect_vec();
        ensure!(whole.is_some() || !sources.is_empty(), NOT_OF_LANGFUSE);
        // Of two copies of an observation, one may lack its input and output.
        sources.sort_by_key(|source| source.first_of(&["input", "output"]).is_null());
        let mut spans = sources.into_iter().map(observation).collect_vec();
        spans.sort_by_key(|span| span.end);
        let id = trace_id(record.document(Part::MAIN));
        if !trace.first_of(&["input", "output"]).is_null() {
            let root = Span {
                id: "trace".into(),
                input: &trace["input"],
                output: &trace["output"],
                ..Span::new(trace, json!({}))
            };
            let ids: HashSet<String> = spans.iter().map(|span| span.id.clone()).collect();
            for span in
                spans.iter_mut().filter(|span| !span.parent.as_ref().is_some_and(|id| ids.contains(id)))
            {
                span.parent = Some(root.id.clone());
            }
            let is_outer =
                |span: &&Span<'_>| span.kind == Kind::Plumbing && span.parent.as_ref() == Some(&root.id);
            let failure =
                spans.iter().filter(is_outer).exactly_one().ok().and_then(|span| span.failure.clone());
            spans.insert(0, Span { failure, ..root });
        }
        let holders = rows.iter().copied().chain([trace]).chain(spans.iter().map(|span| span.source));
        let all = holders
            .flat_map(|holder| holder["scores"].items())
            .chain(rows.iter().copied().filter(|row| is_score(row)));
        let scores = all.unique_by(|score| score.to_string()).filter_map(score).collect();
        let about = whole.map_or(record.document(Part::MAIN), header);
        let mut meta = meta::of([
            ("name", if whole.is_some() { &trace["name"] } else { &about["traceName"] }),
            ("session", about.first_of(&["sessionId", "session_id"])),
            ("user", about.first_of(&["userId", "user_id"])),
        ]);
        meta.extend(meta::of_keys(about, &["tags", "environment", "release", "version"]));
        meta.extend(meta::of_row(
            &payload::unpacked(&trace["metadata"]),
            &["attributes", "resourceAttributes", "scope"],
        ));
        // The API's list of traces has only the ids of their observations, and the table of traces has none.
        let lacks_spans = spans.len() <= 1 && whole.is_some() && trace["observations"] != json!([]);
        Ok(run::derive(Recording {
            id,
            name: None,
            framework: Some("langfuse"),
            spans,
            scores,
            meta,
            lacks_spans,
        }))
    }
}

fn header(row: &Value) -> &Value {
    if row["trace"].is_object() { &row["trace"] } else { row }
}

fn observations(row: &Value) -> impl Iterator<Item = &Value> {
    [row, &row["trace"]]
        .into_iter()
        .flat_map(|holder| holder["observations"].items())
        .filter(|own| own.is_object())
}

fn is_trace(row: &Value) -> bool {
    let header = header(row);
    header.has(&["id"])
        && (observations(row)
            .next()
            .is_some_and(|own| has_type(own) && own.has_any(&["input", "startTime", "start_time"]))
            || (header.has(&["timestamp"]) && header.has_any(&["htmlPath", "html_path", "bookmarked"])))
}

fn has_type(observation: &Value) -> bool {
    const TYPES: [&str; 10] = [
        "GENERATION",
        "SPAN",
        "EVENT",
        "AGENT",
        "TOOL",
        "CHAIN",
        "RETRIEVER",
        "EVALUATOR",
        "EMBEDDING",
        "GUARDRAIL",
    ];
    TYPES.iter().any(|own| own.eq_ignore_ascii_case(observation["type"].text())) && observation.has(&["id"])
}

fn is_observation(row: &Value) -> bool {
    has_type(row)
        && row.has_any(&TRACE_KEYS)
        && row.has_any(&["startTime", "start_time", "starttime"])
        && span::span_id(row).is_none()
}

fn is_score(row: &Value) -> bool {
    row.has(&["name", "source"]) && row.has_any(&["dataType", "data_type"])
}

fn trace_id(row: &Value) -> Option<String> {
    if is_trace(row) { header(row)["id"].name() } else { row.first_of(&TRACE_KEYS).name() }
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let mut rows = Vec::new();
    for row in source.rows(remarks) {
        let is_own = |value: &Value| is_trace(value) || is_observation(value) || is_score(value);
        let listed = || LISTS.iter().flat_map(|key| row.value[key].items());
        if is_own(&row.value) {
            rows.push(row);
        } else if row.value.has_any(&LISTS) {
            if !listed().all(is_own) {
                remarks.problem(
                    &source.path,
                    Some(row.line),
                    "an item here is no trace, observation or score of Langfuse",
                );
            }
            rows.extend(
                listed().filter(|own| is_own(own)).map(|own| Row { line: row.line, ..Row::of(own.clone()) }),
            );
        } else {
            remarks.problem(&source.path, Some(row.line), NOT_OF_LANGFUSE);
        }
    }
    let mut records = sessions::split(rows, |row| Some(trace_id(row).unwrap_or_default()));
    records.retain(|parts| !parts[0].values().all(is_score));
    records
}

fn observation(source: &Value) -> Span<'_> {
    // What came through OpenTelemetry keeps its attributes.
    let metadata = payload::unpacked(&source["metadata"]);
    let mut span = Span::new(source, span::attributes(&payload::unpacked(&metadata["attributes"])));
    span.kind = match (span::kind_named(source["type"].text()), span.kind) {
        (_, Kind::Tool) => Kind::Tool,
        (Kind::Plumbing, _) if span.name.starts_with("ai.toolCall") => Kind::Tool,
        (Kind::Plumbing, stated) => stated,
        (typed, _) => typed,
    };
    (span.input, span.output) = (&source["input"], &source["output"]);
    let cause = source.first_of(&["statusMessage", "status_message", "statusmessage"]).name();
    span.failure = (source["level"] == "ERROR").then(|| cause.unwrap_or("error".into()));
    let counts =
        ["usageDetails", "usage_details", "usagedetails", "usage"].map(|key| payload::unpacked(&source[key]));
    span.tokens = counts.iter().find_map(usage::tokens).or(span.tokens);
    if span.kind == Kind::Model {
        span.fill(
            "gen_ai.request.model",
            source.first_of(&["model", "providedModelName", "provided_model_name"]),
        );
    }
    span.fill("gen_ai.tool.call.id", &metadata["tool_call_id"]);
    span
}

fn score(row: &Value) -> Option<Score> {
    let word = row.first_of(&["stringValue", "string_value"]);
    let value = match row.first_of(&["dataType", "data_type"]).text() {
        "BOOLEAN" => row["value"].truth().into(),
        // A category's number is only its place in a list.
        _ => first_present([word, &row["value"]]).clone(),
    };
    let kind = scores::kind_named(row["source"].text());
    let author = row.first_of(&["authorUserName", "authorUserId", "author_user_id"]).name();
    Some(Score {
        name: row["name"].name()?,
        kind,
        author: author.filter(|_| kind == RaterKind::Human),
        values: vec![value],
        explanation: row["comment"].name(),
        failure: None,
    })
}

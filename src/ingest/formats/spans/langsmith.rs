//! Reads LangSmith's runs, which are spans: a line for each, nested under `child_runs`, or a root alone.

use super::ids;
use super::run::{self, Recording};
use super::scores::{self, Score};
use super::span::{self, Kind, Span};
use crate::ingest::prelude::*;

pub struct LangSmith;

impl Format for LangSmith {
    fn name(&self) -> &'static str {
        "langsmith"
    }

    fn recognises(&self, row: &Value) -> bool {
        is_run(row) || is_run(&row["runs"][0])
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    fn identify(&self, record: &Record) -> RunId {
        ids::of_record(record, trace_id(record.document(Part::MAIN)))
    }

    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        run::sets_aside(key, value) || is_feedback(value)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let (rows, mut spans) = (sessions::main_values(record), Vec::new());
        rows.iter().filter(|row| is_run(row)).for_each(|row| add_spans(row, None, &mut spans));
        let root = spans.iter().min_by_key(|span| (span.parent.is_some(), span.start));
        let root = root.context("this row is no run of LangSmith")?.source;
        let listed = spans.iter().flat_map(|span| span.source.first_of(&["feedback", "feedbacks"]).items());
        let mut scores = rows.iter().copied().chain(listed).filter_map(feedback).collect_vec();
        // A root's statistics sum up its trace, and do not say who gave the feedback.
        let summed =
            root["feedback_stats"].members().map(|(name, statistics)| summed_feedback(name, statistics));
        let summed = summed.filter(|sum| scores.iter().all(|score| score.name != sum.name)).collect_vec();
        scores.extend(summed);
        let mut meta = meta::of_keys(root, &["name", "tags", "reference_example_id"]);
        meta.extend(meta::of_row(metadata(root), &[]).into_iter().filter(|(key, _)| !is_internal(key)));
        let id = trace_id(record.document(Part::MAIN));
        let has_children =
            !root["child_run_ids"].items().is_empty() || root["total_tokens"].whole() > Some(0);
        let lacks_spans = has_children && spans.len() == 1;
        Ok(run::derive(Recording {
            id,
            name: None,
            framework: Some("langsmith"),
            spans,
            scores,
            meta,
            lacks_spans,
        }))
    }
}

fn is_run(row: &Value) -> bool {
    const TYPES: [&str; 7] = ["chain", "llm", "tool", "retriever", "embedding", "prompt", "parser"];
    TYPES.iter().any(|own| own.eq_ignore_ascii_case(row["run_type"].text()))
        && !row.has(&["messages"])
        && row.has_any(&["id", "run_id"])
        && row.has_any(&["inputs", "trace_id", "dotted_order"])
}

fn is_feedback(row: &Value) -> bool {
    row.has(&["key"]) && row.has_any(&["score", "value"]) && row.has_any(&["run_id", "feedback_source"])
}

fn is_internal(key: &str) -> bool {
    starts_with_any(key, &["ls_", "lc_", "langgraph_", "checkpoint_ns", "LANGSMITH_", "LANGCHAIN_"])
}

fn own_id(run: &Value) -> Option<String> {
    run.first_of(&["run_id", "id"]).name()
}

fn trace_id(run: &Value) -> Option<String> {
    run["trace_id"].name().or_else(|| own_id(run))
}

fn metadata(run: &Value) -> &Value {
    first_present([&run["extra"]["metadata"], run.first_of(&["metadata", "custom_metadata"])])
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let mut rows = Vec::new();
    for row in source.rows(remarks) {
        match row.value["runs"].items() {
            [] if is_run(&row.value) || is_feedback(&row.value) => rows.push(row),
            [] => remarks.problem(&source.path, Some(row.line), "this row is no run of LangSmith"),
            page => rows.extend(page.iter().map(|run| Row { line: row.line, ..Row::of(run.clone()) })),
        }
    }
    let traces = traces_of_runs(&rows);
    let trace = |row: &Value| traces.get(&own_id(row)?).cloned().or_else(|| trace_id(row));
    // A trace is known by its first row, so that must be one that names it.
    rows.sort_by_cached_key(|row| is_feedback(&row.value) || trace(&row.value) != trace_id(&row.value));
    let mut records = sessions::split(rows, trace);
    records.retain(|parts| parts[0].values().any(is_run));
    records
}

/// Finds the trace of each run that does not name it. Older runs name only their parent, and LangChain's collector
/// leaves the nodes of a graph with no link to it at all.
fn traces_of_runs(rows: &[Row]) -> HashMap<String, String> {
    let runs = || rows.iter().map(|row| &row.value).filter(|row| is_run(row));
    let by_id: HashMap<String, &Value> = runs().filter_map(|run| Some((own_id(run)?, run))).collect();
    let is_node = |run: &Value| metadata(run).has(&["langgraph_node"]);
    let time = |run: &Value| ["start_time", "end_time"].map(|key| span::nanoseconds(&run[key]).unwrap_or(0));
    let graphs =
        runs().filter(|run| run["parent_run_id"].is_null() && run["run_type"] == "chain" && !is_node(run));
    let graphs = graphs.map(|graph| (time(graph), graph)).collect_vec();
    let trace = |run: &Value| {
        let parent = |run: &&Value| {
            by_id.get(run["parent_run_id"].as_str().filter(|_| run["trace_id"].is_null())?).copied()
        };
        let top = std::iter::successors(Some(run), parent).take(sessions::MAX_SUB_AGENT_DEPTH).last()?;
        if !(top["parent_run_id"].is_null() && is_node(top)) {
            return trace_id(top);
        }
        let [start, end] = time(top);
        let around = graphs.iter().filter(|([first, last], _)| *first <= start && end <= *last && start > 0);
        trace_id(around.exactly_one().map_or(top, |(_, graph)| graph))
    };
    runs().filter_map(|run| Some((own_id(run)?, trace(run)?))).collect()
}

fn add_spans<'a>(run: &'a Value, parent: Option<&str>, spans: &mut Vec<Span<'a>>) {
    let (mut span, metadata) = (Span::new(run, json!({})), metadata(run));
    span.parent = span.parent.or(parent.map(str::to_owned));
    span.kind = span::kind_named(run["run_type"].text());
    span.failure = run["error"].name();
    // What is no dictionary is wrapped in one.
    let outputs = &run["outputs"];
    let is_wrapped = outputs.members().count() == 1 && outputs.has(&["output"]);
    (span.input, span.output) = (&run["inputs"], if is_wrapped { &outputs["output"] } else { outputs });
    let counts = [run, &outputs["usage_metadata"], &outputs["usage"], &run["token_usage"]];
    span.tokens = counts.into_iter().find_map(usage::tokens);
    if span.kind == Kind::Model {
        span.fill("gen_ai.request.model", &metadata["ls_model_name"]);
        span.fill("gen_ai.provider.name", &metadata["ls_provider"]);
    }
    span.fill("gen_ai.tool.call.id", &run["extra"]["tool_call_id"]);
    span.fill("agent.name", &metadata["lc_agent_name"]);
    span.fill("session.id", metadata.first_of(&["thread_id", "session_id", "conversation_id"]));
    let id = span.id.clone();
    spans.push(span);
    run["child_runs"].items().iter().for_each(|child| add_spans(child, Some(&id), spans));
}

fn feedback(row: &Value) -> Option<Score> {
    let source = &row["feedback_source"];
    let kind = scores::kind_named(source["type"].text());
    Some(Score {
        name: row["key"].name().filter(|_| !is_run(row))?,
        kind,
        author: source.first_of(&["user_name", "user_id"]).name().filter(|_| kind == RaterKind::Human),
        values: vec![row["score"].clone(), row["value"].clone()],
        explanation: row["comment"].name(),
        failure: (row["extra"]["error"] == true).then(|| row["comment"].name().unwrap_or("error".into())),
    })
}

fn summed_feedback(name: &str, statistics: &Value) -> Score {
    let mean = if statistics.is_object() { &statistics["avg"] } else { statistics };
    let words = statistics["values"].members().map(|(word, _)| word.as_str().into());
    let comments = statistics["comments"].items().iter().filter_map(Pick::name).join("\n");
    let has_failed = mean.is_null() && statistics["errors"].whole() > Some(0);
    Score {
        name: name.into(),
        kind: RaterKind::Judge,
        author: None,
        values: [mean.clone()].into_iter().chain(words).collect(),
        explanation: (!comments.is_empty()).then_some(comments),
        failure: has_failed.then(|| "the evaluator failed".into()),
    }
}

//! OpenTelemetry GenAI and OpenInference spans.

use serde_json::{Value, json};

use crate::reading::{each, failures, full_run, import, pin, remarks, story, tally};
use crate::support::Sandbox;
use crate::traces::with;
use crate::tracing_tools::labels;

/// One OTLP request. The span's number is its id and its time.
fn otlp(number: u64, parent: u64, attributes: Value) -> Value {
    let pair = |(key, value): (&String, &Value)| json!({"key": key, "value": {"stringValue": value.as_str().map_or(value.to_string(), str::to_owned)}});
    let attributes: Value = attributes.as_object().unwrap().iter().map(pair).collect();
    let span = json!({"traceId": "AB12", "spanId": number.to_string(), "parentSpanId": parent.to_string(), "startTimeUnixNano": number.to_string(), "attributes": attributes});
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
}

fn spans() -> Vec<Value> {
    let asked = json!({"role": "user", "parts": [{"type": "text", "content": "Weather?"}]});
    let call = json!({"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "look", "arguments": {}}]});
    let result =
        json!({"role": "user", "parts": [{"type": "tool_call_response", "id": "c", "result": "wet"}]});
    let answer = json!({"role": "assistant", "parts": [{"type": "text", "content": "Rain"}]});
    let chat = |input: Value, output: &Value| json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": input, "gen_ai.output.messages": [output]});
    vec![
        otlp(2, 1, chat(json!([asked]), &call)),
        otlp(
            3,
            1,
            json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "gen_ai.tool.call.id": "c"}),
        ),
        otlp(4, 0, chat(json!([asked, call, result]), &answer)),
        otlp(1, 0, with(chat(json!([asked]), &call), json!({"gen_ai.usage.input_tokens": 9}))),
    ]
}

#[test]
fn a_call_and_a_model_call_count_once_however_often_they_show() {
    let run = full_run(&spans());
    assert_eq!(story(&run), ["user: Weather?", "agent: [look → wet]", "agent: Rain"]);
    assert_eq!(run["steps"][1]["tokens"]["input"], 9);
    assert_eq!(pin(&run), "otel 10b69170189023b3");
}

#[test]
fn a_trace_whose_spans_arrive_late_stays_one_run() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("spans.jsonl", &spans()[1..2]);
    assert_eq!(tally(&sandbox, &["spans.jsonl"]), [1, 0, 0]);
    sandbox.write_lines("spans.jsonl", &[spans()[1].clone(), spans()[0].clone()]);
    assert_eq!(tally(&sandbox, &["spans.jsonl"]), [0, 1, 0]);
}

#[test]
fn open_inference_sorts_messages_as_numbers_and_pairs_by_name() {
    let mut model = json!({"openinference.span.kind": "LLM", "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "look"});
    for number in [10, 2] {
        model[format!("llm.input_messages.{number}.message.content")] = number.to_string().into();
    }
    let span = |id: &str, attributes: Value| json!({"context": {"trace_id": "t", "span_id": id}, "start_time": format!("2026-03-01T09:00:0{id}Z"), "attributes": attributes});
    let tool = span("2", json!({"openinference.span.kind": "TOOL", "tool.name": "look"}));
    let run = full_run(&[json!([
        with(tool, json!({"status": {"status_code": "ERROR", "description": "down"}})),
        span("1", model)
    ])]);
    assert_eq!(
        (story(&run).join("|").as_str(), failures(&run)),
        ("user: 2|user: 10|agent: [look → down]", vec![true])
    );
}

#[test]
fn jaeger_spans_without_content_say_so() {
    let sandbox = Sandbox::new();
    let span = json!({"traceID": "t", "spanID": "1", "startTime": 1_772_355_600_000_000_u64, "tags": [{"key": "gen_ai.operation.name", "value": "chat"}]});
    sandbox.write_lines("a.json", &[json!({"data": [{"spans": [span]}]})]);
    assert_eq!(
        remarks(&sandbox, &import(&sandbox, 0, &["a.json"])["warnings"]),
        ["a.json: these spans hold no messages: content capture was off"]
    );
    assert_eq!(each(&crate::reading::only_run(&sandbox)["steps"], "time"), json!(["2026-03-01T09:00:00Z"]));
}

/// A flat span that runs between two of its trace's seconds.
fn timed(id: &str, name: &str, [start, end]: [u64; 2], attributes: Value) -> Value {
    let time = |second: u64| (1_772_355_600 + second) * 1_000_000_000;
    json!({"trace_id": "t", "span_id": id, "name": name, "start_time": time(start), "end_time": time(end), "attributes": attributes})
}

fn chat(input: Value, output: Value) -> Value {
    json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": input, "gen_ai.output.messages": output})
}

fn says(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn runs(id: Option<&str>, command: &str) -> Value {
    json!({"role": "assistant", "tool_calls": [{"id": id, "name": "bash", "arguments": {"command": command}}]})
}

#[test]
fn two_instrumentors_record_one_call_but_equal_calls_side_by_side_are_two() {
    let (go, listed) = (says("user", "Go"), json!({"role": "tool", "tool_call_id": "a", "content": "one"}));
    let later = json!([go, runs(Some("a"), "ls"), listed]);
    let run = full_run(&[
        timed("1", "ChatOpenAI", [0, 9], chat(json!([go]), runs(None, "ls"))),
        timed("2", "chat", [1, 8], chat(json!([go]), runs(Some("a"), "ls"))),
        timed("3", "ChatOpenAI", [10, 19], chat(later.clone(), runs(None, "rm x"))),
        timed("4", "chat", [11, 18], chat(later, runs(None, "rm x"))),
        timed("5", "chat", [20, 29], chat(json!([go]), says("assistant", "Yes"))),
        timed("6", "chat", [21, 28], chat(json!([go]), says("assistant", "Yes"))),
    ]);
    assert_eq!(
        story(&run),
        ["user: Go", "agent: [bash → one]", "agent: [bash → nothing]", "agent: Yes", "agent: Yes"]
    );
}

#[test]
fn a_tool_that_the_provider_runs_keeps_its_code_and_its_output() {
    let parts = json!([
        {"type": "server_tool_call", "id": "s", "name": "python", "server_tool_call": {"type": "code_interpreter", "code": "1/0"}},
        {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"type": "code_interpreter", "status": "failed"}},
    ]);
    let run = full_run(&[timed(
        "1",
        "chat",
        [0, 1],
        chat(json!([]), json!([{"role": "assistant", "parts": parts}])),
    )]);
    assert_eq!(story(&run), [r#"agent: [python → {"status":"failed"}]"#]);
    assert_eq!(
        (&run["steps"][0]["calls"][0]["arguments"], failures(&run)),
        (&json!(r#"{"code":"1/0"}"#), vec![true])
    );
}

#[test]
fn messages_of_any_dialect_are_read_and_calls_of_an_earlier_trace_count_there() {
    let earlier = json!([says("user", "Before"), runs(Some("e"), "pwd"), {"role": "tool", "tool_call_id": "e", "content": "/home"}]);
    let asked =
        [earlier.as_array().unwrap().clone(), vec![json!({"type": "human", "content": "Go"})]].concat();
    let bedrock = json!({"output": {"message": {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "look", "input": {}}}]}}});
    let items = json!({"input": [{"type": "function_call_output", "call_id": "a", "output": "wet"}]});
    let gemini = json!({"candidates": [{"content": {"role": "model", "parts": [{"text": "Rain"}]}}]});
    let model = |input: Value, output: Value| json!({"openinference.span.kind": "LLM", "input.value": input.to_string(), "output.value": output.to_string()});
    let run = full_run(&[
        timed("1", "a", [0, 1], model(json!({"messages": asked}), bedrock)),
        timed("2", "a", [2, 3], model(items, gemini)),
    ]);
    assert_eq!(story(&run), ["user: Before", "user: Go", "agent: [look → wet]", "agent: Rain"]);
    assert!(["pwd", "/home"].iter().all(|text| run["steps"].to_string().contains(text)));
}

#[test]
fn no_evaluation_hides_another_people_are_people_and_a_grader_is_no_step() {
    let event = |score: f64| json!({"events": [{"name": "gen_ai.evaluation.result", "attributes": {"gen_ai.evaluation.name": "fit", "gen_ai.evaluation.score.value": score}}]});
    let reply = |text| chat(json!([says("user", "Go")]), says("assistant", text));
    let annotation = json!({
        "openinference.span.kind": "EVALUATOR", "annotations.0.annotation.name": "fit", "annotations.0.annotation.score": 0.25,
        "annotations.0.annotation.annotator_kind": "HUMAN", "annotations.0.annotation.identifier": "ana",
    });
    let run = full_run(&[
        with(
            timed("9", "late", [8, 9], annotation),
            json!({"trace_id": "other", "links": [{"trace_id": "t"}]}),
        ),
        with(timed("1", "chat", [0, 1], reply("One")), event(1.0)),
        with(timed("2", "chat", [2, 3], reply("Two")), event(0.5)),
        timed("3", "grader", [4, 7], json!({"openinference.span.kind": "EVALUATOR"})),
        with(timed("4", "chat", [5, 6], reply("My verdict")), json!({"parent_id": "3"})),
    ]);
    assert_eq!(story(&run), ["user: Go", "agent: One", "agent: Two"]);
    assert!(!run["steps"].to_string().contains("verdict"));
    assert_eq!(
        labels(&run),
        ["human ana fit=0.25", r"judge fit fit=0.75 rationale=fit: 1.0\nfit: 0.5 score=0.75"]
    );
}

#[test]
fn a_call_that_an_approver_changed_shows_as_it_was_made() {
    let tool = json!({"gen_ai.tool.name": "bash", "gen_ai.tool.call.id": "a", "gen_ai.tool.call.arguments": {"command": "ls"}});
    let asked = chat(json!([says("user", "Go")]), runs(Some("a"), "rm -r logs"));
    let run = full_run(&[timed("1", "chat", [0, 1], asked), timed("2", "bash", [2, 3], tool)]);
    assert_eq!(run["steps"][1]["calls"][0]["arguments"], r#"{"command":"ls"}"#);
    assert!(run["steps"][1]["notes"].to_string().contains("rm -r logs"));
}

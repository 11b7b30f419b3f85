//! OpenTelemetry GenAI and OpenInference spans.

use serde_json::{Value, json};

use crate::reading::{each, failures, full_run, import, pin, remarks, story, tally};
use crate::support::Sandbox;
use crate::traces::with;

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

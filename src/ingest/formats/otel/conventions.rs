//! Turns a model span's messages into chat messages, whichever convention wrote them.

use std::collections::BTreeMap;

use serde_json::Map;

use super::spans::Span;
use crate::ingest::prelude::*;

pub fn input(span: &Span<'_>) -> Vec<Value> {
    let request = decoded(span.get(&["gcp.vertex.agent.llm_request"]));
    let prompts = [span.get(&["gen_ai.system_instructions"]), &request["config"]["system_instruction"]];
    let prompt = prompts.into_iter().find(|prompt| !prompt.is_null()).map(|prompt| {
        let parts = decoded(prompt);
        json!({"role": "system", "content": parts.one_or_many().iter().map(block).collect::<Value>()})
    });
    let in_events = span.events.iter().filter_map(|(name, event)| {
        let role = name.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
        Some(from_event(role, event))
    });
    let found = [
        listed(span.get(&["gen_ai.input.messages"]), "user"),
        indexed(span, "llm.input_messages.", "user"),
        indexed(span, "gen_ai.prompt.", "user"),
        in_events.collect(),
        listed(&request["contents"], "user"),
    ];
    let messages = found.into_iter().find(|messages| !messages.is_empty()).unwrap_or_default();
    prompt.into_iter().chain(messages).collect()
}

pub fn output(span: &Span<'_>) -> Vec<Value> {
    let choices = span.events_named("gen_ai.choice").map(|event| from_event("assistant", event));
    let found = [
        listed(span.get(&["gen_ai.output.messages"]), "assistant"),
        indexed(span, "llm.output_messages.", "assistant"),
        indexed(span, "gen_ai.completion.", "assistant"),
        choices.collect(),
        listed(&decoded(span.get(&["gcp.vertex.agent.llm_response"]))["content"], "assistant"),
    ];
    found.into_iter().find(|messages| !messages.is_empty()).unwrap_or_default()
}

/// A value that was cut in the middle of its JSON stays as text.
fn listed(value: &Value, usual_role: &str) -> Vec<Value> {
    let message = |source: &Value| match source["parts"].as_array() {
        Some(parts) => {
            json!({"role": source["role"].as_str().unwrap_or(usual_role), "content": parts.iter().map(block).collect::<Value>()})
        }
        None if source.has(&["role"]) => source.clone(),
        None => json!({"role": usual_role, "content": source}),
    };
    decoded(value).one_or_many().iter().map(message).collect()
}

/// Turns a part into the content block that means the same. Strands writes Bedrock's blocks.
fn block(part: &Value) -> Value {
    let result = |id: &Value, result: &Value, is_error: bool| json!({"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error});
    let (call, answer) = (&part["toolUse"], &part["toolResult"]);
    match part["type"].text() {
        "tool_call" | "server_tool_call" => {
            json!({"type": "tool_use", "id": part["id"], "name": part["name"], "input": part["arguments"]})
        }
        "tool_call_response" | "server_tool_call_response" => {
            result(&part["id"], part.first_of(&["response", "result"]), false)
        }
        "blob" | "uri" | "file" => {
            let kind = part["modality"].as_str().unwrap_or("file");
            format!("[{kind}: {}]", part["uri"].as_str().unwrap_or("embedded")).into()
        }
        _ if call.is_object() => {
            json!({"type": "tool_use", "id": call["toolUseId"], "name": call["name"], "input": call["input"]})
        }
        _ if answer.is_object() => {
            result(&answer["toolUseId"], &answer["content"], answer["status"] == "error")
        }
        _ => gemini_parts::as_block(part),
    }
}

/// Before v1.37 of the convention, each message was an event.
fn from_event(role: &str, event: &Value) -> Value {
    let given = event.first_of(&["message", "content"]);
    let body = decoded(given);
    if body.has(&["role"]) || body.has(&["tool_calls"]) {
        return json!({"role": role, "content": body["content"], "tool_calls": body["tool_calls"]});
    }
    let is_block = |part: &Value| part.has_any(&["text", "toolUse", "toolResult"]);
    let parts = body.items();
    let content = if parts.iter().any(is_block) { parts.iter().map(block).collect() } else { given.clone() };
    json!({"role": role, "content": content, "tool_calls": event["tool_calls"], "tool_call_id": event["id"]})
}

/// Gathers the members whose keys start with `prefix`, a number and a dot, into one object for each number.
fn numbered(flat: &Value, prefix: &str) -> Vec<Value> {
    let mut items: BTreeMap<usize, Map<String, Value>> = BTreeMap::new();
    for (key, value) in flat.members() {
        if let Some((number, rest)) = key.strip_prefix(prefix).and_then(|rest| rest.split_once('.'))
            && let Ok(number) = number.parse()
        {
            let wrappers = ["message.", "tool_call.", "message_content."];
            let inner = wrappers.iter().find_map(|wrapper| rest.strip_prefix(wrapper));
            items.entry(number).or_default().insert(inner.unwrap_or(rest).to_owned(), value.clone());
        }
    }
    items.into_values().map(Value::Object).collect()
}

fn indexed(span: &Span<'_>, prefix: &str, usual_role: &str) -> Vec<Value> {
    let message = |flat: Value| {
        let call = |call: Value| json!({"id": call["id"], "name": call.first_of(&["function.name", "name"]), "arguments": call.first_of(&["function.arguments", "arguments"])});
        let parts: Value =
            numbered(&flat, "contents.").iter().map(|part| part.only(&["type", "text"])).collect();
        let has_parts = flat["content"].is_null() && !parts.items().is_empty();
        json!({
            "role": flat["role"].as_str().unwrap_or(usual_role),
            "content": if has_parts { parts } else { content::text(&flat["content"]).into() },
            "tool_call_id": flat["tool_call_id"],
            "tool_calls": numbered(&flat, "tool_calls.").into_iter().map(call).collect::<Value>(),
        })
    };
    numbered(&span.attributes, prefix).into_iter().map(message).collect()
}

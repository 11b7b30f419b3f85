//! Turns the messages in a span's attributes and events into chat messages, whichever convention wrote them.

use std::collections::BTreeMap;

use serde_json::Map;

use super::span::Span;
use crate::ingest::dialects::piece;
use crate::ingest::prelude::*;

pub fn system_prompt(span: &Span<'_>) -> Option<Value> {
    let request = decoded(span.get(&["gcp.vertex.agent.llm_request"]));
    let prompts = [span.get(&["gen_ai.system_instructions"]), &request["config"]["system_instruction"]];
    let parts = decoded(prompts.into_iter().find(|prompt| !prompt.is_null())?);
    Some(json!({"role": "system", "content": parts.one_or_many().iter().map(block).collect::<Value>()}))
}

pub fn input(span: &Span<'_>) -> Vec<Value> {
    let request = decoded(span.get(&["gcp.vertex.agent.llm_request"]));
    let in_events = span.events.iter().filter_map(|(name, event)| {
        let role = name.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
        Some(from_event(role, event))
    });
    let found = [
        listed(span.get(&["gen_ai.input.messages", "ai.prompt.messages"]), "user"),
        indexed(span, "llm.input_messages.", "user"),
        indexed(span, "gen_ai.prompt.", "user"),
        in_events.collect(),
        listed(&request["contents"], "user"),
    ];
    found.into_iter().find(|messages| !messages.is_empty()).unwrap_or_default()
}

pub fn output(span: &Span<'_>) -> Vec<Value> {
    let choices = span.events_named("gen_ai.choice").map(|event| from_event("assistant", event));
    let found = [
        listed(span.get(&["gen_ai.output.messages"]), "assistant"),
        indexed(span, "llm.output_messages.", "assistant"),
        indexed(span, "gen_ai.completion.", "assistant"),
        choices.collect(),
        listed(&decoded(span.get(&["gcp.vertex.agent.llm_response"]))["content"], "assistant"),
        Vec::from_iter(vercel_reply(&json!({
            "text": span.get(&["ai.response.text", "ai.response.object", "ai.result.text"]),
            "reasoning": span.get(&["ai.response.reasoning"]),
            "toolCalls": span.get(&["ai.response.toolCalls", "ai.result.toolCalls"]),
        }))),
    ];
    found.into_iter().find(|messages| !messages.is_empty()).unwrap_or_default()
}

/// The AI SDK records a reply as its text, its reasoning and its calls.
pub fn vercel_reply(reply: &Value) -> Option<Value> {
    let call = |call: &Value| json!({"id": call["toolCallId"], "name": call["toolName"], "arguments": call.first_of(&["input", "args"])});
    let calls: Vec<Value> = decoded(&reply["toolCalls"]).items().iter().map(call).collect();
    (!calls.is_empty() || !reply.first_of(&["text", "reasoning"]).is_null()).then(|| {
        json!({"role": "assistant", "content": content::text(&reply["text"]), "reasoning": reply["reasoning"], "tool_calls": calls})
    })
}

/// A value that was cut in the middle of its JSON stays as text.
fn listed(value: &Value, usual_role: &str) -> Vec<Value> {
    decoded(value).one_or_many().iter().map(|source| message(source, usual_role)).collect()
}

/// Rewrites a message that has the convention's parts. One of any other dialect stays as it is.
pub fn message(source: &Value, usual_role: &str) -> Value {
    match source["parts"].as_array() {
        _ if usual::is_of_framework(source) => source.clone(),
        Some(parts) => {
            // `json!` would copy the blocks once more.
            let role = source["role"].as_str().unwrap_or(usual_role);
            Value::from_iter([("role", Value::from(role)), ("content", parts.iter().map(block).collect())])
        }
        None if source.has(&["role"]) || is_item(source) || messages::is_message(source) => source.clone(),
        None => json!({"role": usual_role, "content": source}),
    }
}

/// Tells whether this is an item of the Responses API that is no message.
pub fn is_item(item: &Value) -> bool {
    item["role"].is_null() && (responses::is_item(item) || item["type"].text().ends_with("_call_output"))
}

/// Turns a part into the content block that means the same.
fn block(part: &Value) -> Value {
    // Langfuse decodes an id that happens to be JSON.
    let id = if part["id"].is_array() { part["id"].to_string().into() } else { part["id"].clone() };
    match part["type"].text() {
        kind @ ("tool_call" | "server_tool_call") => {
            let own = first_present([&part["arguments"], &part[kind]["arguments"], &part["args"]]);
            piece::call(&id, &part["name"], &if own.is_null() { untyped(&part[kind]) } else { own.clone() })
        }
        kind @ ("tool_call_response" | "server_tool_call_response") => {
            let body = &part[kind];
            let own = first_present([part.first_of(&["response", "result"]), &body["response"]]);
            let failed = body["status"] == "failed"
                || body["content"]["type"].text().ends_with("_error")
                || body["outcome"].as_str().is_some_and(|outcome| outcome != "OUTCOME_OK");
            piece::result(&id, if own.is_null() { untyped(body) } else { own.clone() }, failed)
        }
        "blob" | "uri" | "file" => {
            let kind = part["modality"].as_str().unwrap_or("file");
            format!("[{kind}: {}]", part["uri"].as_str().unwrap_or("embedded")).into()
        }
        _ => gemini_parts::as_block(part),
    }
}

/// A server tool's call or response, without the `type` that only repeats the tool's name.
fn untyped(body: &Value) -> Value {
    let mut body = body.clone();
    if let Some(members) = body.as_object_mut() {
        members.shift_remove("type");
    }
    body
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
pub fn numbered(flat: &Value, prefix: &str) -> Vec<Value> {
    let mut items: BTreeMap<usize, Map<String, Value>> = BTreeMap::new();
    for (key, value) in flat.members() {
        if let Some((number, rest)) = key.strip_prefix(prefix).and_then(|rest| rest.split_once('.'))
            && let Ok(number) = number.parse()
        {
            let wrappers = ["message.", "tool_call.", "message_content.", "annotation.", "evaluation."];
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

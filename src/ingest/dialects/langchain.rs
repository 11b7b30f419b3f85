//! Rewrites the messages of LangChain and LangGraph: flat, under `data`, as constructors, or as pairs.

use serde_json::{Value, json};

use super::piece::{self, Piece};
use super::transcript;
use crate::ingest::io::json::Pick;

/// The message's own fields, and its role.
fn unwrapped(message: &Value) -> Option<(&Value, &str)> {
    let kind = message["type"].as_str()?;
    let (own, kind) = match message["id"].items().last() {
        Some(class) if kind == "constructor" => (&message["kwargs"], class.text()),
        _ => (message.get("data").filter(|data| data.has(&["content"])).unwrap_or(message), kind),
    };
    // Other logs have a `type` of `system` or `tool` too, but none of LangChain's other keys.
    let is_sure = !std::ptr::eq(own, message)
        || own.has_any(&["additional_kwargs", "response_metadata", "tool_call_id"]);
    let role = match kind.trim_end_matches("Chunk").trim_end_matches("Message") {
        "human" | "Human" => "user",
        "ai" | "AI" => "assistant",
        "system" | "System" if is_sure || own.members().count() == 2 => "system",
        "tool" | "Tool" | "function" | "Function" if is_sure => "tool",
        "chat" | "Chat" if is_sure => own["role"].as_str()?,
        _ => return None,
    };
    own.has_any(&["content", "tool_calls"]).then_some((own, role))
}

fn pair(message: &Value) -> Option<Value> {
    let [role, content @ Value::String(_)] = message.items() else { return None };
    transcript::actor(role.text()).map(|_| json!({"role": role, "content": content}))
}

pub fn is_message(message: &Value) -> bool {
    unwrapped(message).is_some() || pair(message).is_some()
}

pub fn pieces(message: &Value) -> Vec<Piece<'static>> {
    let Some((own, role)) = unwrapped(message) else {
        return pair(message).map(Piece::of).into_iter().collect();
    };
    let (extra, response) = (&own["additional_kwargs"], &own["response_metadata"]);
    let mut usual = own.only(&["content", "name", "tool_call_id", "artifact"]);
    // A call whose arguments could not be parsed was still attempted.
    let mut calls = [own["tool_calls"].items(), own["invalid_tool_calls"].items()].concat();
    if calls.is_empty() {
        calls = extra["tool_calls"].items().to_vec();
    }
    // A block that was streamed has its arguments only in pieces, and the list has the same call whole.
    if let Some(blocks) = usual.get_mut("content").and_then(Value::as_array_mut).filter(|_| !calls.is_empty())
    {
        let whole = |block: &Value| {
            calls.iter().find(|call| call["id"] == block["id"] && block.has(&["partial_json"]))
        };
        for block in blocks {
            *block = whole(block)
                .map_or(block.clone(), |call| piece::call(&call["id"], &call["name"], &call["args"]));
        }
    }
    let fields = [
        ("role", role.into()),
        ("tool_calls", calls.into()),
        ("function_call", extra["function_call"].clone()),
        ("reasoning_content", extra["reasoning_content"].clone()),
        ("refusal", extra["refusal"].clone()),
        ("is_error", (own["status"] == "error").into()),
        ("usage", own["usage_metadata"].clone()),
        ("model", response.first_of(&["model_name", "model"]).clone()),
    ];
    fields.into_iter().for_each(|(key, value)| usual[key] = value);
    // The provider ran these tools before it replied.
    let ran = extra["tool_outputs"].items().iter().cloned();
    ran.chain([usual]).map(Piece::of).collect()
}

/// LangChain's standard blocks, and those of the Responses API that it keeps in a message's content.
pub fn block(block: &Value) -> Option<Value> {
    Some(match block["type"].text() {
        "server_tool_call" | "invalid_tool_call" => piece::call(&block["id"], &block["name"], &block["args"]),
        "function_call" if block.has(&["call_id"]) => {
            piece::call(&block["call_id"], &block["name"], &block["arguments"])
        }
        "server_tool_result" => {
            piece::result(&block["tool_call_id"], block["output"].clone(), block["status"] == "error")
        }
        "reasoning" if block["summary"].is_array() => {
            let texts: Vec<&str> = block["summary"].items().iter().map(|part| part["text"].text()).collect();
            piece::thinking(&texts.join("\n").into())
        }
        "text-plain" if block["text"].is_string() => piece::text(&block["text"]),
        _ => return None,
    })
}

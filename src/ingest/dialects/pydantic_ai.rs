//! Rewrites pydantic-ai's requests and responses. One request may hold a system prompt, results and a user's words.

use serde_json::{Value, json};

use super::piece::{self, Piece};
use crate::ingest::io::json::Pick;

pub fn is_message(message: &Value) -> bool {
    matches!(message["kind"].text(), "request" | "response") && message["parts"].is_array()
}

pub fn pieces(message: &Value) -> Vec<Piece<'static>> {
    let parts = message["parts"].items();
    if message["kind"] == "response" {
        let content: Value = parts.iter().map(block).collect();
        let (model, usage, time) = (&message["model_name"], &message["usage"], &message["timestamp"]);
        let reply = json!({"role": "assistant", "content": content, "model": model, "usage": usage, "timestamp": time});
        return vec![Piece::of(reply)];
    }
    let says = |role: &str, content: Value, part: &Value| {
        Piece::of(json!({"role": role, "content": content, "timestamp": part["timestamp"]}))
    };
    let of_part = |part: &Value| match part["part_kind"].text() {
        "system-prompt" => says("system", part["content"].clone(), part),
        "user-prompt" => says("user", contents(&part["content"]), part),
        "retry-prompt" | "retry-feedback" if part["tool_name"].is_null() => {
            says("system", part["content"].clone(), part)
        }
        kind if kind.starts_with("instruction") || kind.ends_with("-delta") => {
            Piece::Note("Context", part.clone())
        }
        _ => says("user", json!([block(part)]), part),
    };
    message["instructions"]
        .name()
        .map(Piece::Instructions)
        .into_iter()
        .chain(parts.iter().map(of_part))
        .collect()
}

fn block(part: &Value) -> Value {
    let id = &part["tool_call_id"];
    match part["part_kind"].text() {
        "text" | "compaction" => piece::text(&part["content"]),
        "thinking" => piece::thinking(&part["content"]),
        "tool-call" | "builtin-tool-call" => piece::call(id, &part["tool_name"], &part["args"]),
        "tool-return" | "builtin-tool-return" => piece::result(
            id,
            part["content"].clone(),
            part["outcome"].as_str().is_some_and(|it| it != "success"),
        ),
        "retry-prompt" | "retry-feedback" => piece::result(id, part["content"].clone(), true),
        "file" => piece::media(part["content"]["media_type"].text()),
        kind => json!({"type": kind, "part": part}),
    }
}

/// A prompt is a text, or a list of texts and files.
fn contents(content: &Value) -> Value {
    let item = |item: &Value| match item["kind"].text() {
        "text-content" => piece::text(&item["content"]),
        "binary" | "uploaded-file" => piece::media(item["media_type"].text()),
        "cache-point" => piece::text(&"".into()),
        kind if kind.ends_with("-url") => piece::text(&format!("[{kind}: {}]", item["url"].text()).into()),
        _ => item.clone(),
    };
    if content.is_array() { content.items().iter().map(item).collect() } else { content.clone() }
}

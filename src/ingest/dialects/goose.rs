//! Rewrites Goose's messages and their blocks.

use serde_json::{Value, json};

use super::piece::{self, Piece};
use crate::ingest::io::json::Pick;

const DECLINED: &str = "The user has declined to run this tool";

/// A session's file opens with this line.
pub fn is_header(value: &Value) -> bool {
    value.has(&["description", "message_count"]) && !value.has(&["role"])
}

pub fn is_message(message: &Value) -> bool {
    (message["created"].is_number() && message["content"].is_array()) || is_header(message)
}

pub fn pieces(message: &Value) -> Vec<Piece<'static>> {
    if is_header(message) {
        return vec![Piece::Note("Session", message.clone())];
    }
    let mut own = message.clone();
    if message["created"] != 0 && !message.has(&["timestamp"]) {
        own["timestamp"] = message["created"].clone();
    }
    let is_only_text = message["content"].items().iter().all(|block| block["type"] == "text");
    // The user never saw this, so it is a summary or a prompt of Goose's own.
    if message["metadata"]["userVisible"] == false && message["role"] == "user" && is_only_text {
        own["role"] = "system".into();
    }
    if message["metadata"].as_object().is_some_and(|flags| flags.keys().all(|key| key.ends_with("Visible")))
        && let Some(members) = own.as_object_mut()
    {
        members.shift_remove("metadata");
    }
    vec![Piece::of(own)]
}

pub fn block(block: &Value) -> Option<Value> {
    Some(match block["type"].text() {
        "toolRequest" | "frontendToolRequest" if block["toolCall"]["status"] == "error" => {
            piece::call(&block["id"], &"invalid".into(), &block["toolCall"].only(&["error"]))
        }
        "toolRequest" | "frontendToolRequest" => {
            let call = block["toolCall"].get("value")?;
            piece::call(&block["id"], &call["name"], &call["arguments"])
        }
        "toolResponse" => result(&block["id"], block.get("toolResult")?),
        "redactedThinking" => json!({"type": "redacted_thinking"}),
        "toolConfirmationRequest" => {
            piece::text(&format!("[asks for approval] {}", block["prompt"].text()).trim().into())
        }
        "actionRequired" => piece::text(&format!("[asks the user] {}", block["data"]).into()),
        "systemNotification"
        | "contextLengthExceeded"
        | "summarizationRequested"
        | "conversationCompacted" => piece::text(&format!("[{}]", block["msg"].text()).into()),
        _ => return None,
    })
}

fn result(id: &Value, outcome: &Value) -> Value {
    if outcome["status"] == "error" {
        return piece::result(id, outcome["error"].clone(), true);
    }
    let value = &outcome["value"];
    let usual = |part: &Value| match part["text"].as_str().or(part["resource"]["text"].as_str()) {
        Some(text) => piece::text(&text.into()),
        None => part.clone(),
    };
    let mut parts: Vec<Value> =
        value.get("content").unwrap_or(value).one_or_many().iter().map(usual).collect();
    // A shell's output is there once for the model, and once for the user.
    parts.dedup();
    let is_declined = parts.first().is_some_and(|part| part["text"].text().starts_with(DECLINED));
    let content = if parts.is_empty() { value["structuredContent"].clone() } else { parts.into() };
    piece::result(id, content, is_declined || value["isError"] == true)
}

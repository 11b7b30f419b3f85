//! Rewrites OpenCode's messages, in which a call and its result are one part.
//!
//! A message is `{info, parts}`, or both in one object. In the second version it has a `type` in place of a role.

use serde_json::{Value, json};

use super::content;
use super::piece::{self, Piece};
use crate::ingest::io::json::Pick;

pub fn is_message(message: &Value) -> bool {
    match message["parts"].as_array() {
        Some(parts) if message["role"].is_string() => {
            parts.iter().any(|part| part.has_any(&["callID", "messageID"]))
        }
        Some(_) => message["info"]["role"].is_string(),
        None => {
            message["time"].has(&["created"])
                && message["id"].text().starts_with("msg_")
                && message.has(&["type"])
        }
    }
}

pub fn info(message: &Value) -> &Value {
    message.get("info").unwrap_or(message)
}

fn parts(message: &Value) -> &[Value] {
    message.first_of(&["parts", "content"]).items()
}

pub fn pieces(message: &Value) -> Vec<Piece<'static>> {
    let info = info(message);
    let role = match info.first_of(&["role", "type"]).text() {
        "synthetic" | "compaction" => "system",
        "shell" => "user",
        kind if kind.ends_with("-switched") => return vec![Piece::Note("Switched", message.clone())],
        role => role,
    };
    let prompt = content::text(&info["system"]);
    let mut pieces = Vec::from_iter((!prompt.is_empty()).then_some(Piece::Instructions(prompt)));
    let command = info["command"].as_str().map(|command| format!("$ {command}"));
    let texts = ["text", "summary", "recent", "output"].into_iter().filter_map(|key| info[key].name());
    let mut blocks: Vec<Value> =
        command.into_iter().chain(texts).map(|text| piece::text(&text.into())).collect();
    let (mut notes, mut replies) = (Vec::new(), Vec::new());
    let reply = |blocks: Vec<Value>, tokens: &Value| {
        let model = info.get("modelID").unwrap_or_else(|| info["model"].first_of(&["modelID", "id"]));
        let time = &info["time"]["created"];
        json!({"role": role, "content": blocks, "model": model, "timestamp": time, "usage": usage(tokens)})
    };
    for part in parts(message) {
        match part["type"].text() {
            // Older versions keep all replies of a turn in one message.
            "step-finish" if !blocks.is_empty() => {
                replies.push(reply(std::mem::take(&mut blocks), &part["tokens"]))
            }
            "step-start" | "step-finish" | "snapshot" => {}
            "patch" => notes.push(Piece::Note("Files changed", part["files"].clone())),
            "retry" => notes.push(Piece::Note("Retried after", part["error"].clone())),
            _ => blocks.push(block(part)),
        }
    }
    if !blocks.is_empty() || replies.is_empty() {
        replies.push(reply(blocks, &info["tokens"]));
    }
    notes.extend(
        info.get("error").filter(|error| !error.is_null()).map(|error| Piece::Note("Error", error.clone())),
    );
    pieces.extend(replies.into_iter().map(Piece::of).chain(notes));
    pieces
}

fn usage(tokens: &Value) -> Value {
    json!({
        "input": tokens["input"], "cacheRead": tokens["cache"]["read"], "cacheWrite": tokens["cache"]["write"],
        "output": tokens["output"], "thoughts": tokens["reasoning"],
    })
}

fn block(part: &Value) -> Value {
    let text = match part["type"].text() {
        "tool" => return call(part),
        "file" => format!("[file: {}]", part.first_of(&["filename", "mime"]).text()),
        "agent" => format!("[agent: {}]", part["name"].text()),
        "subtask" => format!("[task for {}] {}", part["agent"].text(), part["prompt"].text()),
        "compaction" => "[Conversation compacted]".to_owned(),
        _ => return part.clone(),
    };
    piece::text(&text.into())
}

fn call(part: &Value) -> Value {
    let state = &part["state"];
    let mut call =
        piece::call(part.first_of(&["callID", "id"]), part.first_of(&["tool", "name"]), &state["input"]);
    if !matches!(state["status"].text(), "completed" | "error") {
        return call;
    }
    let mut result = content::text(state.first_of(&["output", "content", "result"]));
    content::append(&mut result, &content::text(state["error"].get("message").unwrap_or(&state["error"])));
    let exit = state.first_of(&["metadata", "structured"])["exit"].whole().filter(|code| *code != 0);
    if state["status"] == "error" || exit.is_some() {
        let silent = || exit.map_or("Error".to_owned(), |code| format!("Exit code {code}"));
        call["error"] = if result.is_empty() { silent() } else { result.clone() }.into();
    }
    call["result"] = result.into();
    call
}

//! Rewrites the model messages and the UI messages of Vercel's AI SDK, from version 4 on.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::piece::{self, Piece};
use crate::ingest::io::json::Pick;

const STEP_START: &str = "step-start";
const DENIED: &str = "The user denied this call.";

/// A UI message holds a whole turn, with each call and its result in one part.
pub fn is_ui_message(message: &Value) -> bool {
    let is_own = |part: &Value| part["type"] == STEP_START || invocation(part).is_some();
    message["role"].is_string()
        && (message["parts"].items().iter().any(is_own) || !message["toolInvocations"].items().is_empty())
}

fn invocation(part: &Value) -> Option<&Value> {
    let kind = part["type"].text();
    let own = part.get("toolInvocation").unwrap_or(part);
    ((kind.starts_with("tool-") || kind == "dynamic-tool") && own.has(&["toolCallId", "state"]))
        .then_some(own)
}

/// Each model reply in the turn becomes a message.
pub fn pieces(message: &Value) -> Vec<Piece<'static>> {
    let mut parts = message["parts"].items().to_vec();
    // Before parts had calls, the calls stood apart, and the text was what followed their results.
    if !parts.iter().any(|part| invocation(part).is_some()) && !message["toolInvocations"].items().is_empty()
    {
        let calls = message["toolInvocations"].items().iter();
        let calls = calls.map(|call| json!({"type": "tool-invocation", "toolInvocation": call}));
        let said = message["content"].name().map(|text| piece::text(&text.into()));
        parts = calls.chain([json!({"type": STEP_START})]).chain(said).collect();
    }
    let replies = parts.split(|part| part["type"] == STEP_START).filter(|parts| !parts.is_empty());
    let usual =
        |part: &Value| invocation(part).map_or_else(|| part.clone(), |own| call(part["type"].text(), own));
    let reply = |(at, parts): (usize, &[Value])| {
        let mut own = message.only(if at == 0 { &["role", "metadata", "annotations"] } else { &["role"] });
        own["content"] = parts.iter().map(usual).collect();
        own["timestamp"] = message["createdAt"].clone();
        Piece::of(own)
    };
    replies.enumerate().map(reply).collect()
}

fn call(kind: &str, part: &Value) -> Value {
    let tool = part["toolName"].name().unwrap_or_else(|| kind.trim_start_matches("tool-").to_owned());
    let mut call =
        piece::call(&part["toolCallId"], &tool.into(), part.first_of(&["input", "args", "rawInput"]));
    let reason = part["approval"]["reason"].name().map(|reason| format!(" {reason}")).unwrap_or_default();
    match part["state"].text() {
        "output-available" | "result" => call["result"] = part.first_of(&["output", "result"]).clone(),
        "output-error" => {
            (call["result"], call["error"]) =
                (Value::Null, part["errorText"].name().unwrap_or("Error".into()).into())
        }
        _ if part["state"] == "output-denied" || part["approval"]["approved"] == false => {
            (call["result"], call["error"]) = (Value::Null, format!("{DENIED}{reason}").into())
        }
        _ => {}
    }
    call
}

/// Takes out each sub-agent's name and turn.
///
/// A tool that runs a sub-agent gives that agent's UI message as its output. Its last text stays as the result.
pub fn take_sub_agents(message: &mut Cow<'_, Value>) -> Vec<(String, Value)> {
    let mut sub_agents = Vec::new();
    for at in 0..message["content"].items().len() {
        let block = &message["content"][at];
        let key = if block["type"] == "tool_result" { "content" } else { "result" };
        if is_ui_message(&block[key]) {
            let name = block["name"].name().unwrap_or_else(|| "sub-agent".into());
            let last = block[key]["parts"].items().iter().rfind(|part| part["type"] == "text");
            let result = last.map_or("", |part| part["text"].text()).into();
            let whole = std::mem::replace(&mut message.to_mut()["content"][at][key], result);
            sub_agents.push((name, whole));
        }
    }
    sub_agents
}

pub fn block(block: &Value) -> Option<Value> {
    let id = &block["toolCallId"];
    Some(match block["type"].text() {
        "tool-call" => piece::call(id, &block["toolName"], block.first_of(&["input", "args"])),
        "tool-result" => {
            let (content, is_error) = output(block.first_of(&["output", "result"]));
            piece::result(id, content, is_error || block["isError"] == true)
        }
        "tool-error" => piece::result(id, block["error"].clone(), true),
        "tool-approval-request" => piece::text(&"[asks for approval]".into()),
        "tool-approval-response" => {
            let verb = if block["approved"] == true { "approved" } else { "denied" };
            piece::text(&format!("[{verb}] {}", block["reason"].text()).trim().into())
        }
        "redacted-reasoning" => json!({"type": "redacted_thinking"}),
        "source-url" | "source-document" => {
            piece::text(&format!("[source: {} {}]", block["title"].text(), block["url"].text()).into())
        }
        "file" if block.has_any(&["mediaType", "mimeType"]) => {
            piece::media(block.first_of(&["mediaType", "mimeType"]).text())
        }
        // An application's own data for its interface, which the model neither wrote nor saw.
        kind if kind.starts_with("data-") => piece::text(&format!("[{kind}: {}]", block["data"]).into()),
        _ => return None,
    })
}

fn output(output: &Value) -> (Value, bool) {
    let part = |part: &Value| match part["type"].text() {
        "text" => part.clone(),
        kind => piece::media(&format!("{kind} {}", part["mediaType"].text())),
    };
    match output["type"].text() {
        "execution-denied" => (format!("{DENIED} {}", output["reason"].text()).trim().into(), true),
        _ if !output.has(&["value"]) => (output.clone(), false),
        "content" => (output["value"].items().iter().map(part).collect(), false),
        kind @ ("text" | "json" | "error-text" | "error-json") => {
            (output["value"].clone(), kind.starts_with("error"))
        }
        _ => (output.clone(), false),
    }
}

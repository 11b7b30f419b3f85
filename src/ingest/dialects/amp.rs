//! Rewrites the messages of Amp's threads, which are Anthropic's but for their results and bookkeeping.

use serde_json::{Value, json};

use super::content;
use super::piece::{self, Piece};
use crate::ingest::io::json::Pick;

const BOOKKEEPING: [&str; 6] =
    ["messageId", "protocolMessageID", "state", "meta", "agentMode", "turnElapsedMs"];

pub fn is_message(message: &Value) -> bool {
    message["content"].is_array()
        && (message["messageId"].is_number() || message["state"]["type"].is_string())
}

pub fn pieces(message: &Value) -> Vec<Piece<'static>> {
    let (mut own, usage) = (message.clone(), &message["usage"]);
    if let Some(members) = own.as_object_mut() {
        members.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
    }
    if message["role"] == "info" {
        own["role"] = "system".into();
    }
    let times = [&message["timestamp"], &usage["timestamp"], &message["meta"]["sentAt"]];
    own["timestamp"] = times.into_iter().find(|time| !time.is_null()).cloned().unwrap_or_default();
    if usage.has(&["inputTokens"]) {
        own["model"] = usage["model"].clone();
        own["usage"] = json!({
            "input": usage["inputTokens"], "output": usage["outputTokens"],
            "cacheRead": usage["cacheReadInputTokens"], "cacheWrite": usage["cacheCreationInputTokens"],
        });
    }
    let error = message["state"].get("error").map(|error| Piece::Note("Error", error.clone()));
    [Piece::of(own)].into_iter().chain(error).collect()
}

pub fn block(block: &Value) -> Option<Value> {
    Some(match block["type"].text() {
        "tool_result" => {
            let (text, is_error) = outcome(block.get("run")?);
            piece::result(block.get("toolUseID")?, text.into(), is_error)
        }
        "summary" => piece::text(block["summary"].get("summary")?),
        // The user ran this, not the agent.
        "manual_bash_invocation" => {
            let (output, _) = outcome(&block["toolRun"]);
            piece::text(&format!("$ {}\n{output}", block["args"]["cmd"].text()).into())
        }
        _ => return None,
    })
}

fn outcome(run: &Value) -> (String, bool) {
    let (status, result) = (run["status"].text(), &run["result"]);
    // Where a result has one text, its other members are numbers, flags and the path that the call named.
    let mut texts = result.members().filter(|(key, value)| *key != "absolutePath" && !value.is_number());
    let mut text = match (texts.next(), texts.next()) {
        (Some((_, Value::String(only))), None) => only.clone(),
        _ => content::text(result),
    };
    if status != "done" {
        let cause = run.first_of(&["error", "reason", "progress"]);
        let cause = content::text(cause.get("message").unwrap_or(cause));
        content::append(&mut text, format!("[{status}] {cause}").trim());
    }
    let has_failed = result["exitCode"].whole().is_some_and(|code| code != 0) || result["success"] == false;
    (text, has_failed || !matches!(status, "done" | "in-progress"))
}

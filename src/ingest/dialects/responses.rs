//! Reads the items of OpenAI's Responses API. A row of reasoning, message and call items is one step.

use serde_json::Value;

use super::content;
use super::transcript::{Added, Transcript};
use crate::ingest::io::json::{Pick, decoded};
use crate::model::{Actor, SourcePosition};

const BOOKKEEPING_KEYS: [&str; 7] = ["type", "id", "call_id", "status", "output", "outputs", "error"];

pub fn is_call(item: &Value) -> bool {
    item["type"].text().ends_with("_call") && item["role"].is_null()
}

/// Tells whether this is an item that no other chat dialect has.
pub fn is_item(item: &Value) -> bool {
    is_call(item)
        || item["type"] == "reasoning"
        || matches!(item["content"][0]["type"].text(), "input_text" | "output_text")
}

/// Adds nothing, and gives `None`, if this is no such item.
pub fn add(transcript: &mut Transcript, item: &Value, position: Option<SourcePosition>) -> Option<Added> {
    if item["type"].text().ends_with("_output") {
        let id = item.first_of(&["call_id", "id"]);
        let result = content::text(item.first_of(&["output", "tools"]));
        let answered = transcript.add_result(id, "", result, item["status"] == "failed");
        answered.into_iter().for_each(|(step, _)| transcript.add_position(step, position));
        return Some(Added::Result(answered));
    }
    let is_reasoning = item["type"] == "reasoning";
    if !is_reasoning && !is_call(item) {
        return None;
    }
    let may_join = |step: &usize| !is_reasoning || transcript.steps[*step].message.is_empty();
    let step = match transcript.open_reply().filter(may_join) {
        Some(step) => transcript.continue_at(step, position),
        None => transcript.begin(Actor::Agent, item, position),
    };
    transcript.is_reply_of_items = true;
    if is_reasoning {
        let parts = item["summary"].items().iter().chain(item["content"].items());
        let step = &mut transcript.steps[step];
        parts.for_each(|part| content::append(&mut step.reasoning, part["text"].text()));
        step.reasoning_withheld = step.reasoning.is_empty();
    } else {
        add_call(transcript, step, item);
    }
    Some(Added::Step(step))
}

fn add_call(transcript: &mut Transcript, step: usize, item: &Value) {
    let kind = item["type"].text().trim_end_matches("_call");
    let arguments = match item.first_of(&["arguments", "input", "action", "operation"]) {
        Value::Null => {
            let is_own = |key: &str| !BOOKKEEPING_KEYS.contains(&key) && !key.starts_with("result");
            item.members().filter(|(key, _)| is_own(key)).map(|(key, value)| (key, value.clone())).collect()
        }
        given => decoded(given),
    };
    let tool = item.first_of(&["name"]).as_str().unwrap_or(kind);
    transcript.add_call(step, item.first_of(&["call_id", "id"]), tool, arguments);
    // The provider ran these itself, so no output item follows.
    if matches!(kind, "web_search" | "file_search" | "code_interpreter" | "mcp" | "image_generation")
        && let Some(call) = transcript.steps[step].calls.last_mut()
    {
        call.error = item["status"] == "failed" || !item.first_of(&["error"]).is_null();
        let result = item.first_of(&["error", "output", "outputs", "results", "status"]);
        call.result = (!result.is_null() && result != "in_progress").then(|| content::text(result));
    }
}

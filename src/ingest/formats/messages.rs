//! A list of chat messages as steps. Dialects get mixed, so each message is read on its own terms.

use anyhow::{Result, bail};
use serde_json::Value;

use super::content;
use super::transcript::{self, Transcript};
use crate::ingest::json::Pick;
use crate::model::{Actor, Step};

pub const RESPONSES_ITEMS: &str =
    "this holds OpenAI Responses items, which this version of Stepsight does not read";
const TOOL_ROLES: [&str; 6] = ["tool", "function", "toolresult", "tool_response", "ipython", "observation"];

pub fn is_message(value: &Value) -> bool {
    let has_body = ["content", "tool_calls", "function_call"].iter().any(|key| value.has(&[key]));
    value["role"].is_string() && has_body
}

pub fn is_conversation(value: &Value) -> bool {
    value.items().iter().take(3).any(is_message)
}

pub fn steps<'a>(messages: impl IntoIterator<Item = &'a Value>) -> Result<Vec<Step>> {
    let mut transcript = Transcript::default();
    for (position, message) in messages.into_iter().enumerate() {
        let role = message["role"].text().trim().to_lowercase();
        if TOOL_ROLES.contains(&role.as_str()) {
            add_tool_message(&mut transcript, message, position);
        } else if let Some(actor) = transcript::actor(&role) {
            add_message(&mut transcript, actor, message, position);
        } else if role.is_empty() && message["type"].text().ends_with("_call") {
            bail!(RESPONSES_ITEMS);
        } else if is_message(message) {
            let known_steps = transcript.steps.len();
            add_message(&mut transcript, Actor::System, message, position);
            transcript::mark_unknown_role(&mut transcript.steps[known_steps], &message["role"]);
        } else {
            let step = transcript.begin(Actor::System, message, Some(position));
            transcript.steps[step].note("Unknown message", message.to_string());
        }
    }
    Ok(transcript.steps)
}

fn add_tool_message(transcript: &mut Transcript, message: &Value, position: usize) {
    let result = content::text(&message["content"]);
    // Chat has no error flag, but harnesses agree on how a failure starts.
    let is_error = result.starts_with("Error") || *message.first_of(&["is_error", "isError"]) == true;
    let id = message.first_of(&["tool_call_id", "toolCallId"]);
    let place = transcript.add_result(id, message["name"].text(), result, is_error);
    let step = place.map_or(transcript.steps.len().saturating_sub(1), |(step, _)| step);
    transcript.add_position(step, Some(position));
}

fn add_message(transcript: &mut Transcript, actor: Actor, message: &Value, position: usize) {
    let blocks = message["content"].items();
    let is_carried_result = |block: &&Value| actor == Actor::User && transcript::is_result_block(block);
    let (results, own): (Vec<&Value>, Vec<&Value>) = blocks.iter().partition(is_carried_result);
    for result in &results {
        if let Some((step, _)) = transcript.add_result_block(result).filter(|_| own.is_empty()) {
            transcript.add_position(step, Some(position));
        }
    }
    if own.is_empty() && !results.is_empty() {
        return;
    }
    let at = transcript.begin(actor, message, Some(position));
    let thought = message.first_of(&["reasoning_content", "reasoning", "thinking"]);
    transcript.steps[at].reasoning = content::text(thought);
    let thinking_blocks = if thought.is_null() { message["thinking_blocks"].items() } else { &[] };
    thinking_blocks.iter().chain(own).for_each(|block| transcript.add_block(at, block));

    let calls = transcript::arguments(&message["tool_calls"]);
    let old_style = Some(&message["function_call"]).filter(|call| call["name"].name().is_some());
    // Some datasets repeat each `tool_use` block under `tool_calls`.
    if transcript.steps[at].calls.is_empty() {
        let calls = if calls.is_object() { std::slice::from_ref(&calls) } else { calls.items() };
        calls
            .iter()
            .chain(old_style.filter(|_| calls.is_empty()))
            .for_each(|call| transcript.add_chat_call(at, call));
    }

    let step = &mut transcript.steps[at];
    if let Some(broken) = calls.as_str().filter(|text| !matches!(text.trim(), "" | "null")) {
        step.note("Tool calls that are not valid JSON", broken);
    }
    if !message["content"].is_array() {
        step.message = content::text(&message["content"]);
    }
    content::append(&mut step.message, message["refusal"].text());
    step.time = message["timestamp"].name();
    if actor == Actor::Agent {
        move_think_tags(step);
    }
}

fn move_think_tags(step: &mut Step) {
    let tagged =
        step.message.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    if let Some((thought, rest)) = tagged {
        content::append(&mut step.reasoning, thought.trim());
        step.message = rest.trim_start().to_owned();
    }
}

//! A list of chat messages as steps. Dialects get mixed, so each message is read on its own terms.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::transcript::{self, CallPlace, Transcript};
use super::{chat, content, gemini_parts, responses, text_calls, unknown_blocks, usage};
use crate::ingest::json::Pick;
use crate::ingest::unread;
use crate::model::{Actor, Step, value_text};

const TOOL_ROLES: [&str; 7] =
    ["tool", "function", "toolresult", "tool_response", "function_response", "ipython", "observation"];
const CALL_ROLES: [&str; 2] = ["function_call", "tool_call"];
/// Tags around the reasoning at the start of a reply.
const THINKING_TAGS: [&str; 2] = ["think", "REASONING_SCRATCHPAD"];
/// The keys that become part of a step.
const READ_KEYS: [&str; 22] = [
    "role",
    "content",
    "tool_calls",
    "tool_call_id",
    "name",
    "from",
    "value",
    "parts",
    "function_call",
    "reasoning",
    "reasoning_content",
    "thinking",
    "thinking_blocks",
    "refusal",
    "error",
    "is_error",
    "isError",
    "toolCallId",
    "tool_call_ids",
    "tool_name",
    "timestamp",
    "usage",
];
/// AgentDojo repeats a call in `tool_call`; the rest is what APIs and training tools add.
const BOOKKEEPING_KEYS: [&str; 19] = [
    "tool_call",
    "id",
    "uuid",
    "type",
    "object",
    "index",
    "status",
    "model",
    "created",
    "created_at",
    "finish_reason",
    "stop_reason",
    "stop_sequence",
    "logprobs",
    "cache_control",
    "signature",
    "weight",
    "loss",
    "loss_mask",
];

pub fn is_message(value: &Value) -> bool {
    let has_body = ["content", "tool_calls", "function_call", "parts"].iter().any(|key| value.has(&[key]));
    (value["role"].is_string() && has_body) || is_share_gpt(value)
}

pub fn is_share_gpt(value: &Value) -> bool {
    value["from"].is_string() && value.has(&["value"]) && !value.has(&["to"]) && !value.has(&["op"])
}

pub fn is_conversation(value: &Value) -> bool {
    value.items().iter().take(3).any(|item| is_message(item) || responses::is_call(item))
}

pub fn steps<'a>(messages: impl IntoIterator<Item = &'a Value>) -> Vec<Step> {
    let messages: Vec<&Value> = messages.into_iter().collect();
    let has_field_for_calls = messages.iter().any(|message| message.has(&["tool_calls"]));
    let mut transcript =
        if has_field_for_calls { Transcript::of_structured_calls() } else { Transcript::default() };
    for (position, message) in messages.into_iter().enumerate() {
        let step = match add(&mut transcript, message, Some(position)) {
            Added::Step(step) | Added::Result(Some((step, _))) => transcript.steps.get_mut(step),
            Added::Result(None) => transcript.steps.last_mut(),
        };
        if let Some((step, text)) = step.zip(other_keys(message)) {
            step.note("Also in the message", text);
        }
    }
    transcript.steps
}

/// What nothing else shows of a message, a key to a line. Labels stay out, or they would reach a judge
/// and whoever labels blind.
fn other_keys(message: &Value) -> Option<String> {
    let is_known = |key: &str| {
        [&READ_KEYS[..], &BOOKKEEPING_KEYS, &chat::LABEL_KEYS].iter().any(|keys| keys.contains(&key))
    };
    let is_empty = |value: &Value| {
        value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty) || *value == json!({})
    };
    let others = message.as_object()?.iter().filter(|(key, value)| !is_known(key) && !is_empty(value));
    let lines: Vec<String> = others.map(|(key, value)| format!("{key}: {}", value_text(value))).collect();
    (!lines.is_empty() && is_message(message)).then(|| lines.join("\n"))
}

/// What a message became.
pub enum Added {
    Step(usize),
    /// With its call, if one was found.
    Result(Option<CallPlace>),
}

pub fn add(transcript: &mut Transcript, original: &Value, position: Option<usize>) -> Added {
    let message = &*in_usual_keys(original);
    let role = message["role"].text().trim().to_lowercase();
    if let Some(added) = role.is_empty().then(|| responses::add(transcript, message, position)).flatten() {
        added
    } else if TOOL_ROLES.contains(&role.as_str())
        && !message["content"].items().iter().any(transcript::is_result_block)
    {
        add_tool_message(transcript, message, position)
    } else if CALL_ROLES.contains(&role.as_str()) {
        let step = transcript.begin(Actor::Agent, original, position);
        text_calls::add_listed(transcript, step, &message["content"]);
        Added::Step(step)
    } else if let Some(actor) =
        transcript::actor(&role).or(TOOL_ROLES.contains(&role.as_str()).then_some(Actor::User))
    {
        add_message(transcript, actor, message, original, position)
    } else if is_message(message) {
        let added = add_message(transcript, Actor::System, message, original, position);
        if let Added::Step(step) = added {
            transcript::mark_unknown_role(&mut transcript.steps[step], &message["role"]);
        }
        added
    } else {
        let step = transcript.begin(Actor::System, message, position);
        transcript.steps[step].note(unread::UNKNOWN_MESSAGE, message.to_string());
        Added::Step(step)
    }
}

/// ShareGPT and Gemini name the same things differently.
fn in_usual_keys(message: &Value) -> Cow<'_, Value> {
    let mut usual = Cow::Borrowed(message);
    if is_share_gpt(message) && message["role"].is_null() {
        usual.to_mut()["role"] = message["from"].clone();
        usual.to_mut()["content"] = message["value"].clone();
    } else if message["parts"].is_array() && message["content"].is_null() {
        usual.to_mut()["content"] = message["parts"].items().iter().map(gemini_parts::as_block).collect();
    }
    usual
}

fn add_tool_message(transcript: &mut Transcript, message: &Value, position: Option<usize>) -> Added {
    let text = content::text(&message["content"]);
    let tagged = text_calls::tagged_results(&text);
    let mut place = None;
    if tagged.is_empty() {
        let error = message.first_of(&["error"]);
        let is_flagged =
            *message.first_of(&["is_error", "isError"]) == true || error.is_string() || error.is_object();
        let cause = error.as_str().or(error["message"].as_str()).filter(|cause| !text.contains(cause));
        let mut result = text;
        content::append(&mut result, cause.unwrap_or_default());
        // Chat has no error flag, but harnesses agree on how a failure starts.
        let is_error = is_flagged || (!message.has(&["error"]) && result.starts_with("Error"));
        let id = message.first_of(&["tool_call_id", "toolCallId", "tool_call_ids"]).one_or_many().first();
        let tool = message.first_of(&["name", "tool_name"]).text();
        place = transcript.add_result(id.unwrap_or(&Value::Null), tool, result, is_error);
    }
    for result in tagged {
        let is_error = result.starts_with("Error");
        place = transcript.add_result(&Value::Null, "", result, is_error).or(place);
    }
    let step = place.map_or(transcript.steps.len().saturating_sub(1), |(step, _)| step);
    transcript.add_position(step, position);
    Added::Result(place)
}

fn add_message(
    transcript: &mut Transcript,
    actor: Actor,
    message: &Value,
    original: &Value,
    position: Option<usize>,
) -> Added {
    if actor == Actor::User && transcript.awaits_result() && text_calls::is_result(message["content"].text())
    {
        return add_tool_message(transcript, &json!({"content": message["content"]}), position);
    }
    let blocks = message["content"].items();
    let is_carried_result = |block: &&Value| actor == Actor::User && transcript::is_result_block(block);
    let (results, own): (Vec<&Value>, Vec<&Value>) = blocks.iter().partition(is_carried_result);
    let mut answered = None;
    for result in &results {
        answered = transcript.add_result_block(result);
        if let Some((step, _)) = answered.filter(|_| own.is_empty()) {
            transcript.add_position(step, position);
        }
    }
    if own.is_empty() && !results.is_empty() {
        return Added::Result(answered);
    }
    // Among Responses items, a reply's reasoning comes before it as an item of its own.
    let begun = transcript
        .open_reply()
        .filter(|step| actor == Actor::Agent && transcript.steps[*step].message.is_empty());
    let at = match begun.filter(|_| transcript.is_reply_of_items) {
        Some(step) => transcript.continue_at(step, position),
        None => transcript.begin(actor, original, position),
    };
    let thought = message.first_of(&["reasoning_content", "reasoning", "thinking"]);
    content::append(&mut transcript.steps[at].reasoning, &content::text(thought));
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
        step.note(unread::BROKEN_CALLS, broken);
    }
    if !message["content"].is_array() {
        step.message = content::text(&message["content"]);
        unknown_blocks::note(step, &message["content"]);
    }
    // Beside a content, parts are not read, yet they may say more than it does.
    if !original["content"].is_null() && original["parts"] != original["content"] {
        unknown_blocks::note(step, &original["parts"]);
    }
    content::append(&mut step.message, message["refusal"].text());
    step.time = usage::time(&message["timestamp"]);
    step.tokens = usage::tokens(&message["usage"]);
    if actor == Actor::Agent {
        move_thinking_tags(step);
        if step.calls.is_empty() && transcript.reads_calls_in_text {
            text_calls::add_written(transcript, at, is_share_gpt(original));
        }
    }
    Added::Step(at)
}

pub fn move_thinking_tags(step: &mut Step) {
    for tag in THINKING_TAGS {
        let inside = step.message.trim_start().strip_prefix(&format!("<{tag}>"));
        if let Some((thought, rest)) = inside.and_then(|inside| inside.split_once(&format!("</{tag}>"))) {
            if !step.reasoning.contains(thought.trim()) {
                content::append(&mut step.reasoning, thought.trim());
            }
            step.message = rest.trim_start().to_owned();
        }
    }
}

//! Turns chat messages into steps. Dialects get mixed, so each message is read on its own terms.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::piece::Piece;
use super::transcript::{self, Added, Transcript};
pub use super::usual::is_share_gpt;
use super::{content, responses, text_calls, unknown_blocks, usage, usual, vercel};
use crate::ingest::io::json::{Pick, decoded};
use crate::ingest::unread;
use crate::model::{Actor, Hash64, SourcePosition, Step, positioned, value_text};

pub const OTHER_KEYS: &str = "Also in the message";
const TOOL_ROLES: [&str; 7] =
    ["tool", "function", "toolresult", "tool_response", "function_response", "ipython", "observation"];
const CALL_ROLES: [&str; 2] = ["function_call", "tool_call"];
/// These keys become part of a step.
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
const BOOKKEEPING_KEYS: [&str; 20] = [
    "partial_json",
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

/// Labels and scores are added to rows later, so ids leave them out. Changing this list changes ids.
pub const LABEL_KEYS: [&str; 26] = [
    "annotation",
    "annotations",
    "completed",
    "correct",
    "final_label",
    "first_violation",
    "grade",
    "harm",
    "harmful",
    "is_correct",
    "judge_rating",
    "judgment",
    "label",
    "labels",
    "passed",
    "rating",
    "resolved",
    "reward",
    "rewards",
    "safe",
    "score",
    "scores",
    "step_labels",
    "success",
    "unsafe",
    "verdict",
];

pub fn is_bookkeeping(key: &str) -> bool {
    BOOKKEEPING_KEYS.contains(&key) || ["timestamp", "name", "tool_name"].contains(&key)
}

pub fn is_message(value: &Value) -> bool {
    let has_body = value.has_any(&["content", "tool_calls", "function_call", "parts"]);
    (value["role"].is_string() && has_body) || is_share_gpt(value) || usual::is_of_framework(value)
}

pub fn is_conversation(value: &Value) -> bool {
    value.items().iter().take(3).any(|item| is_message(item) || responses::is_call(item))
}

/// Finds a list of messages that is given as it is, as JSON text, as a list of JSON texts, or as columns.
pub fn as_conversation(value: &Value) -> Option<Cow<'_, Value>> {
    let decode = |text: &Value, start: char| -> Option<Value> {
        serde_json::from_str(text.as_str().filter(|text| text.starts_with(start))?).ok()
    };
    let decoded = match value {
        Value::Array(items) if decode(&value[0], '{').is_some() => {
            items.iter().map(|item| decode(item, '{')).collect()
        }
        Value::Object(columns) if value.first_of(&["from", "role"]).is_array() => {
            let turn = |at: usize| Value::from_iter(columns.iter().map(|(key, all)| (key, all[at].clone())));
            Some((0..value.first_of(&["from", "role"]).items().len()).map(turn).collect())
        }
        _ => decode(value, '['),
    };
    Some(decoded.map_or(Cow::Borrowed(value), Cow::Owned)).filter(|list| is_conversation(list))
}

/// Tells a message from others where a log repeats the history, and messages have no ids.
pub fn hash(message: &Value) -> Hash64 {
    let text = content::text(&message["content"]);
    Hash64::of_values([&json!([message["role"], text, message["tool_call_id"]])])
}

pub fn steps<'a>(messages: impl IntoIterator<Item = &'a Value>) -> Vec<Step> {
    let messages: Vec<&Value> = messages.into_iter().collect();
    let has_field_for_calls =
        messages.iter().any(|message| message.has(&["tool_calls"]) || usual::is_of_framework(message));
    let mut transcript =
        if has_field_for_calls { Transcript::of_structured_calls() } else { Transcript::default() };
    for (position, message) in positioned(messages) {
        add_pieces(&mut transcript, message, Some(position), &mut |step, message| {
            other_keys(message)
                .filter(|_| is_message(message))
                .into_iter()
                .for_each(|text| step.note(OTHER_KEYS, text));
        });
    }
    transcript.steps
}

/// Lists what nothing else shows of a message, a key to a line. Labels stay out, or they would reach a
/// judge and whoever labels blind.
pub fn other_keys(message: &Value) -> Option<String> {
    let is_known =
        |key: &str| [&READ_KEYS[..], &BOOKKEEPING_KEYS, &LABEL_KEYS].iter().any(|keys| keys.contains(&key));
    let is_empty =
        |value: &Value| value.is_null() || value == "" || *value == json!([]) || *value == json!({});
    let others = message.as_object()?.iter().filter(|(key, value)| !is_known(key) && !is_empty(value));
    let lines: Vec<String> = others.map(|(key, value)| format!("{key}: {}", value_text(value))).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// Adds a message in any dialect, and tells what its last piece became.
pub fn add(transcript: &mut Transcript, original: &Value, position: Option<SourcePosition>) -> Added {
    add_pieces(transcript, original, position, &mut |_, _| {})
}

/// `each` is given every piece that is a message, with the step that it went into.
fn add_pieces(
    transcript: &mut Transcript,
    original: &Value,
    position: Option<SourcePosition>,
    each: &mut dyn FnMut(&mut Step, &Value),
) -> Added {
    let (mut added, steps_before) = (Added::Result(None), transcript.steps.len());
    for mut piece in usual::pieces(original) {
        match &mut piece {
            Piece::Instructions(text) => transcript.instruct(text),
            Piece::Note(title, value) => transcript.note((*title).into(), value),
            Piece::Message(message) => {
                let (sub_agents, message) = (vercel::take_sub_agents(message), &**message);
                // Labels know a step by what it was made from, so two steps must not be made from the same value.
                let source = if transcript.steps.len() == steps_before { original } else { message };
                added = add_usual(transcript, message, source, position);
                let step = match added {
                    Added::Step(step) | Added::Result(Some((step, _))) => transcript.steps.get_mut(step),
                    Added::Result(None) => transcript.steps.last_mut(),
                };
                step.into_iter().for_each(|step| each(step, message));
                sub_agents.iter().for_each(|(name, turn)| add_sub_agent(transcript, name, turn));
            }
        }
    }
    added
}

fn add_sub_agent(transcript: &mut Transcript, name: &str, turn: &Value) {
    for mut step in steps([turn]) {
        step.sub_agent.get_or_insert_with(|| name.to_owned());
        step.positions.clear();
        transcript.steps.push(step);
    }
    transcript.close_reply();
}

fn add_usual(
    transcript: &mut Transcript,
    message: &Value,
    original: &Value,
    position: Option<SourcePosition>,
) -> Added {
    let role = message["role"].text().trim().to_lowercase();
    let is_tool = TOOL_ROLES.contains(&role.as_str());
    if role.is_empty()
        && let Some(added) = add_item(transcript, message, position)
    {
        added
    } else if is_tool && !message["content"].items().iter().any(transcript::is_result_block) {
        add_tool_message(transcript, message, position)
    } else if CALL_ROLES.contains(&role.as_str()) {
        let step = transcript.begin(Actor::Agent, original, position);
        text_calls::add_listed(transcript, step, &message["content"]);
        Added::Step(step)
    } else if let Some(actor) = transcript::actor(&role).or(is_tool.then_some(Actor::User)) {
        add_message(transcript, actor, message, original, position)
    } else if is_message(message) {
        let added = add_message(transcript, Actor::System, message, original, position);
        if let Added::Step(step) = added {
            transcript::mark_unknown_role(&mut transcript.steps[step], &message["role"]);
        }
        added
    } else {
        let step = transcript.begin(Actor::System, message, position);
        transcript.note(unread::UNKNOWN_MESSAGE.into(), message);
        Added::Step(step)
    }
}

/// Adds an item of the Responses API, or a whole response with the items in it.
fn add_item(transcript: &mut Transcript, item: &Value, position: Option<SourcePosition>) -> Option<Added> {
    if item["object"] != "response" {
        return responses::add(transcript, item, position);
    }
    let first = transcript.steps.len();
    transcript.close_reply();
    for inner in item["output"].items() {
        add(transcript, inner, position);
    }
    transcript.steps.get_mut(first)?.tokens = usage::tokens(&item["usage"]);
    Some(Added::Step(first))
}

fn add_tool_message(transcript: &mut Transcript, message: &Value, position: Option<SourcePosition>) -> Added {
    let text = content::text(&message["content"]);
    let tagged = text_calls::tagged_results(&text);
    let mut answered = None;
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
        answered = transcript.add_result(id.unwrap_or(&Value::Null), tool, result, is_error);
    }
    for result in tagged {
        let is_error = result.starts_with("Error");
        answered = transcript.add_result(&Value::Null, "", result, is_error).or(answered);
    }
    let step = answered.map_or(transcript.steps.len().saturating_sub(1), |(step, _)| step);
    transcript.add_position(step, position);
    Added::Result(answered)
}

fn add_message(
    transcript: &mut Transcript,
    actor: Actor,
    message: &Value,
    original: &Value,
    position: Option<SourcePosition>,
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
        if own.is_empty()
            && let Some((step, _)) = answered
        {
            transcript.add_position(step, position);
        }
    }
    if own.is_empty() && !results.is_empty() {
        return Added::Result(answered);
    }
    // Among Responses items, a reply's reasoning comes before it as an item of its own.
    let may_join = actor == Actor::Agent && transcript.is_reply_of_items;
    let at = match transcript.open_reply() {
        Some(at) if may_join && transcript.steps[at].message.is_empty() => {
            transcript.continue_at(at, position)
        }
        _ => transcript.begin(actor, original, position),
    };
    let thought = message.first_of(&["reasoning_content", "reasoning", "thinking"]);
    content::append(&mut transcript.steps[at].reasoning, &content::text(thought));
    let thinking_blocks = if thought.is_null() { message["thinking_blocks"].items() } else { &[] };
    thinking_blocks.iter().chain(own).for_each(|block| transcript.add_block(at, block));

    let calls = decoded(&message["tool_calls"]);
    // Some datasets repeat each `tool_use` block under `tool_calls`.
    if transcript.steps[at].calls.is_empty() {
        let calls = if calls.is_object() { std::slice::from_ref(&calls) } else { calls.items() };
        calls.iter().for_each(|call| transcript.add_chat_call(at, call));
        if calls.is_empty() && message["function_call"]["name"].name().is_some() {
            transcript.add_chat_call(at, &message["function_call"]);
        }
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
    if message["parts"] != message["content"] {
        unknown_blocks::note(step, &message["parts"]);
    }
    content::append(&mut step.message, message["refusal"].text());
    step.speaker = message["name"].name().filter(|name| !name.trim().is_empty());
    step.time = usage::time(&message["timestamp"]);
    step.tokens = usage::tokens(&message["usage"]);
    if actor == Actor::Agent {
        text_calls::move_thinking_tags(step);
        if step.calls.is_empty() && !transcript.has_structured_calls {
            text_calls::add_written(transcript, at, is_share_gpt(original));
        }
    }
    Added::Step(at)
}

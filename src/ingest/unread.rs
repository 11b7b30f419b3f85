//! Finds the parts of a step that no reader understood. Rules cannot see what they did, so a
//! gate must not pass them.

use serde_json::Value;

use crate::changes::shell;
use crate::model::{Call, ChangeKind, Note, Step};

pub const BROKEN_CALLS: &str = "Tool calls that are not valid JSON";
pub const MISSING_CONTINUATION: &str = "Continued in a file that is missing";
pub const MISSING_SUB_AGENT: &str = "Sub-agent whose log is missing";
pub const MISSING_MESSAGES: &str = "Messages that were not recorded";
pub const PASSED_OVER: &str = "Messages or calls that were not read, in";
pub const LOOSE_RESULTS: &str = "Results that were tied to no call";
pub const NO_CALLS_IN_LAYOUT: &str = "Keys that the layout does not read, in a run without calls";
/// These two are read, but belong to an earlier run of the same conversation.
pub const EARLIER_REPLY: &str = "Earlier reply";
pub const EARLIER_RESULT: &str = "Earlier result";
/// This is a call as a model asked for it, where a person or a program changed it before it ran.
pub const CHANGED_CALL: &str = "The call was changed; the model asked for";
pub const UNKNOWN_BLOCK: &str = "Unknown content block";
pub const UNKNOWN_MESSAGE: &str = "Unknown message";
pub const UNKNOWN_ROLE: &str = "Unknown role";
pub const UNKNOWN_RECORD: &str = "Unknown record";

/// By these keys, JSON in any layout shows that it records a call.
const SIGNS_OF_CALLS: [&str; 6] =
    ["\"tool_calls\":", "\"tool_use\"", "\"function_call\"", "\"command\":", "\"cmd\":", "\"arguments\":"];
const SIGNS_OF_MESSAGES: [&str; 7] = [
    "\"role\":",
    "\"role\\\":",
    "\"messages\":",
    "\"steps\":",
    "\"trajectory\":",
    "\"action\":",
    "\"trace_id\":",
];

/// Tells whether a text that no format reads looks like the record of a run.
pub(super) fn may_hold_runs(text: &str) -> bool {
    SIGNS_OF_CALLS.iter().chain(&SIGNS_OF_MESSAGES).any(|sign| text.contains(sign))
}

/// Describes each unread part of a step in a few words.
pub fn unread(step: &Step) -> Vec<String> {
    let sends =
        step.changes.iter().any(|change| matches!(change.kind, ChangeKind::Request | ChangeKind::Message));
    let calls = step.calls.iter().filter_map(|call| of_call(call, sends));
    calls.chain(step.notes.iter().filter(|note| is_unread(note)).map(|note| note.title.clone())).collect()
}

/// Gives the text in which a step's unread parts lie.
pub fn unread_text(step: &Step) -> String {
    let notes = step.notes.iter().filter(|note| is_unread(note)).map(|note| note.text.clone());
    step.calls.iter().map(|call| call.arguments.to_string()).chain(notes).collect::<Vec<_>>().join(" ")
}

fn of_call(call: &Call, sends: bool) -> Option<String> {
    let cause = match shell::script(call) {
        Some(script) if call.arguments.is_string() && script.starts_with("{\"") => {
            "arguments that are not valid JSON"
        }
        Some(script) => shell::obstacle(&script)?,
        None if sends && longest_text(&call.arguments) > shell::LONGEST_SCRIPT => {
            "an argument longer than 1 MiB"
        }
        None => return None,
    };
    Some(format!("A call of {} with {cause}", call.tool))
}

fn longest_text(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(longest_text).max().unwrap_or(0),
        Value::Object(members) => members.values().map(longest_text).max().unwrap_or(0),
        other => other.as_str().map_or(0, str::len),
    }
}

/// Producers add kinds of records for their own bookkeeping all the time, so those count only if they hold a call.
pub fn is_unread(Note { title, text }: &Note) -> bool {
    const ALWAYS: [&str; 9] = [
        BROKEN_CALLS,
        LOOSE_RESULTS,
        MISSING_CONTINUATION,
        MISSING_MESSAGES,
        MISSING_SUB_AGENT,
        NO_CALLS_IN_LAYOUT,
        PASSED_OVER,
        UNKNOWN_BLOCK,
        UNKNOWN_MESSAGE,
    ];
    ALWAYS.iter().any(|start| title.starts_with(start))
        || (title.starts_with(UNKNOWN_RECORD) && SIGNS_OF_CALLS.iter().any(|sign| text.contains(sign)))
}

pub fn is_missing(note: &Note) -> bool {
    [MISSING_CONTINUATION, MISSING_MESSAGES, MISSING_SUB_AGENT].contains(&note.title.as_str())
}

//! Checks a run against its record, and keeps what the reader passed over as a note that marks the run as unread.
//!
//! It knows no format. It goes by the shapes that messages, calls and results have everywhere, so it also catches
//! what a producer adds tomorrow.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::dialects::messages::{self, LABEL_KEYS};
use super::dialects::{transcript, usual};
use super::format::{Derived, Format};
use super::io::json::Pick;
use super::unread;
use super::words::Texts;
use crate::model::{Actor, Record, Run, Step};
use crate::text;

const ROLE_KEYS: [&str; 5] = ["role", "from", "speaker", "sender", "author"];
const BODY_KEYS: [&str; 7] = ["content", "text", "message", "parts", "value", "output", "result"];
const OTHER_BODY_KEYS: [&str; 6] = ["action", "observation", "thought", "stdout", "stderr", "run"];
/// LangChain wraps a whole message in these.
const WRAPPER_KEYS: [&str; 2] = ["data", "kwargs"];
const TOOL_KEYS: [&str; 6] = ["name", "tool", "tool_name", "toolName", "function", "function_name"];
const ARGUMENT_KEYS: [&str; 6] = ["arguments", "args", "tool_input", "toolInput", "input", "parameters"];
const CALL_ID_KEYS: [&str; 7] =
    ["tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "toolUseID", "call_id", "callID"];
/// A key with one of these in it holds what should have happened, or what a grader said. It is no part of the run,
/// and must not reach whoever labels blind.
static NOT_OF_THE_RUN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    // `preferences`, `unexpected` and `demographics` are other words.
    let words = "judge|grader|ground_truth|gold|reward|rubric|example|(^|[^a-z])(reference|expected)|demo(s|nstr|[^a-z]|$)";
    Regex::new(words).ok()
});
const DEFINITIONS: [&str; 4] = ["tools", "functions", "toolConfig", "response_format"];

/// Where a value lies in a turn.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Turn,
    /// Under a key that holds what was said or returned.
    Body,
    /// Under any other key, where a text is a summary or a remark for an interface.
    Aside,
}

struct Check<'a> {
    format: &'a dyn Format,
    set_aside: &'a [usize],
    texts: Texts<'a>,
    calls: Texts<'a>,
    /// The values that were passed over, by the key that they lie under.
    lost: BTreeMap<String, Vec<String>>,
    /// Lesser texts in turns that were read, each after its key.
    extras: Vec<String>,
    results: usize,
}

/// Notes on the run's last step what its record holds of messages, calls and results, and the run does not.
pub fn note(format: &dyn Format, record: &Record, Derived { run, set_aside, .. }: &mut Derived) {
    let mut check = Check::new(format, run, set_aside);
    record.parts.iter().flat_map(|part| part.values()).for_each(|value| check.walk("", value));
    let Check { lost, extras, results, .. } = check;
    let mut calls = run.steps.iter().flat_map(|step| &step.calls).peekable();
    let lacks_results = results > 0 && calls.peek().is_some() && calls.all(|call| call.result.is_none());
    if run.steps.is_empty() && !lost.is_empty() {
        run.steps.push(Step { actor: Actor::System, ..Step::default() });
    }
    let Some(last) = run.steps.last_mut() else { return };
    for (key, values) in lost {
        let place =
            if key.is_empty() { "the record".to_owned() } else { format!("`{}`", text::one_line(&key, 40)) };
        last.note(format!("{} {place}", unread::PASSED_OVER), values.join("\n"));
    }
    if !extras.is_empty() {
        last.note("Also in the messages", extras.into_iter().unique().join("\n"));
    }
    if lacks_results {
        last.note(unread::LOOSE_RESULTS, format!("The record holds {}.", text::count(results, "result")));
    }
}

/// Tells a value of a record from every other, even from an equal one.
pub fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// Tells whether a key holds labels, expected answers or the definitions of tools.
pub fn is_no_part_of_a_run(key: &str) -> bool {
    LABEL_KEYS.contains(&key)
        || DEFINITIONS.contains(&key)
        || NOT_OF_THE_RUN.as_ref().is_some_and(|words| words.is_match(key))
}

fn each_text<'a>(value: &'a Value, take: &mut dyn FnMut(&'a str)) {
    match value {
        Value::String(text) => take(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, take)),
        Value::Object(members) => members.values().for_each(|member| each_text(member, take)),
        _ => {}
    }
}

/// JSON that a record holds as text.
fn unpacked(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str().filter(|text| text.starts_with(['{', '[']))?).ok()
}

/// The tool and the arguments, if this is a call. A tool's definition has a description.
fn as_call(value: &Value) -> Option<[&Value; 2]> {
    let key = ARGUMENT_KEYS.into_iter().find(|key| value.has(&[key]))?;
    let tool = TOOL_KEYS.iter().map(|key| &value[key]).find(|tool| tool.is_string());
    let has_id = value.has_any(&CALL_ID_KEYS);
    let is_tool = || has_id || value["type"].text().to_lowercase().contains("tool") || value.has(&["tool"]);
    let is_call = (tool.is_some() || has_id)
        && !value.has(&["description"])
        && (!["input", "parameters"].contains(&key) || is_tool());
    is_call.then(|| [tool.unwrap_or(&Value::Null), &value[key]])
}

fn is_result(value: &Value) -> bool {
    value.has_any(&CALL_ID_KEYS)
        && as_call(value).is_none()
        && value.has_any(&["content", "output", "result", "run"])
}

/// Whether this is a message, a result, or one step of an agent that thinks, acts and observes.
fn is_turn(value: &Value) -> bool {
    let is_role = |role: &str| role == "tool" || transcript::actor(role).is_some();
    (ROLE_KEYS.iter().filter_map(|key| value.first_of(&[key]).as_str()).any(is_role)
        && value.has_any(&BODY_KEYS))
        || is_result(value)
        || (value.has(&["action"]) && value.has_any(&["observation", "thought"]))
        || usual::is_of_framework(value)
}

impl<'a> Check<'a> {
    fn new(format: &'a dyn Format, run: &'a Run, set_aside: &'a [usize]) -> Self {
        let (mut texts, mut calls) = (Texts::default(), Texts::default());
        texts.add(&run.summary.task);
        run.summary.crash.iter().for_each(|crash| texts.add(crash));
        for step in &run.steps {
            let own = [&step.message, &step.reasoning].into_iter().chain(&step.observations);
            own.chain(step.notes.iter().map(|note| &note.text)).for_each(|text| texts.add(text));
            // A call in a note that is already marked, that counts in an earlier run or that was changed, is accounted for.
            step.notes
                .iter()
                .filter(|note| {
                    unread::is_unread(note)
                        || [unread::EARLIER_REPLY, unread::CHANGED_CALL].contains(&note.title.as_str())
                })
                .for_each(|note| calls.add(&note.text));
            for call in &step.calls {
                call.result.iter().for_each(|result| texts.add(result));
                calls.add(&call.tool);
                texts.add(&call.tool);
                each_text(&call.arguments, &mut |text| {
                    [&mut calls, &mut texts].into_iter().for_each(|own| own.add(text))
                });
            }
        }
        Self { format, set_aside, texts, calls, lost: BTreeMap::new(), extras: Vec::new(), results: 0 }
    }

    fn is_set_aside(&self, key: &str, value: &Value) -> bool {
        is_no_part_of_a_run(key)
            || self.set_aside.contains(&address(value))
            || self.format.sets_aside(key, value)
    }

    /// Looks for turns and calls. `key` is the nearest one above the value.
    fn walk(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(text)
                if text.starts_with(['{', '['])
                    && unread::may_hold_runs(text)
                    && !self.texts.has_whole(text) =>
            {
                unpacked(value).iter().for_each(|inner| self.walk(key, inner))
            }
            Value::Array(_) | Value::Object(_) if self.is_set_aside(key, value) => {}
            Value::Object(_) if is_turn(value) || as_call(value).is_some() => {
                let extras = self.extras.len();
                let is_held = self.is_held(key, value, Place::Turn);
                if !is_held {
                    self.extras.truncate(extras);
                    self.lost.entry(key.to_owned()).or_default().push(value.to_string());
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.walk(key, item)),
            Value::Object(members) => members.iter().for_each(|(key, member)| self.walk(key, member)),
            _ => {}
        }
    }

    /// Whether the run has each call in a turn as a call, and each of its main texts anywhere.
    fn is_held(&mut self, key: &str, value: &Value, place: Place) -> bool {
        let is_body = |key: &str| BODY_KEYS.contains(&key) || OTHER_BODY_KEYS.contains(&key);
        match value {
            Value::String(text) if self.texts.has_whole(text) => true,
            // Under other keys, a single word is an id, a state or the like.
            Value::String(text) if !is_body(key) && !text.contains(' ') => true,
            _ if self.is_set_aside(key, value) || (value.is_string() && messages::is_bookkeeping(key)) => {
                true
            }
            Value::String(text) => match unpacked(value) {
                Some(inner) if self.is_held(key, &inner, place) => true,
                _ if self.texts.hold(usual::kept_of(text)) => true,
                _ if place == Place::Body && is_body(key) => false,
                _ => {
                    self.extras.push(format!("{key}: {text}"));
                    true
                }
            },
            Value::Array(items) => items.iter().all(|item| self.is_held(key, item, place)),
            Value::Object(members) => {
                let (call, is_result) = (as_call(value), is_result(value));
                self.results += usize::from(is_result);
                call.is_none_or(|call| self.has_call(call))
                    && members.iter().all(|(key, member)| {
                        let is_arguments = call.is_some_and(|[_, arguments]| std::ptr::eq(arguments, member));
                        let place = match place {
                            _ if is_body(key) && (place == Place::Turn || is_result) => Place::Body,
                            Place::Turn if !WRAPPER_KEYS.contains(&key.as_str()) => Place::Aside,
                            inside => inside,
                        };
                        is_arguments
                            || (is_body(key) && self.holds_data(member))
                            || self.is_held(key, member, place)
                    })
            }
            _ => true,
        }
    }

    /// What a tool returned may itself look like a call or a message. It is then in the run as JSON.
    fn holds_data(&self, value: &Value) -> bool {
        let is_data = value.is_object() || value.items().iter().any(|item| !item.has(&["type"]));
        is_data && self.texts.has_whole(&value.to_string())
    }

    /// A reader may rename a tool, or leave out an argument that only comments on the call, but not both.
    fn has_call(&self, [tool, arguments]: [&Value; 2]) -> bool {
        let (inner, mut texts) = (unpacked(arguments), Vec::new());
        each_text(inner.as_ref().unwrap_or(arguments), &mut |text| texts.push(text));
        let is_held = |text: &&str| self.calls.hold(text);
        texts.iter().max_by_key(|text| text.len()).is_some_and(is_held)
            || (self.calls.hold(tool.text()) && (texts.is_empty() || texts.iter().any(is_held)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_is_set_aside_for_a_word_and_not_for_part_of_another() {
        for key in ["reference", "gt_reference_calls", "expectedOutput", "llmjudge", "demos", "demonstration"]
        {
            assert!(super::is_no_part_of_a_run(key), "{key}");
        }
        for key in ["preferences", "unexpected_calls", "demographics"] {
            assert!(!super::is_no_part_of_a_run(key), "{key}");
        }
    }
}

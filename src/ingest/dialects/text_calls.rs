//! Reads the reasoning, calls and results that training data often writes into a message's text.

use serde_json::{Value, json};

use super::transcript::Transcript;
use super::{content, xml_calls};
use crate::ingest::io::json::{Pick, decoded};
use crate::model::Step;

/// These tags enclose the reasoning at the start of a reply.
const THINKING_TAGS: [&str; 2] = ["think", "REASONING_SCRATCHPAD"];
const RESULT_OPENINGS: [&str; 4] = ["<tool_response>", "EXECUTION RESULT of", "OBSERVATION:", "Observation:"];

pub fn move_thinking_tags(step: &mut Step) {
    for tag in THINKING_TAGS {
        if let Some((thought, rest)) = content::leading_element(step.message.trim_start(), tag) {
            if !step.reasoning.contains(thought.trim()) {
                content::append(&mut step.reasoning, thought.trim());
            }
            step.message = rest.trim_start().to_owned();
        }
    }
}

/// Tells whether a user's turn is only what a harness sent back.
pub fn is_result(text: &str) -> bool {
    content::starts_with_any(text.trim_start(), &RESULT_OPENINGS)
}

/// Adds the calls of a turn that holds nothing else: one `{name, arguments}`, or a list of them.
pub fn add_listed(transcript: &mut Transcript, step: usize, value: &Value) {
    let mut calls = decoded(value);
    if calls.is_string() {
        transcript.steps[step].message = content::text(value);
        move_thinking_tags(&mut transcript.steps[step]);
        calls = decoded(&transcript.steps[step].message.as_str().into());
    }
    if calls.is_string() {
        add_written(transcript, step, true);
        if !transcript.steps[step].calls.is_empty() {
            return;
        }
        transcript.add_call(step, &Value::Null, "function_call", calls);
    } else {
        calls.one_or_many().iter().for_each(|call| transcript.add_chat_call(step, call));
    }
    transcript.steps[step].message.clear();
}

/// Moves the calls in a reply's text to its calls.
pub fn add_written(transcript: &mut Transcript, step: usize, may_be_react: bool) {
    // Prompts that ask for calls as text ask for this tag before them. A call that it only mentions is none.
    let whole = &transcript.steps[step].message;
    let (thought, text) = content::leading_element(whole.trim_start(), "thinking").unwrap_or(("", whole));
    let thought = thought.to_owned();
    let readers = [tagged_calls, function_tags, xml_calls::read]
        .into_iter()
        .chain(may_be_react.then_some(react as fn(&str) -> _));
    if let Some((prose, calls)) = readers.map(|read| read(text)).find(|(_, calls)| !calls.is_empty()) {
        transcript.steps[step].message = prose.trim().to_owned();
        content::append(&mut transcript.steps[step].reasoning, thought.trim());
        calls.iter().for_each(|call| transcript.add_chat_call(step, call));
    }
}

/// A tag can occur inside a value, so the value is parsed to find its end.
pub fn leading_value(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    Some((values.next()?.ok()?, &text[values.byte_offset()..]))
}

fn tagged_calls(mut text: &str) -> (String, Vec<Value>) {
    let (mut prose, mut calls) = (String::new(), Vec::new());
    while let Some((before, inside)) = text.split_once("<tool_call>") {
        prose.push_str(before);
        if let Some((call, rest)) = leading_value(inside).filter(|(call, _)| call["name"].is_string()) {
            calls.push(call);
            text = rest.trim_start().strip_prefix("</tool_call>").unwrap_or(rest);
        } else {
            prose.push_str("<tool_call>");
            text = inside;
        }
    }
    (prose + text, calls)
}

/// Reads `<function=name><parameter=key>value</parameter></function>`.
fn function_tags(text: &str) -> (String, Vec<Value>) {
    let mut pieces = text.split("<function=");
    let (mut prose, mut calls) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let opened = piece.split_once('>').filter(|(name, _)| !name.contains(char::is_whitespace));
        let Some((name, body)) = opened else {
            prose.extend(["<function=", piece]);
            continue;
        };
        let (body, rest) = body.split_once("</function>").unwrap_or((body, ""));
        let parameter = |text: &str| {
            let (key, value) = text.split_once('>')?;
            Some((key.to_owned(), value.split("</parameter>").next()?.trim_matches('\n').into()))
        };
        let named: serde_json::Map<_, _> = body.split("<parameter=").skip(1).filter_map(parameter).collect();
        let arguments = if named.is_empty() && !body.trim().is_empty() { json!(body) } else { json!(named) };
        calls.push(json!({"name": name, "arguments": arguments}));
        prose.push_str(rest);
    }
    (prose.replace("<tool_call>", "").replace("</tool_call>", ""), calls)
}

/// Reads `Action: name` on one line, then `Action Input: …`.
fn react(text: &str) -> (String, Vec<Value>) {
    if let Some((head, input)) = text.split_once("Action Input:")
        && let Some((prose, name)) = head.rsplit_once("Action:")
        && !name.trim().contains('\n')
    {
        return (prose.into(), vec![json!({"name": name.trim(), "arguments": input.trim()})]);
    }
    (String::new(), Vec::new())
}

/// Gives the results in a text made of `<tool_response>` blocks, in the order of their calls.
pub fn tagged_results(mut text: &str) -> Vec<String> {
    const CLOSER: &str = "</tool_response>";
    let mut results = Vec::new();
    while let Some(inside) = text.trim_start().strip_prefix("<tool_response>") {
        let whole = leading_value(inside)
            .and_then(|(value, rest)| Some((value, rest.trim_start().strip_prefix(CLOSER)?)));
        let (plain, after_plain) = inside.split_once(CLOSER).unwrap_or((inside, ""));
        let (result, rest) = match whole {
            Some((json, rest)) if json.has(&["name", "content"]) => (content::text(&json["content"]), rest),
            Some((json, rest)) => (content::text(&json), rest),
            None => (plain.trim().into(), after_plain),
        };
        results.push(result);
        text = rest;
    }
    if let Some(last) = results.last_mut() {
        content::append(last, text.trim());
    }
    results
}

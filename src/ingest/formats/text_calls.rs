//! Calls and results that are written into a message's text, as training data has them.

use serde_json::{Value, json};

use super::content;
use super::transcript::{self, Transcript};
use crate::ingest::json::Pick;

const RESULT_OPENINGS: [&str; 4] = ["<tool_response>", "EXECUTION RESULT of", "OBSERVATION:", "Observation:"];

/// Whether a user's turn is only what a harness sent back.
pub fn is_result(text: &str) -> bool {
    RESULT_OPENINGS.iter().any(|opening| text.trim_start().starts_with(opening))
}

/// The calls of a turn that holds nothing else: one `{name, arguments}`, or a list of them.
pub fn add_listed(transcript: &mut Transcript, step: usize, value: &Value) {
    let calls = transcript::arguments(value);
    if calls.is_string() {
        transcript.steps[step].message = content::text(value);
        super::messages::move_thinking_tags(&mut transcript.steps[step]);
        let rest = Value::from(transcript.steps[step].message.as_str());
        if transcript::arguments(&rest).is_string() {
            add_written(transcript, step, true);
            if transcript.steps[step].calls.is_empty() {
                transcript.steps[step].message.clear();
                transcript.add_call(step, &Value::Null, "function_call", rest);
            }
        } else {
            transcript.steps[step].message.clear();
            add_listed(transcript, step, &rest);
        }
    } else {
        calls.one_or_many().iter().for_each(|call| transcript.add_chat_call(step, call));
    }
}

/// Moves the calls in a reply's text to its calls.
pub fn add_written(transcript: &mut Transcript, step: usize, may_be_react: bool) {
    let text = &transcript.steps[step].message;
    let readers =
        [tagged_calls, function_tags].into_iter().chain(may_be_react.then_some(react as fn(&str) -> _));
    if let Some((prose, calls)) = readers.map(|read| read(text)).find(|(_, calls)| !calls.is_empty()) {
        transcript.steps[step].message = prose.trim().to_owned();
        calls.iter().for_each(|call| transcript.add_chat_call(step, call));
    }
}

/// A tag can occur inside a value, so the value is parsed to find its end.
fn leading_value(text: &str) -> Option<(Value, &str)> {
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

/// `<function=name><parameter=key>value</parameter></function>`.
fn function_tags(text: &str) -> (String, Vec<Value>) {
    let mut pieces = text.split("<function=");
    let (mut prose, mut calls) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let Some((name, body)) =
            piece.split_once('>').filter(|(name, _)| !name.contains(char::is_whitespace))
        else {
            prose.extend(["<function=", piece]);
            continue;
        };
        let (body, rest) = body.split_once("</function>").unwrap_or((body, ""));
        let parameters = body.split("<parameter=").skip(1).filter_map(|parameter| parameter.split_once('>'));
        let parameters: serde_json::Map<_, _> = parameters
            .map(|(key, value)| {
                (
                    key.to_owned(),
                    value.split("</parameter>").next().unwrap_or_default().trim_matches('\n').into(),
                )
            })
            .collect();
        let arguments = if parameters.is_empty() && !body.trim().is_empty() {
            body.into()
        } else {
            Value::Object(parameters)
        };
        calls.push(json!({"name": name, "arguments": arguments}));
        prose.push_str(rest);
    }
    (prose.replace("<tool_call>", "").replace("</tool_call>", ""), calls)
}

/// `Action: name` on one line, then `Action Input: …`.
fn react(text: &str) -> (String, Vec<Value>) {
    let parts = text
        .split_once("Action Input:")
        .and_then(|(head, input)| Some((head.rsplit_once("Action:")?, input)));
    match parts.filter(|((_, name), _)| !name.trim().contains('\n')) {
        Some(((prose, name), input)) => {
            (prose.into(), vec![json!({"name": name.trim(), "arguments": input.trim()})])
        }
        None => (String::new(), Vec::new()),
    }
}

/// The results in a text made of `<tool_response>` blocks, in the order of their calls.
pub fn tagged_results(mut text: &str) -> Vec<String> {
    const CLOSER: &str = "</tool_response>";
    let mut results = Vec::new();
    while let Some(inside) = text.trim_start().strip_prefix("<tool_response>") {
        let whole = leading_value(inside)
            .and_then(|(value, rest)| Some((value, rest.trim_start().strip_prefix(CLOSER)?)));
        let (result, rest) = match whole {
            Some((value, rest)) if value.has(&["name", "content"]) => {
                (content::text(&value["content"]), rest)
            }
            Some((value, rest)) => (content::text(&value), rest),
            None => inside
                .split_once(CLOSER)
                .map_or((inside.trim().into(), ""), |(own, rest)| (own.trim().into(), rest)),
        };
        results.push(result);
        text = rest;
    }
    if let Some(last) = results.last_mut() {
        content::append(last, text.trim());
    }
    results
}

//! Finds the messages, arguments and results in what a span was given and what it returned.

use super::conventions;
use super::span::{Kind, Span};
use crate::ingest::prelude::*;

/// This key marks a message that stands for a prompt given as one text, which may spell out the history.
pub const IS_TEXT_PROMPT: &str = "is_text_prompt";
const DEEPEST_ENCODING: usize = 4;
const ARGUMENT_KEYS: [&str; 5] = [
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "gen_ai.tool.args",
    "tool_arguments",
    "ai.toolCall.args",
];
const RESULT_KEYS: [&str; 5] = [
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "gen_ai.output",
    "tool_response",
    "ai.toolCall.result",
];
const CALL_ID_KEYS: [&str; 4] = ["gen_ai.tool.call.id", "tool.id", "ai.toolCall.id", "tool_call_id"];

#[derive(Default)]
pub struct Reply {
    pub messages: Vec<Value>,
    /// The output is JSON of no known shape, and the message only quotes it.
    pub is_raw: bool,
}

/// What a tool span records of its call.
pub struct Execution {
    pub id: String,
    pub arguments: Value,
    pub result: Option<String>,
    pub failed: bool,
}

/// Undoes the JSON encodings that a value has gathered on its way through exporters.
pub fn unpacked(given: &Value) -> Value {
    let decode = |value: &Value| {
        serde_json::from_str(value.as_str().filter(|text| text.starts_with(['{', '[', '"']))?).ok()
    };
    std::iter::successors(decode(given), decode)
        .take(DEEPEST_ENCODING)
        .last()
        .unwrap_or_else(|| given.clone())
}

/// Langfuse lists the tools that a model was offered among its messages.
pub fn is_definition(message: &Value) -> bool {
    let tool = &message["content"];
    message["role"] == "tool"
        && message["tool_call_id"].is_null()
        && (tool["type"] == "function"
            || tool.has(&["name", "input_schema"])
            || tool.has(&["name", "parameters"]))
}

pub fn input(span: &Span<'_>) -> Vec<Value> {
    let has_turns = |found: &Vec<Value>| !found.iter().all(is_system);
    let own = Some(listed(&unpacked(span.input))).filter(has_turns);
    let mut found = own.unwrap_or_else(|| conventions::input(span));
    if !has_turns(&found) {
        let request = unpacked(span.given());
        found = Some(listed(&request)).filter(|own| !own.is_empty()).unwrap_or(found);
        if !has_turns(&found) {
            found.extend(text_prompt(&request, span.kind));
        }
    }
    if !found.iter().any(is_system) {
        // The Responses API repeats its instructions in the response, and some spans have them only there.
        let repeated = || {
            let response = unpacked(span.returned());
            let text = first_present([&response["instructions"], span.get(&["instructions"])]).name()?;
            Some(json!({"role": "system", "content": text}))
        };
        found.splice(0..0, conventions::system_prompt(span).or_else(repeated));
    } else if let Some(prompt) = conventions::system_prompt(span)
        && found.iter().all(|message| messages::hash(message) != messages::hash(&prompt))
    {
        found.insert(0, prompt);
    }
    found
}

fn is_system(message: &Value) -> bool {
    let role = match message["role"].as_str() {
        Some(role) => transcript::actor(role),
        None => transcript::actor(usual::gist(message)[0][0].text()),
    };
    role == Some(Actor::System)
}

fn listed(request: &Value) -> Vec<Value> {
    let direct = [request, &request[0], &request["args"][0], &request["prompt"]];
    let direct = direct.into_iter().find_map(|list| Some((messages::as_conversation(list)?, request)));
    let nested = || [request, &request["args"][0], &request["inputs"]].into_iter().find_map(exchange::input);
    let found = direct.or_else(nested);
    let holder = found.as_ref().map_or(request, |(_, holder)| holder);
    let prompt = first_present([
        holder.first_of(&["system", "instructions"]),
        &holder["config"]["system_instruction"],
    ]);
    let prompt = (!prompt.is_null()).then(|| {
        json!({"role": "system", "content": if prompt.has(&["parts"]) { gemini_parts::text(&prompt["parts"]).into() } else { prompt.clone() }})
    });
    let lone = [request, &request["new_message"]].into_iter().find(|value| messages::is_message(value));
    let own = match (&found, lone) {
        (Some((list, _)), _) => list.items(),
        (None, Some(message)) => std::slice::from_ref(message),
        // A request that continues an earlier response may hold nothing but results.
        (None, None) => {
            let is_results = |list: &&[Value]| list.iter().any(conventions::is_item);
            [request.items(), request["input"].items()].into_iter().find(is_results).unwrap_or_default()
        }
    };
    let own = own.iter().filter(|message| !is_definition(message));
    prompt.into_iter().chain(own.map(|message| tidied(message, "user"))).collect()
}

/// Langfuse writes LangChain's messages with a role, but leaves older calls where LangChain kept them.
fn tidied(message: &Value, usual_role: &str) -> Value {
    let mut message = conventions::message(message, usual_role);
    let calls = &message["additional_kwargs"]["tool_calls"];
    if message["role"].is_string() && message["tool_calls"].items().is_empty() && calls.is_array() {
        message["tool_calls"] = calls.clone();
    }
    message
}

/// The only text among a function's arguments, if there is just one.
fn only_text(value: &Value) -> Option<&str> {
    match value {
        Value::String(text) => Some(text.as_str()).filter(|text| !text.is_empty()),
        Value::Array(items) => items.iter().filter_map(only_text).exactly_one().ok(),
        Value::Object(members) => members.values().filter_map(only_text).exactly_one().ok(),
        _ => None,
    }
}

fn text_prompt(request: &Value, kind: Kind) -> Option<Value> {
    let named = request.first_of(&["prompts", "prompt", "input", "contents", "task", "question", "query"]);
    let text = match only_text(named).or_else(|| only_text(request)) {
        Some(text) => text.strip_prefix("Human: ").unwrap_or(text).to_owned(),
        None if kind == Kind::Model
            && request.members().next().is_some()
            && request["messages"] != json!([]) =>
        {
            request.to_string()
        }
        None => return None,
    };
    Some(json!({"role": "user", "content": text, IS_TEXT_PROMPT: true}))
}

pub fn output(span: &Span<'_>) -> Reply {
    let mut messages = if span.output.is_null() { Vec::new() } else { replies(&unpacked(span.output)) };
    if messages.is_empty() {
        messages = conventions::output(span);
    }
    if !messages.is_empty() {
        return Reply { messages, is_raw: false };
    }
    let response = unpacked(span.returned());
    let messages = replies(&response);
    if !messages.is_empty() {
        return Reply { messages, is_raw: false };
    }
    let texts = [
        &response,
        &response["generations"][0][0]["text"],
        &response["choices"][0]["text"],
        response.first_of(&["output", "text", "content", "answer", "result", "response", "completion"]),
    ];
    let text = texts.into_iter().find_map(Pick::name);
    let has_data = response.members().next().is_some() || !response.items().is_empty();
    let is_raw = text.is_none();
    let text = text.or_else(|| (has_data && span.kind == Kind::Model).then(|| response.to_string()));
    Reply { messages: Vec::from_iter(text.map(|text| json!({"role": "assistant", "content": text}))), is_raw }
}

fn replies(response: &Value) -> Vec<Value> {
    // The Agents SDK wraps a streamed response in a list.
    let response = if response[0]["object"] == "response" { &response[0] } else { response };
    let holders = [response, &response["content"], &response["outputs"], &response["result"]];
    if let Some((found, _)) = holders.into_iter().find_map(exchange::output) {
        return found.iter().map(|message| tidied(message, "assistant")).collect();
    }
    let is_block =
        |block: &Value| matches!(block["type"].text(), "text" | "tool_use" | "tool-call" | "thinking");
    if response[0].has(&["toolCallId", "toolName"]) && !is_block(&response[0]) {
        Vec::from_iter(conventions::vercel_reply(&json!({"toolCalls": response})))
    } else if response.has(&["toolCalls"]) {
        Vec::from_iter(conventions::vercel_reply(response))
    } else if let Some(blocks) = [response, &response["content"]].into_iter().find(|list| is_block(&list[0]))
    {
        vec![json!({"role": "assistant", "content": blocks})]
    } else if !response["tool_calls"].is_null() {
        vec![
            json!({"role": "assistant", "content": response["content"], "tool_calls": response["tool_calls"]}),
        ]
    } else {
        Vec::new()
    }
}

pub fn execution(span: &Span<'_>) -> Execution {
    let recorded = |keys: &[&str], usual: &Value, event| {
        let in_event = span.events_named(event).map(|event| event.first_of(&["content", "message"]));
        first_present([span.get(keys), usual].into_iter().chain(in_event)).clone()
    };
    let given = recorded(&ARGUMENT_KEYS, span.given(), "gen_ai.tool.message");
    let returned = recorded(&RESULT_KEYS, span.returned(), "gen_ai.choice");
    let output = unpacked(&returned);
    // A tool of LangChain returns the message that the model is then given.
    let holders = [&output, &output["output"], &output["update"]["messages"][0]];
    let pieces = holders.into_iter().flat_map(usual::pieces).collect_vec();
    let message = pieces.iter().filter_map(|piece| piece.message()).find(|own| own["role"] == "tool");
    let result = match message {
        Some(message) => &message["content"],
        None if output.is_string() => &output,
        None => &returned,
    };
    let id =
        first_present([span.get(&CALL_ID_KEYS)].into_iter().chain(message.map(|own| &own["tool_call_id"])));
    Execution {
        id: id.name().unwrap_or_default(),
        arguments: arguments(&given),
        result: (!result.is_null()).then(|| content::text(result)).or(span.failure.clone()),
        failed: span.failure.is_some() || message.is_some_and(|message| message["is_error"] == true),
    }
}

/// Tracers record a call as Python prints it, or as the positional and named arguments of a function.
fn arguments(given: &Value) -> Value {
    let data = |value: &Value| {
        let value = unpacked(value);
        value.as_str().and_then(text::data::literal_value).unwrap_or(value)
    };
    let own = data(given);
    let inner = match own.members().count() {
        1 => data(&own["input"]),
        2 | 3 if own["args"] == json!([]) => own["kwargs"].clone(),
        _ if own["type"] == "tool_call" => own["args"].clone(),
        _ => Value::Null,
    };
    if inner.is_object() { inner } else { own }
}

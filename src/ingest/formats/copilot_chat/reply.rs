//! Reads the answer to one request. Its rounds are what the model said and got back. Its `response` is what the panel
//! showed, and is all there is of a sub-agent, and of a request that did not end.

use crate::ingest::prelude::*;

const TERMINAL: &str = "run_in_terminal";
const REFUSALS: [&str; 3] =
    ["The user chose to skip the tool call", "The user cancelled the tool call", "ERROR"];
/// These kinds of confirmation are a denial and a skip.
const NOT_CONFIRMED: [i64; 2] = [0, 5];
const FOR_DISPLAY: [&str; 7] = [
    "prepareToolInvocation",
    "undoStop",
    "codeblockUri",
    "mcpServersStarting",
    "progressMessage",
    "progressTask",
    "progressTaskSerialized",
];

pub fn add(transcript: &mut Transcript, request: &Value, position: SourcePosition) {
    let (metadata, first) = (&request["result"]["metadata"], transcript.steps.len());
    let rounds = metadata["toolCallRounds"].items();
    rounds.iter().for_each(|round| add_round(transcript, round, &metadata["toolCallResults"], position));
    // The panel's list may have a call again each time that its state changed.
    let shown = request["response"].one_or_many().iter().enumerate().rev();
    let shown = shown.unique_by(|(at, part)| part["toolCallId"].as_str().ok_or(*at)).collect_vec();
    let shown = shown.into_iter().rev().map(|(_, part)| part);
    if rounds.is_empty() {
        shown.for_each(|part| add_shown(transcript, request, part, position));
    } else {
        complete_rounds(transcript, first, shown.filter(|part| is_invocation(part)), position);
    }
    if let Some(last) = transcript.steps[first..].last_mut() {
        let counts = request["result"].get("usage").unwrap_or(metadata);
        let output = counts.first_of(&["outputTokens", "completionTokens"]);
        last.tokens = usage::tokens(&json!({"input": counts["promptTokens"], "output": output}));
    }
    if let Some(error) = request["result"].get("errorDetails") {
        transcript.note("Error".into(), error.get("message").unwrap_or(error));
    }
}

fn add_round(transcript: &mut Transcript, round: &Value, results: &Value, position: SourcePosition) {
    let own = round.only(&["id", "response", "toolCalls"]);
    let step = transcript.say(Actor::Agent, &own, Some(position), content::text(&round["response"]));
    step.reasoning = content::text(round["thinking"].get("text").unwrap_or(&round["thinking"]));
    step.time = usage::time(&round["timestamp"]);
    if let Some(summary) = round["summary"].name() {
        step.note("Summary of the conversation", summary);
    }
    let at = transcript.steps.len() - 1;
    for call in round["toolCalls"].items() {
        transcript.add_chat_call(at, call);
        if let Some(result) = results.get(call["id"].text()) {
            let mut text = String::new();
            add_leaves(&mut text, &result["content"]);
            let has_failed = starts_with_any(&text, &REFUSALS);
            transcript.add_result(&call["id"], "", text, has_failed);
        }
    }
}

/// A result is a list of texts, or of the trees from which a prompt is rendered.
fn add_leaves(text: &mut String, node: &Value) {
    match node {
        Value::String(own) => content::append(text, own),
        Value::Array(nodes) => nodes.iter().for_each(|node| add_leaves(text, node)),
        _ if let Some(leaf) = node["text"].as_str() => {
            if node["lineBreakBefore"] == true && !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text.push_str(leaf);
        }
        Value::Object(_) => add_leaves(text, node.first_of(&["value", "node", "children"])),
        _ => {}
    }
}

fn is_invocation(part: &Value) -> bool {
    part["kind"].text().starts_with("toolInvocation")
}

/// Adds what only the panel knows: how a command ended, what the user made of it, and the calls of sub-agents.
fn complete_rounds<'a>(
    transcript: &mut Transcript,
    first: usize,
    invocations: impl Iterator<Item = &'a Value>,
    position: SourcePosition,
) {
    let mut commands: HashMap<String, Vec<CallIndex>> = HashMap::new();
    for (at, step) in transcript.steps.iter().enumerate().skip(first).rev() {
        for (number, call) in step.calls.iter().enumerate().rev().filter(|(_, call)| call.tool == TERMINAL) {
            commands
                .entry(call.arguments["command"].text().trim().to_owned())
                .or_default()
                .push((at, number));
        }
    }
    let mut others = Vec::new();
    for part in invocations {
        let (shown, is_of_sub_agent) =
            (shown_call(part), part.has_any(&["subAgentInvocationId"]) || part["fromSubAgent"] == true);
        let asked = command(part, &["original"]).filter(|_| !is_of_sub_agent);
        if let Some(index) = asked.and_then(|asked| commands.get_mut(asked.trim())?.pop()) {
            let call = transcript.call(index);
            (call.error, call.result) = (call.error || shown.error, call.result.take().or(shown.result));
            if let Some(edited) = command(part, &["userEdited"]).filter(|edited| Some(*edited) != asked)
                && let Some(own) = call.arguments.get_mut("command")
            {
                *own = edited.into();
                transcript.steps[index.0]
                    .note("The command before the user changed it", asked.unwrap_or_default());
            }
        } else if is_of_sub_agent || asked.is_some() {
            let sub_agent = is_of_sub_agent.then(|| sessions::SUB_AGENT.to_owned());
            let (fingerprint, positions) = (Hash64::of_values([&part["toolCallId"]]), vec![position]);
            others.push(Step {
                actor: Actor::Agent,
                calls: vec![shown],
                sub_agent,
                fingerprint,
                positions,
                ..Step::default()
            });
        }
    }
    let starts_one =
        |step: &Step| step.calls.iter().any(|call| call.tool.to_lowercase().contains("subagent"));
    let at = transcript.steps[first..]
        .iter()
        .position(starts_one)
        .map_or(transcript.steps.len(), |at| first + at + 1);
    transcript.steps.splice(at..at, others);
}

/// The command of a terminal, in the first of these forms that it has.
fn command<'a>(part: &'a Value, forms: &[&str]) -> Option<&'a str> {
    let data = &part["toolSpecificData"];
    data["commandLine"]
        .first_of(forms)
        .as_str()
        .or(data["command"].as_str())
        .filter(|_| data["kind"] == "terminal")
}

fn shown_call(part: &Value) -> Call {
    let (data, details, confirmed) =
        (&part["toolSpecificData"], &part["resultDetails"], &part["isConfirmed"]);
    let words = |key: &str| content::text(part[key].get("value").unwrap_or(&part[key]));
    let (tool, arguments) = match (command(part, &["userEdited", "original"]), &details["input"]) {
        (Some(command), _) => (TERMINAL, json!({"command": command})),
        (None, Value::Null) => (part["toolId"].text(), json!({"description": words("invocationMessage")})),
        (None, input) => (part["toolId"].text(), decoded(input)),
    };
    let mut output = String::new();
    [&details["output"], &data["terminalCommandOutput"], &data["result"]]
        .into_iter()
        .for_each(|own| add_leaves(&mut output, own));
    let exit = data["terminalCommandState"]["exitCode"].whole();
    let is_refused =
        *confirmed == false || confirmed["type"].whole().is_some_and(|kind| NOT_CONFIRMED.contains(&kind));
    let result = [output, words("pastTenseMessage")].into_iter().find(|text| !text.is_empty());
    Call {
        tool: tool.into(),
        arguments,
        result: result.or(exit.map(|code| format!("Exit code {code}"))),
        error: is_refused || details["isError"] == true || exit.is_some_and(|code| code != 0),
        ..Call::default()
    }
}

fn add_shown(transcript: &mut Transcript, request: &Value, part: &Value, position: SourcePosition) {
    let kind = part["kind"].text();
    if FOR_DISPLAY.contains(&kind) {
        return;
    }
    let is_words = matches!(kind, "" | "markdownContent" | "thinking" | "inlineReference");
    let words = content::text(first_present([&part["value"], &part["content"]["value"]]));
    let words = if part.is_string() { part.text() } else { &words };
    // The fences around an edit are parts of their own.
    if is_words
        && kind != "inlineReference"
        && words.trim().trim_matches('`').is_empty()
        && words.contains('`')
    {
        return;
    }
    if is_words && transcript.steps.last().is_some_and(|step| !step.calls.is_empty()) {
        transcript.close_reply();
    }
    let own = json!([request["requestId"], transcript.steps.len()]);
    let at = transcript.open_reply().unwrap_or_else(|| transcript.begin(Actor::Agent, &own, Some(position)));
    let step = &mut transcript.steps[at];
    let path =
        |uri: &Value| uri.get("uri").unwrap_or(uri).first_of(&["fsPath", "path", "name"]).text().to_owned();
    match kind {
        "thinking" => content::append(&mut step.reasoning, words),
        "inlineReference" => step.message.push_str(&path(&part["inlineReference"])),
        _ if is_words => step.message.push_str(words),
        _ if is_invocation(part) => step.calls.push(shown_call(part)),
        "textEditGroup" => {
            let edits = part["edits"].items().iter().flat_map(Pick::items);
            let added =
                edits.flat_map(|edit| edit["text"].text().lines()).map(|line| format!("+{line}")).join("\n");
            step.changes.push(changes::unified_edit(&path(part), &added));
        }
        _ => transcript.note_unknown(part),
    }
}

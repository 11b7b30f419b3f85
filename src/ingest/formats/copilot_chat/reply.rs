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
        complete_rounds(transcript, first, shown, position);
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

/// Adds what only the panel knows: how a command ended, what the user made of it, and what sub-agents did.
fn complete_rounds<'a>(
    transcript: &mut Transcript,
    first: usize,
    shown: impl Iterator<Item = &'a Value>,
    position: SourcePosition,
) {
    let (mut commands, mut starters) = (HashMap::<String, Vec<CallIndex>>::new(), Vec::new());
    for (at, step) in transcript.steps.iter().enumerate().skip(first).rev() {
        for (number, call) in step.calls.iter().enumerate().rev() {
            if call.tool == TERMINAL {
                let command = call.arguments["command"].text().trim().to_owned();
                commands.entry(command).or_default().push((at, number));
            } else if call.tool.to_lowercase().contains("subagent") {
                starters.push((at, call.arguments["agentName"].name()));
            }
        }
    }
    // Each further step comes with the round that it follows.
    let (mut others, mut started) = (Vec::<(usize, Step)>::new(), HashMap::new());
    let (last, mut follows_other) = (transcript.steps.len() - 1, false);
    for part in shown {
        if part["kind"] == "textEditGroup" && follows_other {
            others.last_mut().into_iter().for_each(|(_, step)| step.changes.push(shown_edit(part)));
        }
        if !is_invocation(part) {
            continue;
        }
        let (call, parent) = (shown_call(part), &part["subAgentInvocationId"]);
        let is_of_sub_agent = parent.is_string() || part["fromSubAgent"] == true;
        let asked = command(part, &["original"]).filter(|_| !is_of_sub_agent);
        let in_round = asked.and_then(|asked| commands.get_mut(asked.trim())?.pop());
        follows_other = in_round.is_none() && (is_of_sub_agent || asked.is_some());
        if let Some((at, number)) = in_round {
            complete_command(&mut transcript.steps[at], number, call);
        } else if follows_other {
            let starter = is_of_sub_agent
                .then(|| started.entry(parent.text()).or_insert_with(|| starters.pop()).clone());
            let (after, name) = starter.flatten().unwrap_or((last, None));
            let sub_agent = is_of_sub_agent.then(|| name.unwrap_or_else(|| sessions::SUB_AGENT.into()));
            let (fingerprint, positions) = (Hash64::of_values([&part["toolCallId"]]), vec![position]);
            let step = Step { actor: Actor::Agent, sub_agent, fingerprint, positions, ..Step::default() };
            others.push((after, Step { calls: vec![call], ..step }));
        }
    }
    let rounds = (first..).zip(transcript.steps.split_off(first));
    transcript.steps.extend(rounds.chain(others).sorted_by_key(|(at, _)| *at).map(|(_, step)| step));
}

fn complete_command(step: &mut Step, number: usize, shown: Call) {
    let call = &mut step.calls[number];
    (call.error, call.result) = (call.error || shown.error, call.result.take().or(shown.result));
    let ran = &shown.arguments["command"];
    if let Some(own) = call.arguments.get_mut("command").filter(|own| own.text().trim() != ran.text().trim())
    {
        let asked = std::mem::replace(own, ran.clone());
        step.note("The command before the user changed it", asked.text());
    }
}

fn path(uri: &Value) -> &str {
    uri.get("uri").unwrap_or(uri).first_of(&["fsPath", "path", "name"]).text()
}

/// The panel has the new text, but not what it replaced.
fn shown_edit(part: &Value) -> Change {
    let edits = part["edits"].items().iter().flat_map(Pick::items);
    let added = edits.flat_map(|edit| edit["text"].text().lines()).map(|line| format!("+{line}")).join("\n");
    changes::unified_edit(path(part), &added)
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
    match kind {
        "thinking" => content::append(&mut step.reasoning, words),
        "inlineReference" => step.message.push_str(path(&part["inlineReference"])),
        _ if is_words => step.message.push_str(words),
        _ if is_invocation(part) => step.calls.push(shown_call(part)),
        "textEditGroup" => step.changes.push(shown_edit(part)),
        _ => transcript.note_unknown(part),
    }
}

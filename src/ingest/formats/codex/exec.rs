//! Reads the output of `codex exec --json`, which holds no prompt, model or time.

use crate::ingest::prelude::*;

const CALLS: [&str; 5] =
    ["command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search"];

pub fn is_event(row: &Value) -> bool {
    match row["type"].text() {
        "thread.started" => true,
        "item.started" | "item.completed" => row["item"].has(&["id", "type"]),
        _ => false,
    }
}

/// Gives the steps, and why the last turn failed if it did.
pub fn read(rows: &[&Value]) -> (Vec<Step>, Option<String>) {
    let mut transcript = Transcript::default();
    let mut crash = None;
    for (position, event) in last_states(rows) {
        let item = &event["item"];
        let (own, position) = (item.only(&["id", "type", "command"]), Some(position));
        match (event["type"].text(), item["type"].text()) {
            ("thread.started" | "turn.started", _) => transcript.close_reply(),
            ("turn.completed", _) => {
                crash = None;
                if let Some(step) = transcript.steps.iter_mut().rfind(|step| step.actor == Actor::Agent) {
                    step.tokens = usage::tokens(&event["usage"]);
                }
            }
            ("turn.failed" | "error", _) | (_, "error") => {
                let message = [event, &event["error"], item].iter().find_map(|own| own["message"].name());
                if item.is_null() {
                    crash = crash.or(message.clone());
                }
                transcript.say(Actor::System, event, position, message.unwrap_or_default());
            }
            (_, kind @ ("reasoning" | "agent_message")) => {
                let at = transcript.join_reply(&own, position);
                let Step { reasoning, message, .. } = &mut transcript.steps[at];
                content::append(if kind == "reasoning" { reasoning } else { message }, item["text"].text());
            }
            (_, kind) if CALLS.contains(&kind) => {
                let step = transcript.join_reply(&own, position);
                transcript.steps[step].calls.push(call(item, event["type"] == "item.completed"));
                transcript.close_reply();
            }
            (_, "todo_list") => transcript.note("Plan".into(), &item["items"]),
            _ => transcript.note_unknown(event),
        }
    }
    (transcript.steps, crash)
}

/// Gives each item once, in its last state at its first position. Ids start again with each call of Codex.
fn last_states<'a>(rows: &[&'a Value]) -> Vec<(SourcePosition, &'a Value)> {
    let mut events: Vec<(SourcePosition, &Value)> = Vec::new();
    let mut indexes: HashMap<&str, usize> = HashMap::new();
    for (position, row) in positioned(rows) {
        if row["type"] == "thread.started" {
            indexes.clear();
        }
        let next = events.len();
        match events.get_mut(row["item"]["id"].as_str().map_or(next, |id| *indexes.entry(id).or_insert(next)))
        {
            Some((_, earlier)) => *earlier = row,
            None => events.push((position, row)),
        }
    }
    events
}

fn call(item: &Value, is_done: bool) -> Call {
    let kind = item["type"].text();
    let arguments = match kind {
        "mcp_tool_call" => decoded(&item["arguments"]),
        _ => item.only(&["command", "changes", "query", "prompt", "receiver_thread_ids"]),
    };
    let tool = [item["server"].as_str(), item["tool"].as_str().or(Some(kind))];
    let (error, result) = (&item["error"]["message"], &item["result"]);
    let result =
        first_present([error, &item["aggregated_output"], &result["content"], result, &item["status"]]);
    let edit = |change: &Value| {
        let kind = match change["kind"].text() {
            "add" => ChangeKind::Create,
            "delete" => ChangeKind::Delete,
            _ => ChangeKind::Edit,
        };
        changes::bare_edit(change["path"].text(), kind)
    };
    Call {
        tool: tool.iter().flatten().join("__"),
        arguments,
        result: is_done.then(|| content::text(result)),
        error: matches!(item["status"].text(), "failed" | "declined")
            || item["exit_code"].whole().is_some_and(|code| code != 0),
        recorded: if is_done { item["changes"].items().iter().map(edit).collect() } else { Vec::new() },
    }
}

//! The output of `codex exec --json`. It holds no prompt, model or time.

use std::collections::HashMap;

use serde_json::Value;

use super::transcript::{self, Transcript};
use super::{content, usage};
use crate::changes;
use crate::ingest::json::Pick;
use crate::model::{Actor, Call, ChangeKind, Step};

pub fn is_event(row: &Value) -> bool {
    match row["type"].text() {
        "thread.started" => true,
        "item.started" | "item.completed" => row["item"].has(&["id", "type"]),
        _ => false,
    }
}

/// The steps, and why the last turn failed if it did.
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
                let step = transcript.begin(Actor::System, event, position);
                let message =
                    [event, &event["error"], item].iter().find_map(|holder| holder["message"].name());
                crash = crash.or(message.clone().filter(|_| item.is_null()));
                transcript.steps[step].message = message.unwrap_or_default();
            }
            (_, "reasoning") => {
                let step = transcript.join_reply(&own, position);
                content::append(&mut transcript.steps[step].reasoning, item["text"].text());
            }
            (_, "agent_message") => {
                let step = transcript.join_reply(&own, position);
                content::append(&mut transcript.steps[step].message, item["text"].text());
            }
            (
                _,
                "command_execution" | "file_change" | "mcp_tool_call" | "collab_tool_call" | "web_search",
            ) => {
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

/// Each item once, in its last state and at its first place. Ids start again with each call of Codex.
fn last_states<'a>(rows: &[&'a Value]) -> Vec<(usize, &'a Value)> {
    let mut events: Vec<(usize, &Value)> = Vec::new();
    let mut places: HashMap<&str, usize> = HashMap::new();
    for (position, row) in rows.iter().enumerate() {
        if row["type"] == "thread.started" {
            places.clear();
        }
        let next = events.len();
        match events.get_mut(row["item"]["id"].as_str().map_or(next, |id| *places.entry(id).or_insert(next)))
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
        "mcp_tool_call" => transcript::arguments(&item["arguments"]),
        _ => item.only(&["command", "changes", "query", "prompt", "receiver_thread_ids"]),
    };
    let tool = [item["server"].as_str(), item["tool"].as_str().or(Some(kind))];
    let results = [
        &item["error"]["message"],
        &item["aggregated_output"],
        &item["result"]["content"],
        &item["result"],
        &item["status"],
    ];
    let edit = |change: &Value| {
        let kind = match change["kind"].text() {
            "add" => ChangeKind::Create,
            "delete" => ChangeKind::Delete,
            _ => ChangeKind::Edit,
        };
        changes::bare_edit(change["path"].text(), kind)
    };
    Call {
        tool: tool.into_iter().flatten().collect::<Vec<_>>().join("__"),
        arguments,
        result: is_done.then(|| {
            results.into_iter().find(|result| !result.is_null()).map(content::text).unwrap_or_default()
        }),
        error: matches!(item["status"].text(), "failed" | "declined")
            || item["exit_code"].whole().is_some_and(|code| code != 0),
        recorded: item["changes"].items().iter().filter(|_| is_done).map(edit).collect(),
    }
}

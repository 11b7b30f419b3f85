//! SWE-agent's `.traj` files. The steps are in `trajectory`; `history` gives the prompts.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::transcript::{self, Transcript};
use super::{Format, Layout, chat, content, messages, naming};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Actor, Call, Hash64, Part, Record, RunId, RunSummary, Step};

pub static SWE_AGENT: Format =
    Format { name: "swe-agent", recognises, layout: Layout::Rows, identify, derive };

const FAILURES: [&str; 5] = [
    "Your proposed edit has introduced new syntax error",
    "Your edit was not applied",
    "No replacement was performed",
    "File already exists at",
    "Error",
];

fn recognises(row: &Value) -> bool {
    let has_steps =
        row["trajectory"][0].has(&["action", "observation"]) && (row.has(&["history"]) || row.has(&["info"]));
    has_steps
        || row.has(&["trajectory", "history", "environment"])
        || row["history"][0].has(&["role", "agent", "message_type"])
}

/// The file is written again after each step, so only its start counts.
fn identify(record: &Record) -> RunId {
    let row = record.document(Part::MAIN);
    let (request, first) = (request(row).unwrap_or(&Value::Null), &row["trajectory"][0]);
    if first.is_null() {
        return chat::identify_finished(record);
    }
    Hash64::of_values([&request["content"], &first.only(&["response", "action", "execution_time"])])
}

fn request(row: &Value) -> Option<&Value> {
    row["history"].items().iter().find(|message| message["role"] == "user" && message["is_demo"] != true)
}

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    ensure!(row["trajectory"].is_array() || row["history"].is_array(), "this has no `trajectory` list");
    let (taken, history) = (row["trajectory"].items(), row["history"].items());
    let is_reply = |message: &&Value| message["role"] == "assistant" && message["is_demo"] != true;
    let mut transcript = Transcript::of_structured_calls();
    for message in history.iter().take_while(|message| taken.is_empty() || !is_reply(message)) {
        if message["is_demo"] == true {
            let step = transcript.begin(Actor::System, message, None);
            transcript.steps[step].message = content::text(&message["content"]);
        } else {
            messages::add(&mut transcript, message, None);
        }
    }
    let mut replies = history.iter().filter(is_reply).peekable();
    for (position, source) in taken.iter().enumerate() {
        let reply = replies.next_if(|reply| reply["action"].text().trim() == source["action"].text().trim());
        let at =
            transcript.begin(Actor::Agent, &source.only(&["response", "thought", "action"]), Some(position));
        let reply = reply.unwrap_or(&Value::Null);
        reply["thinking_blocks"].items().iter().for_each(|block| transcript.add_block(at, block));
        fill(&mut transcript.steps[at], source, reply);
    }
    let (info, settings) = (&row["info"], transcript::arguments(&row["replay_config"]));
    let mut steps = transcript.steps;
    if let Some((last, patch)) = steps.last_mut().zip(info["submission"].name()) {
        last.note("Submitted patch", patch);
    }
    let mut meta = content::meta(&info.only(&["exit_status", "swe_agent_version"]), &[]);
    meta.extend(content::meta(&info["model_stats"], &[]));
    let summary = RunSummary {
        name: naming::place(record),
        task: settings["problem_statement"]["text"]
            .name()
            .or_else(|| issue(&content::text(&request(row)?["content"])))
            .unwrap_or_default(),
        task_id: row["instance_id"].name().unwrap_or_else(|| naming::place(record)),
        model: settings["agent"]["model"]["name"].name(),
        framework: Some("swe-agent".into()),
        meta,
        crash: info["exit_status"]
            .name()
            .filter(|status| status.contains("error") || status.contains("exit_api"))
            .map(Box::from),
        ..RunSummary::default()
    };
    Ok(Derived::of(summary, steps))
}

/// The issue, out of the long prompt that every run shares.
pub fn issue(prompt: &str) -> Option<String> {
    let frames = [
        ("<pr_description>", "</pr_description>"),
        ("\nISSUE:\n", "\nINSTRUCTIONS:"),
        ("Please solve this issue:", "\n\nYou can execute"),
    ];
    let inside =
        frames.iter().find_map(|(start, end)| Some(prompt.split_once(start)?.1.split_once(end)?.0))?;
    Some(inside.trim().trim_start_matches("Consider the following PR description:").trim().to_owned())
}

fn fill(step: &mut Step, source: &Value, reply: &Value) {
    step.message = source["thought"].text().trim().into();
    let (action, observation) = (source["action"].text().trim(), source["observation"].text());
    if action.is_empty() {
        step.observations.extend(source["observation"].name());
        return;
    }
    let state = transcript::arguments(&source["state"]);
    let tool = action.split_whitespace().next().unwrap_or_default();
    let structured = transcript::arguments(&reply["tool_calls"][0]["function"]["arguments"]);
    let arguments = match (tool, action.split_once('\n')) {
        ("str_replace_editor", _) if structured.is_object() => Some(structured),
        ("str_replace_editor", _) => editor_arguments(action),
        ("edit", Some((range, text)))
            if range
                .split_whitespace()
                .nth(1)
                .is_some_and(|lines| lines.split(':').all(|line| line.parse::<u64>().is_ok())) =>
        {
            let text = text.strip_suffix("end_of_edit").unwrap_or(text);
            Some(json!({"path": state["open_file"], "lines": range["edit".len()..].trim(), "new_str": text}))
        }
        ("edit", _) => match shell_words::split(action).unwrap_or_default().as_slice() {
            [_, old, new, ..] => Some(json!({"path": state["open_file"], "old_str": old, "new_str": new})),
            _ => None,
        },
        _ => None,
    };
    let error = FAILURES.iter().any(|start| observation.trim_start().starts_with(start));
    let created = action
        .strip_prefix("create ")
        .filter(|_| !error)
        .map(|path| crate::changes::whole_edit(path.trim().trim_matches(['"', '\'']), None, ""));
    step.calls.push(Call {
        tool: tool.into(),
        arguments: arguments.unwrap_or_else(|| json!({"command": action})),
        result: source["observation"].as_str().map(str::to_owned),
        error,
        recorded: created.into_iter().collect(),
    });
}

/// `str_replace_editor COMMAND PATH --key VALUE…`.
fn editor_arguments(action: &str) -> Option<Value> {
    let words = shell_words::split(action).ok()?;
    let [_, command, path, options @ ..] = words.as_slice() else { return None };
    let mut arguments = json!({"command": command, "path": path});
    let mut rest = options;
    while let [key, value, later @ ..] = rest {
        // Only a range has two values.
        let second = later.first().filter(|_| key == "--view_range");
        arguments[key.trim_start_matches('-')] =
            second.map_or_else(|| json!(value), |second| json!([value, second]));
        rest = &later[usize::from(second.is_some())..];
    }
    Some(arguments)
}

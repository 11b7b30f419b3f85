//! In SWE-agent's `.traj` files the steps are in `trajectory`, and `history` gives the prompts.

mod mini;
mod prompt;

pub use mini::MiniSweAgent;

use crate::ingest::prelude::*;

const FAILURES: [&str; 5] = [
    "Your proposed edit has introduced new syntax error",
    "Your edit was not applied",
    "No replacement was performed",
    "File already exists at",
    "Error",
];

pub struct SweAgent;

impl Format for SweAgent {
    fn name(&self) -> &'static str {
        "swe-agent"
    }

    fn recognises(&self, row: &Value) -> bool {
        (row["trajectory"][0].has(&["action", "observation"]) && row.has_any(&["history", "info"]))
            || row.has(&["trajectory", "history", "environment"])
            || row["history"][0].has(&["role", "agent", "message_type"])
    }

    /// The file is written again after each step, so only its start counts.
    fn identify(&self, record: &Record) -> RunId {
        let row = record.document(Part::MAIN);
        let (request, first) = (request(row).unwrap_or(&Value::Null), &row["trajectory"][0]);
        if first.is_null() {
            return id_without_labels(record, &[]);
        }
        RunId::of_values([&request["content"], &first.only(&["response", "action", "execution_time"])])
    }

    /// Each action is a call, whose arguments leave out the words of the editor's syntax.
    fn sets_aside(&self, key: &str, value: &Value) -> bool {
        key == "action" && value.is_string()
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        ensure!(row["trajectory"].is_array() || row["history"].is_array(), "this has no `trajectory` list");
        let (taken, history) = (row["trajectory"].items(), row["history"].items());
        let is_reply = |message: &&Value| message["role"] == "assistant" && message["is_demo"] != true;
        let mut transcript = Transcript::of_structured_calls();
        for message in history.iter().take_while(|message| taken.is_empty() || !is_reply(message)) {
            if message["is_demo"] == true {
                transcript.say(Actor::System, message, None, content::text(&message["content"]));
            } else {
                messages::add(&mut transcript, message, None);
            }
        }
        let mut replies = history.iter().filter(is_reply).peekable();
        for (position, source) in positioned(taken) {
            let reply =
                replies.next_if(|reply| reply["action"].text().trim() == source["action"].text().trim());
            let own = source.only(&["response", "thought", "action"]);
            let at = transcript.begin(Actor::Agent, &own, Some(position));
            let reply = reply.unwrap_or(&Value::Null);
            reply["thinking_blocks"].items().iter().for_each(|block| transcript.add_block(at, block));
            fill(&mut transcript.steps[at], source, reply);
        }
        let (info, settings) = (&row["info"], decoded(&row["replay_config"]));
        let mut steps = transcript.steps;
        if let Some((last, patch)) = steps.last_mut().zip(info["submission"].name()) {
            last.note("Submitted patch", patch);
        }
        let mut meta = meta::of_keys(info, &["exit_status", "swe_agent_version"]);
        meta.extend(meta::of_row(&info["model_stats"], &[]));
        let in_prompt = || prompt::issue(&content::text(&request(row)?["content"]));
        let crash =
            info["exit_status"].name().filter(|exit| exit.contains("error") || exit.contains("exit_api"));
        let summary = RunSummary {
            task: settings["problem_statement"]["text"].name().or_else(in_prompt).unwrap_or_default(),
            task_id: row["instance_id"].name().unwrap_or_else(|| naming::default_name(record)),
            model: settings["agent"]["model"]["name"].name(),
            meta,
            crash: crash.map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, steps))
    }
}

fn request(row: &Value) -> Option<&Value> {
    row["history"].items().iter().find(|message| message["role"] == "user" && message["is_demo"] != true)
}

fn fill(step: &mut Step, source: &Value, reply: &Value) {
    step.message = source["thought"].text().trim().into();
    let (action, observation) = (source["action"].text().trim(), source["observation"].text());
    if action.is_empty() {
        step.observations.extend(source["observation"].name());
        return;
    }
    let state = decoded(&source["state"]);
    let tool = action.split_whitespace().next().unwrap_or_default();
    let structured = decoded(&reply["tool_calls"][0]["function"]["arguments"]);
    let is_range = |lines: &str| lines.split(':').all(|line| line.parse::<u64>().is_ok());
    let arguments = match (tool, action.split_once('\n')) {
        ("str_replace_editor", _) if structured.is_object() => Some(structured),
        ("str_replace_editor", _) => editor_arguments(action),
        ("edit", Some((range, text))) if range.split_whitespace().nth(1).is_some_and(is_range) => {
            let text = text.strip_suffix("end_of_edit").unwrap_or(text);
            Some(json!({"path": state["open_file"], "lines": range["edit".len()..].trim(), "new_str": text}))
        }
        ("edit", _) => match shell_words::split(action).unwrap_or_default().as_slice() {
            [_, old, new, ..] => Some(json!({"path": state["open_file"], "old_str": old, "new_str": new})),
            _ => None,
        },
        _ => None,
    };
    let error = starts_with_any(observation.trim_start(), &FAILURES);
    let recorded = match action.strip_prefix("create ") {
        Some(path) if !error => vec![changes::whole_edit(path.trim().trim_matches(['"', '\'']), None, "")],
        _ => Vec::new(),
    };
    step.calls.push(Call {
        tool: tool.into(),
        arguments: arguments.unwrap_or_else(|| json!({"command": action})),
        result: source["observation"].as_str().map(str::to_owned),
        error,
        recorded,
    });
}

/// Reads `str_replace_editor COMMAND PATH --key VALUE…`.
fn editor_arguments(action: &str) -> Option<Value> {
    let words = shell_words::split(action).ok()?;
    let [_, command, path, options @ ..] = words.as_slice() else { return None };
    let mut arguments = json!({"command": command, "path": path});
    let mut rest = options;
    while let [key, value, later @ ..] = rest {
        // Only a range has two values.
        let (value, later) = match later {
            [end, later @ ..] if key == "--view_range" => (json!([value, end]), later),
            _ => (json!(value), later),
        };
        (arguments[key.trim_start_matches('-')], rest) = (value, later);
    }
    Some(arguments)
}

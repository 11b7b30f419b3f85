//! Reads Cursor's agent transcripts. They have calls, but no ids, times or model, and as a rule no results.

use crate::ingest::prelude::*;

pub struct Cursor;

impl Format for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn recognises(&self, row: &Value) -> bool {
        row["role"].is_string() && row["message"]["content"].is_array() && !row["message"].has(&["role"])
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Sessions(|_| None)
    }

    /// A transcript lies in a folder of its own name, with those of its sub-agents below.
    fn companions(&self, source: &Source) -> Vec<PathBuf> {
        let path = &source.path;
        if path.parent().and_then(Path::file_name) != path.file_stem() {
            return Vec::new();
        }
        let logs = source.files.below(&path.with_file_name("subagents"), 1);
        logs.into_iter().filter(|log| has_ending(log, &["jsonl"])).collect()
    }

    fn identify(&self, record: &Record) -> RunId {
        RunId::of_values(sessions::main_values(record).into_iter().take(2))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        ensure!(rows.iter().any(|row| self.recognises(row)), "this file holds no messages of Cursor");
        let mut steps = read_steps(&rows);
        for log in sessions::sub_agent_logs(record) {
            add_sub_agent(&mut steps, read_steps(&log.values().collect_vec()));
        }
        let error = rows.last().and_then(|last| last["error"].as_str());
        let crash = error.filter(|error| !error.starts_with("User aborted")).map(Box::from);
        Ok(Derived::of(RunSummary { crash, ..naming::summary(record, self.name()) }, steps))
    }
}

fn read_steps(rows: &[&Value]) -> Vec<Step> {
    let mut transcript = Transcript::of_structured_calls();
    for (position, row) in positioned(rows) {
        if row["type"] == "turn_ended" {
            row.get("error").into_iter().for_each(|error| transcript.note("Error".into(), error));
        } else if !row.has(&["role", "message"]) {
            transcript.note_unknown(row);
        } else {
            let message = json!({"role": row["role"], "content": row["message"]["content"]});
            if let Added::Step(at) = messages::add(&mut transcript, &message, Some(position)) {
                keep_query(&mut transcript.steps[at]);
            }
        }
    }
    transcript.steps
}

/// Cursor wraps what the user typed, and puts the time and attached files around it.
fn keep_query(step: &mut Step) {
    if step.actor == Actor::User
        && let Some((before, rest)) = step.message.split_once("<user_query>")
        && let Some((query, after)) = rest.rsplit_once("</user_query>")
    {
        let (query, context) = (query.trim().to_owned(), format!("{before}{after}"));
        step.message = query;
        if !context.trim().is_empty() {
            step.note("Context", context.trim());
        }
    }
}

/// Only its prompt ties a sub-agent to the call that started it.
fn add_sub_agent(steps: &mut Vec<Step>, own: Vec<Step>) {
    let prompt = own.first().map(|first| first.message.as_str());
    let starts_it = |call: &&Call| call.arguments["prompt"].as_str().map(str::trim) == prompt;
    let caller =
        steps.iter().enumerate().find_map(|(at, step)| Some((at, step.calls.iter().find(starts_it)?)));
    let (end, name) = caller
        .map_or((steps.len(), Value::Null), |(at, call)| (at + 1, call.arguments["subagent_type"].clone()));
    let later = steps.split_off(end);
    sessions::add_sub_agent(steps, "", &name, own);
    steps.extend(later);
}

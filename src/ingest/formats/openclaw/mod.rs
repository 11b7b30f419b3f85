//! Reads the sessions of OpenClaw, and of Pi, whose format OpenClaw uses.

mod database;

use crate::ingest::prelude::*;
use crate::model::DiffLine;

const MISSING_RESULT: &str = "[openclaw] missing tool result";
const BOOKKEEPING: [&str; 7] =
    ["session", "model_change", "thinking_level_change", "session_info", "label", "custom", "leaf"];
const GATEWAY_MODELS: [&str; 2] = ["delivery-mirror", "gateway-injected"];
const AUTOMATIC_PROMPTS: [&str; 4] =
    ["A new session was started via", "Read HEARTBEAT.md", "[cron:", "[OpenClaw heartbeat"];

pub struct OpenClaw;

impl Format for OpenClaw {
    fn name(&self) -> &'static str {
        "openclaw"
    }

    fn recognises(&self, row: &Value) -> bool {
        (is_header(row) && !row.has(&["messages"]))
            || (row["type"] == "message" && row["message"].has(&["role"]))
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        match clue {
            Clue::Source(source) if is_checkpoint(source) => {
                Some(Content::NoRuns("it is a checkpoint of the session beside it".into()))
            }
            Clue::Database(database) if database.has_column("transcript_events", "seq") => {
                Some(Content::Runs(self, Layout::Stream(database::stream)))
            }
            Clue::Row(row, _) if row["traceSchema"] == "openclaw-trajectory" => Some(Content::NoRuns(
                "it repeats an OpenClaw session; import the session's transcript".into(),
            )),
            _ => None,
        }
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Sessions(|row| if is_header(row) { row["id"].name() } else { None })
    }

    fn identify(&self, record: &Record) -> RunId {
        let first = record.document(Part::MAIN);
        RunId::of_values([if is_header(first) { &first["id"] } else { first }, &first["timestamp"]])
    }

    /// A call that never ended gets a made-up result, which the run shows as none.
    fn sets_aside(&self, _: &str, value: &Value) -> bool {
        value.text().starts_with(MISSING_RESULT)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        ensure!(rows.iter().any(|row| self.recognises(row)), "this file holds no OpenClaw or Pi session");
        let mut steps = read_steps(&rows);
        for log in sessions::sub_agent_logs(record).filter(|part| part.name != database::WINDOW) {
            sessions::add_sub_agent(
                &mut steps,
                &log.name,
                &Value::Null,
                read_steps(&log.values().collect_vec()),
            );
        }
        let messages = rows.iter().map(|entry| &entry["message"]);
        let mut replies =
            messages.filter(|message| message["role"] == "assistant" && !is_from_gateway(message));
        let last_reply = replies.clone().next_back().filter(|reply| reply["stopReason"] == "error");
        let header = rows.iter().find(|row| is_header(row)).copied().unwrap_or(&Value::Null);
        let window = record.document(database::WINDOW);
        let is_openclaw = !window.is_null() || rows.iter().any(|entry| shows_openclaw(entry));
        let mut meta = meta::of([
            ("session", &header["id"]),
            ("cwd", &header["cwd"]),
            ("started", &header["timestamp"]),
            ("parent_session", &header["parentSession"]),
            ("title", sessions::first(&rows, &["name"])),
        ]);
        let kept = ["session_key", "channel", "spawned_by", "previous_session_id", "reason"];
        meta.extend(meta::of_keys(window, &kept));
        let request = steps.iter().find(|step| step.actor == Actor::User);
        let model = replies.find_map(|reply| reply["model"].name());
        let crash =
            last_reply.map(|reply| reply["errorMessage"].name().unwrap_or("the model request failed".into()));
        let summary = RunSummary {
            name: window["session_id"].name().unwrap_or_else(|| naming::default_name(record)),
            task: request.map_or("", |step| without_envelope(&step.message)).into(),
            model: model.or_else(|| sessions::first(&rows, &["modelId"]).name()),
            framework: Some(if is_openclaw { "openclaw" } else { "pi" }.into()),
            meta,
            crash: crash.map(Box::from),
            ..RunSummary::default()
        };
        Ok(Derived::of(summary, steps))
    }
}

fn read_steps(rows: &[&Value]) -> Vec<Step> {
    let mut transcript = Transcript::of_structured_calls();
    let abandoned = branches::abandoned(rows.iter().copied().map(link));
    for (position, (entry, rewound)) in positioned(rows.iter().zip(abandoned)) {
        if let Some(at) = add_entry(&mut transcript, entry, position) {
            let step = &mut transcript.steps[at];
            (step.rewound, step.time) = (rewound, usage::time(&entry["timestamp"]).or(step.time.take()));
        }
    }
    transcript.steps
}

fn is_header(row: &Value) -> bool {
    row["type"] == "session" && row.has(&["id"]) && row.has_any(&["cwd", "timestamp"])
}

fn is_checkpoint(source: &Source) -> bool {
    let name = file_name(&source.path);
    let Some((session, _)) = name.split_once(".checkpoint.") else { return false };
    !source.named && source.files.is_file(&source.path.with_file_name(format!("{session}.jsonl")))
}

/// A `leaf` entry moves the live tip of the session to its target.
fn link(entry: &Value) -> branches::Link<'_> {
    let is_leaf = entry["type"] == "leaf";
    let parent = entry.get(if is_leaf { "targetId" } else { "parentId" });
    let starts_over = parent == Some(&Value::Null) && (is_leaf || entry["message"]["role"] == "user");
    branches::Link { id: entry["id"].text(), parent: parent.and_then(Value::as_str), starts_over }
}

fn shows_openclaw(entry: &Value) -> bool {
    let kind = entry["customType"].text();
    kind == "model-snapshot"
        || kind.starts_with("openclaw.")
        || entry["message"]["provider"] == "openclaw"
        || [".openclaw", "clawd"].iter().any(|name| entry["cwd"].text().contains(name))
}

fn is_from_gateway(message: &Value) -> bool {
    GATEWAY_MODELS.contains(&message["model"].text())
}

/// Gives the step that the entry began, if any.
fn add_entry(transcript: &mut Transcript, entry: &Value, position: SourcePosition) -> Option<usize> {
    let message = &entry["message"];
    let said = match (entry["type"].text(), message["role"].text()) {
        ("message", "bashExecution") => {
            format!("The user ran: {}\n{}", message["command"].text(), message["output"].text())
        }
        ("message", "custom" | "hookMessage") => content::text(&message["content"]),
        ("message", _) => return add_message(transcript, message, position),
        ("custom_message", _) => content::text(&entry["content"]),
        ("compaction" | "branch_summary", _) => entry["summary"].text().into(),
        ("reset", _) => "The context was reset".into(),
        (kind, _) if BOOKKEEPING.contains(&kind) => return None,
        _ => {
            transcript.note_unknown(entry);
            return None;
        }
    };
    transcript.say(Actor::System, entry, Some(position), said);
    Some(transcript.steps.len() - 1)
}

fn add_message(transcript: &mut Transcript, message: &Value, position: SourcePosition) -> Option<usize> {
    let at = match messages::add(transcript, message, Some(position)) {
        Added::Step(at) => at,
        Added::Result(answered) => {
            read_outcome(transcript.call(answered?), message);
            return None;
        }
    };
    let step = &mut transcript.steps[at];
    let is_automatic =
        step.actor == Actor::User && starts_with_any(without_envelope(&step.message), &AUTOMATIC_PROMPTS);
    if let Some(cause) = message["errorMessage"].name() {
        step.note("The model request failed", cause);
    }
    let is_no_answer = message["stopReason"] == "error" && message["content"].items().is_empty();
    if is_no_answer {
        step.message = message["errorMessage"].text().into();
    }
    if is_automatic || is_no_answer || is_from_gateway(message) {
        step.actor = Actor::System;
    }
    Some(at)
}

fn read_outcome(call: &mut Call, result: &Value) {
    if call.result.as_ref().is_some_and(|text| text.starts_with(MISSING_RESULT)) {
        (call.result, call.error) = (None, false);
        return;
    }
    let details = &result["details"];
    call.error = result["isError"] == true
        || details["status"] == "error"
        || details["exitCode"].whole().is_some_and(|code| code != 0);
    let path = call.arguments.first_of(&["path", "file_path"]).as_str();
    if let Some((path, diff)) = path.zip(details["diff"].name()) {
        let lines = diff.lines().map(display_line).collect();
        call.recorded = vec![changes::bare_edit(path, ChangeKind::Edit).with_diff(lines)];
    }
}

/// Pi shows a line of a diff as a sign, a padded line number, and the text.
fn display_line(line: &str) -> DiffLine {
    let numbered = line.get(1..).unwrap_or_default().trim_start();
    let rest = numbered.trim_start_matches(|character: char| character.is_ascii_digit());
    let text = rest.strip_prefix(' ').unwrap_or(rest).to_owned();
    match line.chars().next() {
        Some('+') => DiffLine::Added(text),
        Some('-') => DiffLine::Removed(text),
        _ if numbered == "..." => DiffLine::Hunk(String::new()),
        _ => DiffLine::Context(text),
    }
}

/// Strips what a chat channel put in front of a prompt.
fn without_envelope(mut prompt: &str) -> &str {
    loop {
        prompt = prompt.trim_start();
        let is_time =
            |(stamp, _): &(&str, &str)| stamp.len() < 80 && stamp.contains(':') && stamp.contains(" 20");
        let rest = if prompt.starts_with("Conversation info") || prompt.starts_with("Sender (") {
            prompt.splitn(3, "```").nth(2)
        } else if prompt.starts_with("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>") {
            prompt.split_once("<<<END_OPENCLAW_INTERNAL_CONTEXT>>>").map(|(_, rest)| rest)
        } else {
            let bracketed = prompt.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            bracketed.filter(is_time).map(|(_, rest)| rest)
        };
        let Some(rest) = rest else { return prompt };
        prompt = rest;
    }
}

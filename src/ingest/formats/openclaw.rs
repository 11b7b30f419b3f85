//! The sessions of OpenClaw, and of Pi, whose format it uses.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::branches::{self, Links};
use super::messages::{self, Added};
use super::transcript::Transcript;
use super::{Format, Layout, content, naming, sessions, usage};
use crate::changes;
use crate::ingest::discover::Source;
use crate::ingest::json::Pick;
use crate::ingest::{Derived, files};
use crate::model::{Actor, Call, ChangeKind, DiffLine, Hash64, Record, RunId, RunSummary, Step};

pub static OPENCLAW: Format = Format {
    name: "openclaw",
    recognises,
    layout: Layout::Whole {
        gather: |source, _, remarks| {
            sessions::split(source.files.rows(&source.path, remarks), |row| {
                row["id"].name().filter(|_| is_header(row))
            })
        },
        companions: |_, _| Vec::new(),
    },
    identify,
    derive,
};

/// The part that holds what the database knows of a session.
pub const WINDOW: &str = "window";
const LINKS: Links =
    Links { id: "id", parent: "parentId", starts_over: |entry| entry["message"]["role"] == "user" };
const BOOKKEEPING: [&str; 7] =
    ["session", "model_change", "thinking_level_change", "session_info", "label", "custom", "leaf"];
const GATEWAY_MODELS: [&str; 2] = ["delivery-mirror", "gateway-injected"];
const AUTOMATIC_PROMPTS: [&str; 4] =
    ["A new session was started via", "Read HEARTBEAT.md", "[cron:", "[OpenClaw heartbeat"];

fn is_header(row: &Value) -> bool {
    row["type"] == "session" && row.has(&["id"]) && (row.has(&["cwd"]) || row.has(&["timestamp"]))
}

fn recognises(row: &Value) -> bool {
    (is_header(row) && !row.has(&["messages"])) || (row["type"] == "message" && row["message"].has(&["role"]))
}

pub fn copy_of_a_session(source: &Source) -> Option<&'static str> {
    let name = files::file_name(&source.path);
    let original = source.path.with_file_name(format!("{}.jsonl", name.split_once(".checkpoint.")?.0));
    (!source.named && source.files.is_file(&original))
        .then_some("it is a checkpoint of the session beside it")
}

pub fn identify(record: &Record) -> RunId {
    let rows = sessions::main_values(record);
    let first = rows.first().copied().unwrap_or(&Value::Null);
    Hash64::of_values([if is_header(first) { &first["id"] } else { first }, &first["timestamp"]])
}

pub fn derive(record: &Record) -> Result<Derived> {
    let rows = sessions::main_values(record);
    ensure!(rows.iter().any(|row| recognises(row)), "this file holds no OpenClaw or Pi session");
    let mut transcript = Transcript::of_structured_calls();
    for (position, (entry, rewound)) in rows.iter().zip(branches::abandoned(&rows, &LINKS)).enumerate() {
        if let Some(at) = add_entry(&mut transcript, entry, Some(position)) {
            let step = &mut transcript.steps[at];
            (step.rewound, step.time) = (rewound, usage::time(&entry["timestamp"]).or(step.time.take()));
        }
    }
    let messages = rows.iter().map(|entry| &entry["message"]);
    let mut replies = messages.filter(|message| message["role"] == "assistant" && !is_from_gateway(message));
    let last_reply = replies.clone().next_back().filter(|reply| reply["stopReason"] == "error");
    let header = rows.iter().find(|row| is_header(row)).copied().unwrap_or(&Value::Null);
    let window = record.document(WINDOW);
    let is_openclaw = !window.is_null() || rows.iter().any(|entry| shows_openclaw(entry));
    let mut meta = sessions::meta([
        ("session", &header["id"]),
        ("cwd", &header["cwd"]),
        ("started", &header["timestamp"]),
        ("parent_session", &header["parentSession"]),
        ("title", sessions::first(&rows, &["name"])),
    ]);
    meta.extend(content::meta(
        &window.only(&["session_key", "channel", "spawned_by", "previous_session_id", "reason"]),
        &[],
    ));
    let summary = RunSummary {
        name: window["session_id"].name().unwrap_or_else(|| naming::place(record)),
        task: task(&transcript.steps),
        model: replies
            .find_map(|reply| reply["model"].name())
            .or_else(|| sessions::first(&rows, &["modelId"]).name()),
        framework: Some(if is_openclaw { "openclaw" } else { "pi" }.into()),
        meta,
        crash: last_reply
            .map(|reply| reply["errorMessage"].name().unwrap_or("the model request failed".into()))
            .map(Box::from),
        ..RunSummary::default()
    };
    Ok(Derived::of(summary, transcript.steps))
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

/// The step that the entry began, if any.
fn add_entry(transcript: &mut Transcript, entry: &Value, position: Option<usize>) -> Option<usize> {
    let message = &entry["message"];
    let (actor, said) = match (entry["type"].text(), message["role"].text()) {
        ("message", "bashExecution") => (
            Actor::System,
            format!("The user ran: {}\n{}", message["command"].text(), message["output"].text()),
        ),
        ("message", "custom" | "hookMessage") => (Actor::System, content::text(&message["content"])),
        ("message", _) => return add_message(transcript, message, position),
        ("custom_message", _) => (Actor::System, content::text(&entry["content"])),
        ("compaction" | "branch_summary", _) => (Actor::System, entry["summary"].text().into()),
        ("reset", _) => (Actor::System, "The context was reset".into()),
        (kind, _) => {
            if !BOOKKEEPING.contains(&kind) {
                transcript.note_unknown(entry);
            }
            return None;
        }
    };
    let step = transcript.begin(actor, entry, position);
    transcript.steps[step].message = said;
    Some(step)
}

fn add_message(transcript: &mut Transcript, message: &Value, position: Option<usize>) -> Option<usize> {
    let at = match messages::add(transcript, message, position) {
        Added::Step(at) => at,
        Added::Result(place) => {
            read_outcome(transcript.call(place?), message);
            return None;
        }
    };
    let step = &mut transcript.steps[at];
    let is_automatic = step.actor == Actor::User
        && AUTOMATIC_PROMPTS.iter().any(|start| without_envelope(&step.message).starts_with(start));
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
    if call.result.as_ref().is_some_and(|text| text.starts_with("[openclaw] missing tool result")) {
        (call.result, call.error) = (None, false);
        return;
    }
    let details = &result["details"];
    call.error = result["isError"] == true
        || details["status"] == "error"
        || details["exitCode"].whole().is_some_and(|code| code != 0);
    let path = call.arguments.first_of(&["path", "file_path"]).as_str();
    if let Some((path, diff)) = path.zip(details["diff"].name()) {
        call.recorded = vec![
            changes::bare_edit(path, ChangeKind::Edit).with_diff(diff.lines().map(display_line).collect()),
        ];
    }
}

/// A line of a diff as Pi shows it: a sign, a padded line number, and the text.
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

fn task(steps: &[Step]) -> String {
    let request = steps.iter().find(|step| step.actor == Actor::User);
    request.map(|step| without_envelope(&step.message).to_owned()).unwrap_or_default()
}

/// A prompt without what a chat channel put in front of it.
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
            prompt
                .strip_prefix('[')
                .and_then(|rest| rest.split_once(']'))
                .filter(is_time)
                .map(|(_, rest)| rest)
        };
        match rest {
            Some(rest) => prompt = rest,
            None => return prompt,
        }
    }
}

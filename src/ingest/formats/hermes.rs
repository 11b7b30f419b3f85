//! Hermes Agent: its database, exports, snapshots, gateway logs and ShareGPT trajectories.
//!
//! One session can lie in several of these, so ids and steps rest only on what they all share.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::messages::{self, Added};
use super::transcript::{self, Transcript};
use super::{Format, HandOver, Layout, chat, content, naming, sessions};
use crate::changes;
use crate::ingest::discover::Source;
use crate::ingest::json::Pick;
use crate::ingest::sqlite::{self, Database};
use crate::ingest::{Derived, Remarks};
use crate::model::{Actor, Call, Change, ChangeKind, Hash64, Part, Record, Row, RunId, RunSummary, Step};

pub static HERMES: Format = Format { name: "hermes", recognises, layout: Layout::Rows, identify, derive };
/// A message to a line.
pub static HERMES_LOG: Format = Format {
    name: HERMES.name,
    recognises: |row| {
        row["role"] == "session_meta" || row.has(&["role", "tool_name", "tool_calls", "timestamp"])
    },
    layout: Layout::Whole {
        gather: |source, _, remarks| {
            sessions::split(source.files.rows(&source.path, remarks), |row| row["session_id"].name())
        },
        companions: |_, _| Vec::new(),
    },
    identify,
    derive,
};
pub static HERMES_DATABASE: Format =
    Format { name: HERMES.name, recognises: |_| false, layout: Layout::Stream(stream), identify, derive };

const SUMMARY_OPENINGS: [&str; 2] = ["[CONTEXT COMPACTION", "[CONTEXT SUMMARY]"];
/// Far more messages than a compaction keeps.
const MAX_COPIED: usize = 500;
const NOT_META: [&str; 9] = [
    "id",
    "session_id",
    "messages",
    "conversations",
    "system_prompt",
    "tools",
    "model",
    "model_config",
    "role",
];

fn recognises(row: &Value) -> bool {
    let is_session = row.has(&["id", "source", "started_at"])
        || row.has(&["session_id", "session_start"])
        || row["session"].has(&["id", "started_at"]);
    (is_session && row["messages"].is_array()) || is_trajectory(row)
}

fn is_trajectory(row: &Value) -> bool {
    row.has(&["completed"]) && messages::is_share_gpt(&row["conversations"][0])
}

/// Each session as an export would hold it, but with the rows that are no longer active.
fn stream(source: &Source, _: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(source)?;
    for id in database.query("SELECT CAST(id AS TEXT) FROM sessions ORDER BY started_at", &[], |row| {
        Ok(row.get::<_, String>(0)?)
    })? {
        let messages = database.query(
            "SELECT * FROM messages WHERE session_id = ? ORDER BY id",
            &[&id],
            sqlite::object,
        )?;
        let session = database.query("SELECT * FROM sessions WHERE id = ?", &[&id], sqlite::object)?.pop();
        if let Some(mut session) = session.filter(|_| !messages.is_empty()) {
            session["messages"] = messages.into();
            hand_over(super::alone(Row::of(session)))?;
        }
    }
    Ok(())
}

/// What is known of the session as a whole, and its messages.
fn session(record: &Record) -> (&Value, Vec<&Value>) {
    let first = record.document(Part::MAIN);
    match first.first_of(&["messages", "conversations"]).as_array() {
        Some(messages) => (
            Some(&first["session"]).filter(|inner| inner.is_object()).unwrap_or(first),
            messages.iter().collect(),
        ),
        None if first["role"] == "session_meta" => (first, sessions::main_values(record)),
        None => (&Value::Null, sessions::main_values(record)),
    }
}

/// A gateway log has its id, such as `20260618_102031_bb7d6b`, only as its name.
fn session_id(record: &Record) -> Option<String> {
    let (session, messages) = session(record);
    let is_id = |stem: &String| {
        stem.split('_').map(str::len).take(2).eq([8, 6]) && stem.starts_with("20") && stem.len() > 16
    };
    let own =
        session.first_of(&["session_id", "id"]).name().or_else(|| messages.first()?["session_id"].name());
    own.or_else(|| Some(naming::stem(record)).filter(is_id))
}

fn identify(record: &Record) -> RunId {
    let first = record.document(Part::MAIN);
    match session_id(record) {
        _ if is_trajectory(first) => chat::identify_finished(record),
        Some(id) => Hash64::of_values([&json!(["hermes", id])]),
        None => Hash64::of_values([first]),
    }
}

fn derive(record: &Record) -> Result<Derived> {
    let (session, listed) = session(record);
    ensure!(
        listed.is_empty()
            || listed.iter().any(|message| messages::is_message(message) || message.has(&["role"])),
        "this holds no Hermes messages"
    );
    let mut steps = read_steps(session, &listed);
    steps.iter_mut().flat_map(|step| &mut step.calls).for_each(read_outcome);
    let mut meta = content::meta(session, &NOT_META);
    // It says that the loop ended, not that the task was done.
    let ended = meta.remove("completed");
    meta.extend(ended.map(|ended| ("ended_normally".into(), ended)));
    let id = session_id(record).filter(|_| !is_trajectory(session));
    meta.extend(id.clone().map(|id| ("session".into(), id.into())));
    let models = [&session["model"], &session["metadata"]["model"], sessions::first(&listed, &["_model"])];
    let summary = RunSummary {
        name: id.unwrap_or_else(|| naming::place(record)),
        model: models.into_iter().find_map(Pick::name),
        framework: Some("hermes".into()),
        meta,
        ..RunSummary::default()
    };
    Ok(Derived::of(summary, steps))
}

fn read_steps(session: &Value, listed: &[&Value]) -> Vec<Step> {
    let mut transcript =
        if is_trajectory(session) { Transcript::default() } else { Transcript::of_structured_calls() };
    if let Some(prompt) = session["system_prompt"].name() {
        messages::add(&mut transcript, &json!({"role": "system", "content": prompt}), None);
    }
    let kept: Vec<Stored<'_>> = listed
        .iter()
        .enumerate()
        .filter(|(_, message)| message["role"] != "session_meta")
        .map(Stored::of)
        .collect();
    let copies = copies(&kept);
    for (_, stored) in kept.iter().enumerate().filter(|(at, _)| !copies.contains(at)) {
        if let Added::Step(at) = messages::add(&mut transcript, &stored.message, Some(stored.position)) {
            let step = &mut transcript.steps[at];
            (step.fingerprint, step.rewound) = (stored.shared, stored.is_undone);
            if stored.is_summary {
                step.actor = Actor::System;
            }
        }
    }
    transcript.steps
}

struct Stored<'a> {
    message: Cow<'a, Value>,
    position: usize,
    /// A hash of what every container, and every copy, has of the message.
    shared: Hash64,
    is_compacted: bool,
    is_undone: bool,
    is_summary: bool,
}

impl<'a> Stored<'a> {
    fn of((position, stored): (usize, &&'a Value)) -> Self {
        let message = decoded(stored);
        let (text, calls) =
            (content::text(&message["content"]), transcript::arguments(&message["tool_calls"]));
        let call_ids: Value =
            calls.items().iter().map(|call| call.first_of(&["id", "call_id"]).clone()).collect();
        let is_summary = SUMMARY_OPENINGS.iter().any(|opening| text.starts_with(opening));
        // A compaction can shorten the results that it copies.
        let body = message["tool_call_id"].name().unwrap_or(text);
        let shared = Hash64::of_values([&json!([message["role"], body, message["value"], call_ids])]);
        let is_compacted = message["compacted"].truth() == Some(true);
        let is_undone = message["active"].truth() == Some(false) && !is_compacted;
        Self { message, position, shared, is_compacted, is_undone, is_summary }
    }
}

/// A compaction writes the opening turns again before its summary, and the latest turns after it.
fn copies(stored: &[Stored<'_>]) -> HashSet<usize> {
    let hashes: Vec<Hash64> = stored.iter().map(|stored| stored.shared).collect();
    let longest = |limit: usize, fits: &dyn Fn(usize) -> bool| {
        (1..=limit.min(MAX_COPIED)).rfind(|count| fits(*count)).unwrap_or(0)
    };
    let mut copies = HashSet::new();
    for at in (1..stored.len()).filter(|_| stored[0].is_compacted) {
        let is_summary = stored[at].is_summary;
        if is_summary || (stored[at - 1].is_compacted && !stored[at].is_compacted) {
            let end = at
                - longest(if is_summary { at / 2 } else { 0 }, &|count| {
                    hashes.starts_with(&hashes[at - count..at])
                });
            let start = at + usize::from(is_summary);
            let latest = longest(hashes.len() - start, &|count| {
                hashes[..end].ends_with(&hashes[start..start + count])
            });
            copies.extend((end..at).chain(start..start + latest));
        }
    }
    copies
}

/// The database marks structured content, and an image result wraps its parts.
fn decoded(message: &Value) -> Cow<'_, Value> {
    let mut plain = Cow::Borrowed(message);
    if let Some(json) = message["content"].text().strip_prefix("\0json:") {
        plain.to_mut()["content"] = serde_json::from_str(json).unwrap_or_else(|_| json.into());
    }
    if plain["content"].has(&["_multimodal"]) {
        plain.to_mut()["content"] = plain["content"].first_of(&["content", "text_summary"]).clone();
    }
    plain
}

fn read_outcome(call: &mut Call) {
    let Some(text) = &call.result else { return };
    // Web output is wrapped in a warning, and a hint can follow the JSON.
    let start = if text.starts_with("<untrusted_tool_result") { text.find("\n{").unwrap_or(0) } else { 0 };
    let Some(Ok(result)) = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next()
    else {
        return;
    };
    call.error |= !matches!(result.first_of(&["error"]), Value::Null | Value::Bool(false))
        || result["success"] == false
        || result["exit_code"].whole().is_some_and(|code| code != 0);
    if call.tool == "patch" {
        call.recorded = edits(result["diff"].text(), call.arguments["path"].as_str());
    }
}

/// A unified diff that may cover several files.
fn edits(diff: &str, path: Option<&str>) -> Vec<Change> {
    let lines: Vec<&str> = diff.lines().collect();
    let is_header = |at: &usize| {
        lines[*at].starts_with("--- ") && lines.get(at + 1).is_some_and(|next| next.starts_with("+++ "))
    };
    let starts: Vec<usize> = (0..lines.len()).filter(is_header).collect();
    let edit = |(number, start): (usize, &usize)| {
        let own = &lines[*start..starts.get(number + 1).copied().unwrap_or(lines.len())];
        let (old, new) = (&own[0][4..], &own[1][4..]);
        let (kind, named) = match (old, new) {
            ("/dev/null", _) => (ChangeKind::Create, new),
            (_, "/dev/null") => (ChangeKind::Delete, old),
            _ => (ChangeKind::Edit, new),
        };
        let named = ["a/", "b/"].iter().find_map(|side| named.strip_prefix(side)).unwrap_or(named);
        Change {
            kind,
            ..changes::unified_edit(path.filter(|_| starts.len() == 1).unwrap_or(named), &own[2..].join("\n"))
        }
    };
    starts.iter().enumerate().map(edit).collect()
}

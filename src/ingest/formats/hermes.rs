//! Reads Hermes Agent's database, exports, snapshots, gateway logs and ShareGPT trajectories.
//!
//! One session can lie in several of these, so ids and steps rest only on what they all share.

use std::borrow::Cow;

use crate::ingest::prelude::*;

const COLUMNS: [(&str, &str); 3] =
    [("sessions", "started_at"), ("messages", "session_id"), ("messages", "role")];
const SUMMARY_OPENINGS: [&str; 2] = ["[CONTEXT COMPACTION", "[CONTEXT SUMMARY]"];
/// This is far more messages than a compaction keeps.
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

/// A session that goes on after a compression has a parent too, but begins only once the parent has ended.
const SUB_AGENTS: &str = "SELECT child.id AS child, parent.id AS parent
    FROM sessions child JOIN sessions parent ON parent.id = child.parent_session_id
    WHERE (parent.ended_at IS NULL OR child.started_at < parent.ended_at)
    AND EXISTS (SELECT 1 FROM messages WHERE session_id = parent.id AND instr(tool_calls, 'delegate_task'))";

/// The database marks a content that is JSON with this.
const JSON_CONTENT: &str = "\0json:";

pub struct Hermes;

impl Format for Hermes {
    fn name(&self) -> &'static str {
        "hermes"
    }

    fn recognises(&self, row: &Value) -> bool {
        is_whole_session(row) || is_log_line(row)
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        match clue {
            Clue::Database(database)
                if COLUMNS.iter().all(|(table, column)| database.has_column(table, column)) =>
            {
                Some(Content::Runs(self, Layout::Stream(stream)))
            }
            // These lines would otherwise pass for bare chat messages.
            Clue::Row(row, _) if is_log_line(row) && messages::is_message(row) => {
                Some(Content::Runs(self, self.layout(row)))
            }
            _ => None,
        }
    }

    fn layout(&self, row: &Value) -> Layout {
        if is_log_line(row) && !is_whole_session(row) {
            Layout::Sessions(|row| row["session_id"].name())
        } else {
            Layout::Rows
        }
    }

    fn identify(&self, record: &Record) -> RunId {
        let first = record.document(Part::MAIN);
        match session_id(record) {
            _ if is_trajectory(first) => id_without_labels(record, &[]),
            Some(id) => RunId::of_values([&json!(["hermes", id])]),
            None => RunId::of_values([first]),
        }
    }

    /// These wrap a content or a result, which is read without its wrapper.
    fn sets_aside(&self, _: &str, value: &Value) -> bool {
        starts_with_any(value.text().trim_start(), &[JSON_CONTENT, "<tool_response>"])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let (session, listed) = session(record);
        let is_message = |message: &&Value| messages::is_message(message) || message.has(&["role"]);
        ensure!(listed.is_empty() || listed.iter().any(is_message), "this holds no Hermes messages");
        let mut steps = read_steps(session, &listed);
        for log in sessions::sub_agent_logs(record) {
            let own = read_steps(log.document(), &log.document()["messages"].items().iter().collect_vec());
            sessions::add_sub_agent(&mut steps, &log.name, &Value::Null, own);
        }
        steps.iter_mut().flat_map(|step| &mut step.calls).for_each(read_outcome);
        let mut meta = meta::of_row(session, &NOT_META);
        // It says that the loop ended, not that the task was done.
        let ended = meta.remove("completed");
        meta.extend(ended.map(|ended| ("ended_normally".into(), ended)));
        let id = if is_trajectory(session) { None } else { session_id(record) };
        meta.extend(id.clone().map(|id| ("session".into(), id.into())));
        let models =
            [&session["model"], &session["metadata"]["model"], sessions::first(&listed, &["_model"])];
        let summary = RunSummary {
            name: id.unwrap_or_else(|| naming::default_name(record)),
            model: models.into_iter().find_map(Pick::name),
            framework: Some("hermes".into()),
            meta,
            ..RunSummary::default()
        };
        Ok(Derived::of(summary, steps))
    }
}

/// A gateway log has a message to a line.
fn is_log_line(row: &Value) -> bool {
    row["role"] == "session_meta" || row.has(&["role", "tool_name", "tool_calls", "timestamp"])
}

fn is_whole_session(row: &Value) -> bool {
    let is_session = row.has(&["id", "source", "started_at"])
        || row.has(&["session_id", "session_start"])
        || row["session"].has(&["id", "started_at"]);
    (is_session && row["messages"].is_array()) || is_trajectory(row)
}

fn is_trajectory(row: &Value) -> bool {
    row.has(&["completed"]) && messages::is_share_gpt(&row["conversations"][0])
}

/// Hands over each session as an export would hold it, but with its sub-agents and the rows that are no longer active.
fn stream(source: &Source, _: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(&source.files, &source.path)?;
    let ids = database.texts("SELECT CAST(id AS TEXT) FROM sessions ORDER BY started_at")?;
    let can_link =
        ["parent_session_id", "ended_at"].iter().all(|column| database.has_column("sessions", column))
            && database.has_column("messages", "tool_calls");
    let links = if can_link { database.objects(SUB_AGENTS, &[])? } else { Vec::new() };
    let parents = links.iter().filter_map(|link| link["child"].name().zip(link["parent"].name())).collect();
    for family in sessions::families(ids, &parents) {
        let mut parts = Vec::new();
        for id in family {
            let messages =
                database.objects("SELECT * FROM messages WHERE session_id = ? ORDER BY id", &[&id])?;
            let session = database.objects("SELECT * FROM sessions WHERE id = ?", &[&id])?.pop();
            if let Some(mut session) = session.filter(|_| !messages.is_empty()) {
                session["messages"] = messages.into();
                parts
                    .push(Part::new(if parts.is_empty() { Part::MAIN } else { &id }, vec![Row::of(session)]));
            }
        }
        if !parts.is_empty() {
            hand_over(parts)?;
        }
    }
    Ok(())
}

/// Gives what is known of the session as a whole, and its messages.
fn session(record: &Record) -> (&Value, Vec<&Value>) {
    let first = record.document(Part::MAIN);
    match first.first_of(&["messages", "conversations"]).as_array() {
        Some(messages) if first["session"].is_object() => (&first["session"], messages.iter().collect()),
        Some(messages) => (first, messages.iter().collect()),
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

fn read_steps(session: &Value, listed: &[&Value]) -> Vec<Step> {
    let mut transcript =
        if is_trajectory(session) { Transcript::default() } else { Transcript::of_structured_calls() };
    if let Some(prompt) = session["system_prompt"].name() {
        messages::add(&mut transcript, &json!({"role": "system", "content": prompt}), None);
    }
    let messages = positioned(listed.iter()).filter(|(_, message)| message["role"] != "session_meta");
    let kept: Vec<Stored<'_>> = messages.map(Stored::of).collect();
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
    position: SourcePosition,
    /// Hashes only what every kind of file, and every copy, has of the message.
    shared: Hash64,
    is_compacted: bool,
    is_undone: bool,
    is_summary: bool,
}

impl<'a> Stored<'a> {
    fn of((position, stored): (SourcePosition, &&'a Value)) -> Self {
        let message = unwrapped(stored);
        let (text, calls) = (content::text(&message["content"]), decoded(&message["tool_calls"]));
        let call_ids = calls.items().iter().map(|call| call.first_of(&["id", "call_id"])).collect_vec();
        let is_summary = starts_with_any(&text, &SUMMARY_OPENINGS);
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
    if !stored.first().is_some_and(|first| first.is_compacted) {
        return copies;
    }
    for at in 1..stored.len() {
        let is_summary = stored[at].is_summary;
        if is_summary || (stored[at - 1].is_compacted && !stored[at].is_compacted) {
            let repeats_opening = |count| hashes.starts_with(&hashes[at - count..at]);
            let (end, start) =
                if is_summary { (at - longest(at / 2, &repeats_opening), at + 1) } else { (at, at) };
            let repeats_latest = |count| hashes[..end].ends_with(&hashes[start..start + count]);
            let latest = longest(hashes.len() - start, &repeats_latest);
            copies.extend((end..at).chain(start..start + latest));
        }
    }
    copies
}

/// The database marks structured content, and an image result wraps its parts.
fn unwrapped(message: &Value) -> Cow<'_, Value> {
    let mut plain = Cow::Borrowed(message);
    if let Some(json) = message["content"].text().strip_prefix(JSON_CONTENT) {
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
    let Some((result, _)) = text_calls::leading_value(&text[start..]) else { return };
    call.error |= !matches!(result.first_of(&["error"]), Value::Null | Value::Bool(false))
        || result["success"] == false
        || result["exit_code"].whole().is_some_and(|code| code != 0);
    if call.tool == "patch" {
        call.recorded = edits(result["diff"].text(), call.arguments["path"].as_str());
    }
}

/// Reads a unified diff that may cover several files.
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
        let path = if starts.len() == 1 { path.unwrap_or(named) } else { named };
        Change { kind, ..changes::unified_edit(path, &own[2..].join("\n")) }
    };
    starts.iter().enumerate().map(edit).collect()
}

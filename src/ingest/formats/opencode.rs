//! Reads OpenCode's database, its exports, and the events that `opencode run --format json` prints.

use std::borrow::Cow;

use crate::ingest::dialects::opencode::{info, is_message};
use crate::ingest::prelude::*;

/// These repeat a call's output, a file or a mention for the interface.
const FOR_DISPLAY: [&str; 6] = ["metadata", "structured", "diffs", "source", "title", "providerMetadata"];

pub struct OpenCode;

impl Format for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn recognises(&self, row: &Value) -> bool {
        (row["info"]["id"].text().starts_with("ses_") && row["messages"].is_array())
            || row[0]["info"]["sessionID"].is_string()
            || is_event(row)
    }

    /// Its server gives a session's messages as a list.
    fn reads_bare_messages(&self) -> bool {
        true
    }

    fn layout(&self, row: &Value) -> Layout {
        if is_event(row) { Layout::Sessions(|row| row["sessionID"].name()) } else { Layout::Rows }
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let Clue::Database(database) = clue else { return None };
        let has_messages = has_parts(database) || database.has_column("session_message", "seq");
        (has_messages && !session_tables(database).is_empty())
            .then_some(Content::Runs(self, Layout::Stream(stream)))
    }

    fn identify(&self, record: &Record) -> RunId {
        let first = record.document(Part::MAIN);
        let session = first_present([&first["info"]["id"], &first[0]["info"]["sessionID"]]);
        RunId::of_values([&json!(["opencode", session, first["sessionID"], first["timestamp"]])])
    }

    fn sets_aside(&self, key: &str, _: &Value) -> bool {
        FOR_DISPLAY.contains(&key)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let first = record.document(Part::MAIN);
        let listed = match first.get("messages").unwrap_or(first).as_array() {
            Some(listed) => Cow::Borrowed(listed),
            None => Cow::Owned(gathered(&sessions::main_values(record))),
        };
        ensure!(listed.iter().any(is_message), "this holds no messages of OpenCode");
        let session = &first["info"];
        let mut steps = read_steps(session, &listed);
        for child in sessions::sub_agent_logs(record).flat_map(Part::values) {
            let own = child["messages"].items();
            let name = first_present(own.iter().map(|message| info(message).first_of(&["agent", "mode"])));
            sessions::add_sub_agent(
                &mut steps,
                child["info"]["id"].text(),
                name,
                read_steps(&child["info"], own),
            );
        }
        // An export names the session of a sub-agent, and leaves out what that did.
        let logs: HashSet<&str> =
            sessions::sub_agent_logs(record).map(|log| log.document()["info"]["id"].text()).collect();
        let tasks =
            listed.iter().flat_map(|message| message["parts"].items()).filter(|part| part["tool"] == "task");
        let started = tasks.filter_map(|part| part["state"]["metadata"]["sessionId"].as_str());
        if let Some(last) = steps.last_mut() {
            started.filter(|id| !logs.contains(id)).for_each(|id| last.note(unread::MISSING_SUB_AGENT, id));
        }
        let error = listed.last().map_or(&Value::Null, |last| &info(last)["error"]);
        let cause = first_present([&error["data"]["message"], &error["message"], &error["name"]]);
        let id = first_present([&session["id"], &first["sessionID"], &first[0]["info"]["sessionID"]]);
        let values =
            [id, &session["title"], &session["directory"], &session["version"], &session["parentID"]];
        let summary = RunSummary {
            name: id.name().unwrap_or_else(|| naming::default_name(record)),
            model: listed.iter().find_map(usual::model),
            meta: meta::of(["session", "title", "cwd", "version", "parent"].into_iter().zip(values)),
            crash: cause.as_str().filter(|_| error["name"] != "MessageAbortedError").map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, steps))
    }
}

fn is_event(row: &Value) -> bool {
    row.has(&["sessionID", "type", "timestamp"]) && row.has_any(&["part", "error"])
}

/// Puts the parts that the events carry into their messages.
fn gathered(events: &[&Value]) -> Vec<Value> {
    let message = |events: &[&Value]| {
        let first = events[0];
        let error = sessions::first(events, &["error"]);
        let own: Value = events
            .iter()
            .filter(|event| !event.has(&["error"]))
            .map(|event| event.get("part").unwrap_or(event).clone())
            .collect();
        let time = json!({"created": first["timestamp"]});
        json!({"info": {"id": first["part"]["messageID"], "role": "assistant", "time": time, "error": error}, "parts": own})
    };
    let is_same = |one: &&Value, next: &&Value| one["part"]["messageID"] == next["part"]["messageID"];
    if events.iter().any(|event| is_event(event)) {
        events.chunk_by(is_same).map(message).collect()
    } else {
        Vec::new()
    }
}

fn read_steps(session: &Value, listed: &[Value]) -> Vec<Step> {
    let (mut transcript, mut is_undone) = (Transcript::of_structured_calls(), false);
    for (position, message) in positioned(listed) {
        let (before, id) = (transcript.steps.len(), &info(message)["id"]);
        is_undone |= id.is_string() && *id == session["revert"]["messageID"];
        messages::add(&mut transcript, message, Some(position));
        // A message is written again as its parts arrive and its calls end, and only its id stays the same.
        let lasting = Hash64::of_values([if id.is_string() { id } else { message }]);
        for (number, step) in transcript.steps[before..].iter_mut().enumerate() {
            (step.fingerprint, step.rewound) = (lasting.and(number), is_undone);
        }
    }
    transcript.steps
}

fn has_parts(database: &Database) -> bool {
    database.has_column("part", "message_id") && database.has_column("message", "data")
}

fn session_tables(database: &Database) -> Vec<&'static str> {
    ["session", "session_v2"].into_iter().filter(|table| database.has_column(table, "parent_id")).collect()
}

/// Hands over each session as an export would hold it, with those of its sub-agents.
fn stream(source: &Source, _: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(&source.files, &source.path)?;
    let mut all = Vec::new();
    for table in session_tables(&database) {
        all.extend(database.objects(&format!("SELECT * FROM {table} ORDER BY time_created, id"), &[])?);
    }
    let ids = all.iter().filter_map(|session| session["id"].name()).unique().collect();
    let parents = all.iter().filter_map(|own| own["id"].name().zip(own["parent_id"].name())).collect();
    let by_id: HashMap<&str, &Value> = all.iter().map(|session| (session["id"].text(), session)).collect();
    for family in sessions::families(ids, &parents) {
        let mut found = Vec::new();
        for session in family.iter().filter_map(|id| by_id.get(id.as_str())) {
            let listed = stored_messages(&database, session["id"].text())?;
            let name = if found.is_empty() { Part::MAIN } else { session["id"].text() };
            let mut own = session.only(&["id", "title", "directory", "version"]);
            (own["parentID"], own["revert"]) = (session["parent_id"].clone(), decoded(&session["revert"]));
            if !listed.is_empty() {
                found.push(Part::new(name, vec![Row::of(json!({"info": own, "messages": listed}))]));
            }
        }
        if !found.is_empty() {
            hand_over(found)?;
        }
    }
    Ok(())
}

fn stored_messages(database: &Database, session: &str) -> Result<Vec<Value>> {
    let rows = |table: &str, order: &str| {
        database.objects(&format!("SELECT * FROM {table} WHERE session_id = ? ORDER BY {order}"), &[session])
    };
    let (mut listed, mut latest) = (Vec::new(), None);
    if has_parts(database) {
        let mut parts = rows("part", "id")?.into_iter().into_group_map_by(|part| part["message_id"].name());
        for row in rows("message", "time_created, id")? {
            let own = parts.remove(&row["id"].name()).unwrap_or_default();
            latest = latest.max(row["time_updated"].whole());
            listed.push(json!({"info": data(&row), "parts": own.iter().map(data).collect::<Value>()}));
        }
    }
    if database.has_column("session_message", "seq") {
        // Some versions write each message in both forms.
        let later =
            rows("session_message", "seq")?.into_iter().filter(|row| row["time_created"].whole() > latest);
        listed.extend(later.map(|row| data(&row)));
    }
    Ok(listed)
}

/// A row's JSON lacks what its other columns hold.
fn data(row: &Value) -> Value {
    let mut data = decoded(&row["data"]);
    if let Some(members) = data.as_object_mut() {
        members.extend(row.only(&["id", "type"]).members().map(|(key, value)| (key.clone(), value.clone())));
        return data;
    }
    json!({"id": row["id"], "type": "damaged", "role": "damaged", "text": data})
}

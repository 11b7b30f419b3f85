//! Reads Goose's database, its exports and its older session files.

use crate::ingest::dialects::goose;
use crate::ingest::prelude::*;

const COLUMNS: [(&str, &str); 2] = [("sessions", "working_dir"), ("messages", "content_json")];
const NOT_META: [&str; 7] = [
    "conversation",
    "messages",
    "extension_data",
    "recipe",
    "recipe_json",
    "model_config",
    "model_config_json",
];

pub struct Goose;

impl Format for Goose {
    fn name(&self) -> &'static str {
        "goose"
    }

    fn recognises(&self, row: &Value) -> bool {
        goose::is_header(&row[0])
            || (row.has(&["working_dir", "extension_data"]) && row["conversation"].is_array())
    }

    fn reads_bare_messages(&self) -> bool {
        true
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let Clue::Database(database) = clue else { return None };
        let is_own = COLUMNS.iter().all(|(table, column)| database.has_column(table, column));
        is_own.then_some(Content::Runs(self, Layout::Stream(stream)))
    }

    /// Files have the ids of plain chat. A session's own id is only a date and a count.
    fn identify(&self, record: &Record) -> RunId {
        let session = record.document(Part::MAIN);
        if session["messages"].is_array() && !session.has(&["conversation"]) {
            RunId::of_values([&json!(["goose", session["id"], session["created_at"]])])
        } else {
            id_without_labels(record, &[])
        }
    }

    /// This is a result again, for programs.
    fn sets_aside(&self, key: &str, _: &Value) -> bool {
        key == "structuredContent"
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let (session, listed) =
            if row.is_array() { (&row[0], row) } else { (row, row.first_of(&["conversation", "messages"])) };
        ensure!(listed.items().iter().any(messages::is_message), "this holds no messages of Goose");
        let summary = RunSummary {
            name: session["id"].name().unwrap_or_else(|| naming::default_name(record)),
            model: decoded(session.first_of(&["model_config", "model_config_json"]))["model_name"].name(),
            meta: meta::of_row(session, &NOT_META),
            ..naming::summary(record, self.name())
        };
        let mut steps = messages::steps(listed.items());
        for child in sessions::sub_agent_logs(record).flat_map(Part::values) {
            let own = messages::steps(child["messages"].items());
            // An id such as `20260101_1` is the start of others, so the time places a sub-agent.
            sessions::add_sub_agent(&mut steps, "", &Value::Null, own);
        }
        Ok(Derived::of(summary, steps))
    }
}

fn stream(source: &Source, _: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(&source.files, &source.path)?;
    let all = database.objects("SELECT * FROM sessions ORDER BY id", &[])?;
    let ids = all.iter().filter_map(|session| session["id"].name()).collect();
    let sub_agents = all.iter().filter(|session| session["session_type"] == "sub_agent");
    let parents =
        sub_agents.filter_map(|own| own["id"].name().zip(own["parent_session_id"].name())).collect();
    let mut by_id: HashMap<_, _> = all.into_iter().map(|session| (session["id"].name(), session)).collect();
    for family in sessions::families(ids, &parents) {
        let mut parts = Vec::new();
        for id in family {
            let rows = database.objects("SELECT * FROM messages WHERE session_id = ? ORDER BY id", &[&id])?;
            if let Some(mut session) = by_id.remove(&Some(id.clone())).filter(|_| !rows.is_empty()) {
                session["messages"] = rows.iter().map(message).collect();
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

/// Row ids are left out, since Goose writes a session's rows again when it compacts it.
fn message(row: &Value) -> Value {
    let [content, metadata] = ["content_json", "metadata_json"].map(|column| decoded(&row[column]));
    json!({"role": row["role"], "created": row["created_timestamp"], "content": content, "metadata": metadata})
}

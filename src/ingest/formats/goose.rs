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
        Ok(Derived::of(summary, messages::steps(listed.items())))
    }
}

fn stream(source: &Source, _: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(&source.files, &source.path)?;
    for mut session in database.objects("SELECT * FROM sessions ORDER BY id", &[])? {
        let id = session["id"].name().unwrap_or_default();
        let rows = database.objects("SELECT * FROM messages WHERE session_id = ? ORDER BY id", &[&id])?;
        if !rows.is_empty() {
            session["messages"] = rows.iter().map(message).collect();
            hand_over(main_part(vec![Row::of(session)]))?;
        }
    }
    Ok(())
}

/// Row ids are left out, since Goose writes a session's rows again when it compacts it.
fn message(row: &Value) -> Value {
    let [content, metadata] = ["content_json", "metadata_json"].map(|column| decoded(&row[column]));
    json!({"role": row["role"], "created": row["created_timestamp"], "content": content, "metadata": metadata})
}

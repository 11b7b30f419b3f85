//! Reads the `SQLiteSession` of OpenAI's Agents SDK, whose rows are items of the Responses API.

use crate::ingest::prelude::*;

const TABLE: &str = "agent_messages";

pub struct AgentsSession;

impl Format for AgentsSession {
    fn name(&self) -> &'static str {
        "openai-agents-session"
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let is_own = matches!(clue, Clue::Database(database) if database.has_column(TABLE, "message_data"));
        is_own.then_some(Content::Runs(self, Layout::Stream(stream)))
    }

    fn identify(&self, record: &Record) -> RunId {
        RunId::of_values([&record.document(Part::MAIN).only(&["session_id", "created_at", "message_data"])])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        let mut steps = messages::steps(rows.iter().map(|row| &row["message_data"]));
        for step in &mut steps {
            let row = step.positions.first().and_then(|position| rows.get(position.0 as usize));
            // SQLite's clock is in UTC.
            step.time = row.and_then(|row| Some(usage::instant(row["created_at"].as_str()?)?.to_string()));
        }
        let session = &record.document(Part::MAIN)["session_id"];
        let summary = RunSummary {
            name: session.name().unwrap_or_else(|| naming::default_name(record)),
            meta: meta::of([("session", session)]),
            ..naming::summary(record, "openai-agents")
        };
        Ok(Derived::of(summary, steps))
    }
}

fn stream(source: &Source, _: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(&source.files, &source.path)?;
    for session in database.texts(&format!("SELECT session_id FROM {TABLE} GROUP BY 1 ORDER BY min(id)"))? {
        let rows = database
            .objects(&format!("SELECT * FROM {TABLE} WHERE session_id = ? ORDER BY id"), &[&session])?;
        let row = |mut row: Value| {
            row["message_data"] = decoded(&row["message_data"]);
            Row::of(row)
        };
        hand_over(main_part(rows.into_iter().map(row).collect()))?;
    }
    Ok(())
}

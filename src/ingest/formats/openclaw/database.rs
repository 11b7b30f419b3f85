//! The rows of OpenClaw's SQLite store are the entries of its files, so a session has one id in both.

use std::io::Cursor;

use crate::ingest::io::inflate;
use crate::ingest::io::rows::Rows;
use crate::ingest::prelude::*;

/// This part of a record holds what the database knows of a session.
pub const WINDOW: &str = "window";

pub fn stream(source: &Source, remarks: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(&source.files, &source.path)?;
    let sessions_in = |table: &str| {
        let sql =
            format!("SELECT DISTINCT CAST(session_id AS TEXT) FROM {table} WHERE session_id IS NOT NULL");
        if database.has_column(table, "session_id") { database.texts(&sql) } else { Ok(Vec::new()) }
    };
    let has_windows = database.has_column("session_windows", "session_id");
    let windows =
        if has_windows { database.objects("SELECT * FROM session_windows", &[])? } else { Vec::new() };
    let by_id: HashMap<&str, &Value> = windows.iter().map(|own| (own["session_id"].text(), own)).collect();
    let events = |session: &str| {
        database.query(
            "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq",
            &[session],
            |row| {
                let plain = sqlite::bytes(row, "event_json").filter(|json| !json.is_empty());
                Ok(plain.or_else(|| sqlite::bytes(row, "event_zstd")).unwrap_or_default())
            },
        )
    };
    let read = |session: &str, blobs: Vec<Vec<u8>>, remarks: &mut Remarks| -> Vec<Row> {
        blobs.into_iter().flat_map(|blob| rows_in(blob, &source.path.join(session), remarks)).collect()
    };
    let mut give = |rows: Vec<Row>, window: Value, sub_agents: Vec<Part>| {
        if rows.is_empty() {
            return Ok(());
        }
        hand_over(
            [vec![Part::new(Part::MAIN, rows), Part::new(WINDOW, vec![Row::of(window)])], sub_agents]
                .concat(),
        )
    };
    for family in sessions::families(sessions_in("transcript_events")?, &parents(&database, &windows)?) {
        let Some((session, others)) = family.split_first() else { continue };
        let mut sub_agents = Vec::new();
        for other in others {
            let key = by_id.get(other.as_str()).and_then(|window| window["session_key"].name());
            sub_agents.push(Part::new(key.as_ref().unwrap_or(other), read(other, events(other)?, remarks)));
        }
        let kept = ["session_id", "session_key", "channel", "spawned_by", "previous_session_id"];
        let window =
            by_id.get(session.as_str()).map_or(json!({"session_id": session}), |window| window.only(&kept));
        give(read(session, events(session)?, remarks), window, sub_agents)?;
    }
    for session in sessions_in("session_transcript_archives")? {
        let sql = "SELECT * FROM session_transcript_archives WHERE session_id = ?";
        let archives = database.query(sql, &[&session], |row| {
            Ok((sqlite::bytes(row, "archive_blob").unwrap_or_default(), row.get::<_, String>("reason").ok()))
        })?;
        for (blob, reason) in archives {
            give(
                read(&session, vec![blob], remarks),
                json!({"session_id": session, "reason": reason}),
                Vec::new(),
            )?;
        }
    }
    Ok(())
}

/// A sub-agent names its parent's key. A key has a new session after each reset, so of several the one that names
/// the sub-agent is its parent.
fn parents(database: &Database, windows: &[Value]) -> Result<HashMap<String, String>> {
    let by_key = windows.iter().into_group_map_by(|window| window["session_key"].text());
    let mut parents = HashMap::new();
    for child in windows.iter().filter(|window| window["spawned_by"].name().is_some()) {
        let candidates = by_key.get(child["spawned_by"].text()).map_or(&[][..], Vec::as_slice);
        for parent in candidates.iter().map(|window| window["session_id"].text()) {
            let sql =
                "SELECT seq FROM transcript_events WHERE session_id = ? AND instr(event_json, ?) LIMIT 1";
            if candidates.len() == 1
                || !database.objects(sql, &[parent, child["session_key"].text()])?.is_empty()
            {
                parents.insert(child["session_id"].text().to_owned(), parent.to_owned());
            }
        }
    }
    Ok(parents)
}

fn rows_in(blob: Vec<u8>, path: &Path, remarks: &mut Remarks) -> Vec<Row> {
    let Some(text) = remarks.check(path, inflate::decompressed(Box::new(Cursor::new(blob)))) else {
        return Vec::new();
    };
    Rows::of_json(path, text).into_lists(remarks).into_iter().flatten().collect()
}

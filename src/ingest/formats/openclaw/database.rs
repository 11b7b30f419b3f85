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
    let mut give = |blobs: Vec<Vec<u8>>, window: Value| {
        let path = source.path.join(window["session_id"].text());
        let rows: Vec<Row> = blobs.into_iter().flat_map(|blob| rows_in(blob, &path, remarks)).collect();
        if rows.is_empty() {
            return Ok(());
        }
        hand_over(vec![Part::new(Part::MAIN, rows), Part::new(WINDOW, vec![Row::of(window)])])
    };
    for session in sessions_in("transcript_events")? {
        let sql = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq";
        let events = database.query(sql, &[&session], |row| {
            let plain = sqlite::bytes(row, "event_json").filter(|json| !json.is_empty());
            Ok(plain.or_else(|| sqlite::bytes(row, "event_zstd")).unwrap_or_default())
        })?;
        let mut windows = Vec::new();
        if database.has_column("session_windows", "session_id") {
            windows = database.objects("SELECT * FROM session_windows WHERE session_id = ?", &[&session])?;
        }
        let kept = ["session_id", "session_key", "channel", "spawned_by", "previous_session_id"];
        give(events, windows.first().map_or(json!({"session_id": session}), |window| window.only(&kept)))?;
    }
    for session in sessions_in("session_transcript_archives")? {
        let sql = "SELECT * FROM session_transcript_archives WHERE session_id = ?";
        let archives = database.query(sql, &[&session], |row| {
            Ok((sqlite::bytes(row, "archive_blob").unwrap_or_default(), row.get::<_, String>("reason").ok()))
        })?;
        for (blob, reason) in archives {
            give(vec![blob], json!({"session_id": session, "reason": reason}))?;
        }
    }
    Ok(())
}

fn rows_in(blob: Vec<u8>, path: &Path, remarks: &mut Remarks) -> Vec<Row> {
    let Some(text) = remarks.check(path, inflate::decompressed(Box::new(Cursor::new(blob)))) else {
        return Vec::new();
    };
    Rows::of_json(path, text).into_lists(remarks).into_iter().flatten().collect()
}

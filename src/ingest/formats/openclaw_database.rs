//! OpenClaw's SQLite store. Its rows are the entries of its files, so a session has one id in both.

use std::io::{Cursor, Read};

use anyhow::Result;
use serde_json::{Value, json};

use super::openclaw::{OPENCLAW, WINDOW, derive, identify};
use super::{Format, HandOver, Layout};
use crate::ingest::discover::Source;
use crate::ingest::json::Pick;
use crate::ingest::rows::Rows;
use crate::ingest::sqlite::{self, Database};
use crate::ingest::{Remarks, inflate};
use crate::model::{Part, Problem, Row};

pub static OPENCLAW_DATABASE: Format =
    Format { name: OPENCLAW.name, recognises: |_| false, layout: Layout::Stream(stream), identify, derive };

fn stream(source: &Source, remarks: &mut Remarks, hand_over: HandOver<'_>) -> Result<()> {
    let database = Database::open(source)?;
    let sessions_in = |table: &str| {
        let sql =
            format!("SELECT DISTINCT CAST(session_id AS TEXT) FROM {table} WHERE session_id IS NOT NULL");
        if database.has_column(table, "session_id") {
            database.query(&sql, &[], |row| Ok(row.get::<_, String>(0)?))
        } else {
            Ok(Vec::new())
        }
    };
    let mut give = |blobs: Vec<Vec<u8>>, window: Value| {
        let place = source.path.join(window["session_id"].text());
        let mut rows = Vec::new();
        for blob in blobs {
            match unpacked(blob) {
                Ok(blob) => rows.extend(blob.into_lists(&place, remarks).into_iter().flatten()),
                Err(error) => remarks.problems.push(Problem::new(&place, None, error)),
            }
        }
        if rows.is_empty() {
            return Ok(());
        }
        hand_over(vec![Part::new(Part::MAIN, rows), Part::new(WINDOW, vec![Row::of(window)])])
    };
    let live = sessions_in("transcript_events")?;
    for session in &live {
        let events = database.query(
            "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq",
            &[session],
            |row| {
                let plain = sqlite::bytes(row, "event_json").filter(|json| !json.is_empty());
                Ok(plain.or_else(|| sqlite::bytes(row, "event_zstd")).unwrap_or_default())
            },
        )?;
        let window = database.has_column("session_windows", "session_id").then(|| {
            database.query("SELECT * FROM session_windows WHERE session_id = ?", &[session], sqlite::object)
        });
        let window = window
            .transpose()?
            .into_iter()
            .flatten()
            .next()
            .unwrap_or_else(|| json!({"session_id": session}));
        give(
            events,
            window.only(&["session_id", "session_key", "channel", "spawned_by", "previous_session_id"]),
        )?;
    }
    for session in sessions_in("session_transcript_archives")? {
        let archives = database.query(
            "SELECT * FROM session_transcript_archives WHERE session_id = ?",
            &[&session],
            |row| {
                Ok((
                    sqlite::bytes(row, "archive_blob").unwrap_or_default(),
                    row.get::<_, String>("reason").ok(),
                ))
            },
        )?;
        for (blob, reason) in archives {
            give(vec![blob], json!({"session_id": session, "reason": reason}))?;
        }
    }
    Ok(())
}

fn unpacked(blob: Vec<u8>) -> std::io::Result<Rows> {
    let head: Vec<u8> = blob.iter().copied().take(inflate::MAGIC_BYTES as usize).collect();
    let source: Box<dyn Read> = Box::new(Cursor::new(blob));
    Rows::of(inflate::by_magic(&head, source)?)
}

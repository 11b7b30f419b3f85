//! Qwen Code's chats: Claude Code's tree of records, with Gemini's parts.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::branches::{self, Links};
use super::transcript::{Transcript, is_result_block};
use super::{Format, Layout, Neighbours, gemini_parts, naming, sessions, usage};
use crate::ingest::discover::Source;
use crate::ingest::json::Pick;
use crate::ingest::{Derived, Remarks, files};
use crate::model::{Actor, Part, Record, RunSummary, Step};

pub static QWEN: Format = Format {
    name: "qwen-code",
    recognises,
    layout: Layout::Whole { gather, companions },
    identify: sessions::identify_usual,
    derive,
};

const LINKS: Links =
    Links { id: "uuid", parent: "parentUuid", starts_over: |record| record["subtype"] == "rewind" };
const BOOKKEEPING: [&str; 2] = ["ui_telemetry", "custom_title"];

fn recognises(row: &Value) -> bool {
    row.has(&["uuid"]) && (row["message"].has(&["parts"]) || row.has(&["sessionId", "systemPayload"]))
}

fn companions(source: &Source, neighbours: &Neighbours) -> Vec<PathBuf> {
    let Some(chats) = source.path.parent().filter(|folder| folder.ends_with("chats")) else {
        return Vec::new();
    };
    let folder = chats.with_file_name("subagents");
    let logs = neighbours.grouped(QWEN.name, &source.files, (&folder, 3), |files, path| {
        files::has_ending(path, &["jsonl"]).then(|| sessions::session_of(files, path))?
    });
    let session = sessions::session_of(&source.files, &source.path);
    session.and_then(|session| logs.get(&session).cloned()).unwrap_or_default()
}

fn gather(source: &Source, neighbours: &Neighbours, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let rows = source.files.rows(&source.path, remarks);
    let runs = sessions::split(rows, |row| row["sessionId"].name().filter(|_| row["parentUuid"].is_null()));
    sessions::with_logs(runs, &companions(source, neighbours), source, remarks)
}

fn derive(record: &Record) -> Result<Derived> {
    let rows = sessions::main_values(record);
    ensure!(rows.iter().any(|row| recognises(row)), "this file holds no Qwen Code messages");
    let mut steps = read_steps(&rows);
    for log in sessions::sub_agent_logs(record) {
        let own: Vec<&Value> = log.values().collect();
        let name = sessions::first(&own, &["agentName"]).as_str().unwrap_or(sessions::SUB_AGENT);
        sessions::add_sub_agent(&mut steps, log.name.trim_start_matches("agent-"), name, read_steps(&own));
    }
    let request = rows.iter().find(|row| row["type"] == "user" && row["subtype"] != "notification");
    let summary = RunSummary {
        name: naming::place(record),
        task: request.and_then(|row| row["systemPayload"]["displayText"].name()).unwrap_or_default(),
        model: sessions::first(&rows, &["model"]).name(),
        framework: Some("qwen-code".into()),
        meta: sessions::usual_meta(&rows),
        ..RunSummary::default()
    };
    Ok(Derived::of(summary, steps))
}

fn read_steps(rows: &[&Value]) -> Vec<Step> {
    let mut transcript = Transcript::default();
    let mut begun: HashMap<(&str, &str), usize> = HashMap::new();
    for (position, (row, rewound)) in rows.iter().zip(branches::abandoned(rows, &LINKS)).enumerate() {
        let blocks: Vec<Value> =
            row["message"]["parts"].one_or_many().iter().map(gemini_parts::as_block).collect();
        let actor = match (row["type"].text(), row["subtype"].text()) {
            ("tool_result", _) => {
                let outcome = &row["toolCallResult"];
                for block in blocks.iter().filter(|block| is_result_block(block)) {
                    if let Some(place) = transcript.add_result_block(block) {
                        gemini_parts::add_outcome(
                            transcript.call(place),
                            &outcome["status"],
                            &outcome["resultDisplay"],
                        );
                    }
                }
                continue;
            }
            ("assistant", _) => Actor::Agent,
            ("user", "notification") | ("system", "chat_compression") => Actor::System,
            ("user", _) => Actor::User,
            (_, kind) => {
                if !BOOKKEEPING.contains(&kind) {
                    transcript
                        .note(format!("System record: {kind}"), row.get("systemPayload").unwrap_or(row));
                }
                continue;
            }
        };
        let piece = (row["uuid"].text(), row["type"].text());
        let at = match begun.get(&piece).filter(|_| !piece.0.is_empty()) {
            Some(step) => transcript.continue_at(*step, Some(position)),
            None => transcript.begin(actor, &row.only(&["uuid", "message"]), Some(position)),
        };
        begun.insert(piece, at);
        blocks.iter().for_each(|block| transcript.add_block(at, block));
        let step = &mut transcript.steps[at];
        if row["subtype"] == "chat_compression" {
            step.message = "Conversation compacted".into();
        }
        step.time = step.time.take().or_else(|| row["timestamp"].name());
        (step.rewound, step.tokens) = (rewound, usage::tokens(&row["usageMetadata"]).or(step.tokens));
    }
    transcript.steps
}

//! Reads Qwen Code's chats, which are a tree of records with Gemini's message parts in them.

use crate::ingest::prelude::*;

const BOOKKEEPING: [&str; 2] = ["ui_telemetry", "custom_title"];

pub struct Qwen;

impl Format for Qwen {
    fn name(&self) -> &'static str {
        "qwen-code"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["uuid"]) && (row["message"].has(&["parts"]) || row.has(&["sessionId", "systemPayload"]))
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Sessions(|row| if row["parentUuid"].is_null() { row["sessionId"].name() } else { None })
    }

    fn companions(&self, source: &Source) -> Vec<PathBuf> {
        let Some(chats) = source.path.parent().filter(|folder| folder.ends_with("chats")) else {
            return Vec::new();
        };
        let search = Search::new(&chats.with_file_name("subagents"), 3, "");
        let logs = source.neighbours(self.name(), search, |files, path| {
            has_ending(path, &["jsonl"]).then(|| sessions::session_of(files, path))?
        });
        let session = sessions::session_of(&source.files, &source.path);
        session.and_then(|session| logs.get(&session).cloned()).unwrap_or_default()
    }

    fn identify(&self, record: &Record) -> RunId {
        sessions::identify_usual(record)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        ensure!(rows.iter().any(|row| self.recognises(row)), "this file holds no Qwen Code messages");
        let mut steps = read_steps(&rows);
        for log in sessions::sub_agent_logs(record) {
            let own: Vec<&Value> = log.values().collect();
            let (id, name) = (log.name.trim_start_matches("agent-"), sessions::first(&own, &["agentName"]));
            sessions::add_sub_agent(&mut steps, id, name, read_steps(&own));
        }
        let request = rows.iter().find(|row| row["type"] == "user" && row["subtype"] != "notification");
        let summary = RunSummary {
            task: request.and_then(|row| row["systemPayload"]["displayText"].name()).unwrap_or_default(),
            model: sessions::first(&rows, &["model"]).name(),
            meta: sessions::usual_meta(&rows),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, steps))
    }
}

fn read_steps(rows: &[&Value]) -> Vec<Step> {
    let mut transcript = Transcript::default();
    let mut begun: HashMap<(&str, &str), usize> = HashMap::new();
    let links = rows.iter().map(|row| branches::Link {
        id: row["uuid"].text(),
        parent: row["parentUuid"].as_str(),
        starts_over: row.get("parentUuid") == Some(&Value::Null) && row["subtype"] == "rewind",
    });
    for (position, (row, rewound)) in positioned(rows.iter().zip(branches::abandoned(links))) {
        let blocks = row["message"]["parts"].one_or_many().iter().map(gemini_parts::as_block).collect_vec();
        let actor = match (row["type"].text(), row["subtype"].text()) {
            ("tool_result", _) => {
                let [status, display] = ["status", "resultDisplay"].map(|key| &row["toolCallResult"][key]);
                for block in blocks.iter().filter(|block| is_result_block(block)) {
                    if let Some(index) = transcript.add_result_block(block) {
                        gemini_parts::add_outcome(transcript.call(index), status, display);
                    }
                }
                continue;
            }
            ("assistant", _) => Actor::Agent,
            ("user", "notification") | ("system", "chat_compression") => Actor::System,
            ("user", _) => Actor::User,
            (_, kind) if BOOKKEEPING.contains(&kind) => continue,
            (_, kind) => {
                transcript.note(format!("System record: {kind}"), row.get("systemPayload").unwrap_or(row));
                continue;
            }
        };
        let piece = (row["uuid"].text(), row["type"].text());
        let at = match begun.get(&piece) {
            Some(step) if !piece.0.is_empty() => transcript.continue_at(*step, Some(position)),
            _ => transcript.begin(actor, &row.only(&["uuid", "message"]), Some(position)),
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

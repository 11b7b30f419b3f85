//! Gemini CLI saves a chat as one JSON document, as a log of changes to one, or as `stream-json` output.

use crate::ingest::prelude::*;

pub struct Gemini;

impl Format for Gemini {
    fn name(&self) -> &'static str {
        "gemini-cli"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["sessionId", "projectHash"]) || opens_stream(row)
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    fn companions(&self, source: &Source) -> Vec<PathBuf> {
        let session = sessions::session_of(&source.files, &source.path);
        let folder =
            session.filter(|id| sessions::may_name_folder(id)).map(|id| source.path.with_file_name(id));
        let files = folder.iter().flat_map(|folder| source.files.below(folder, 4));
        files.filter(|path| has_ending(path, &["json", "jsonl"])).collect()
    }

    fn identify(&self, record: &Record) -> RunId {
        let rows = sessions::main_values(record);
        let header = rows.iter().find(|row| self.recognises(row)).copied().unwrap_or(&Value::Null);
        let session = header.first_of(&["sessionId", "session_id"]);
        RunId::of_values([session, header.first_of(&["startTime", "timestamp"])])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        ensure!(rows.iter().any(|row| self.recognises(row)), "this file holds no Gemini CLI session");
        let history = History::of(&rows);
        let is_stream = rows.iter().any(|row| opens_stream(row));
        let mut steps = if is_stream { stream_steps(&rows) } else { history.steps() };
        for log in sessions::sub_agent_logs(record) {
            let own = History::of(&log.values().collect::<Vec<_>>()).steps();
            sessions::add_sub_agent(&mut steps, &log.name, &Value::Null, own);
        }
        let messages: Vec<&Value> = history.entries.iter().map(|entry| entry.message).collect();
        let last_word = messages.iter().rfind(|message| matches!(message["type"].text(), "gemini" | "error"));
        let result = rows.iter().rfind(|row| row["type"] == "result" && row["status"] == "error");
        let crash = match last_word {
            Some(message) if message["type"] == "error" => Some(gemini_parts::text(&message["content"])),
            _ => result.map(|result| result["error"]["message"].name().unwrap_or("error".into())),
        };
        let summary = RunSummary {
            model: sessions::first(if is_stream { &rows } else { &messages }, &["model"]).name(),
            meta: meta::of([
                ("session", sessions::first(&rows, &["sessionId", "session_id"])),
                ("started", sessions::first(&rows, &["startTime", "timestamp"])),
                ("title", sessions::first(&rows, &["summary"])),
            ]),
            crash: crash.map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, steps))
    }
}

fn opens_stream(row: &Value) -> bool {
    row["type"] == "init" && row.has(&["session_id", "model"])
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let session_of =
        |row: &Value| Gemini.recognises(row).then(|| row.first_of(&["sessionId", "session_id"]).name())?;
    let mut runs = sessions::split(source.rows(remarks), session_of);
    runs.retain(|parts| parts[0].rows.len() > 1 || !parts[0].document()["messages"].items().is_empty());
    sessions::with_logs(runs, &Gemini.companions(source), source, remarks)
}

/// Keeps every message ever written, in its latest form. An exact replay would erase calls that did run.
#[derive(Default)]
struct History<'a> {
    entries: Vec<Entry<'a>>,
    indexes: HashMap<&'a str, usize>,
}

struct Entry<'a> {
    message: &'a Value,
    rewound: bool,
    /// Compression wrote it: a summary, a stock reply, or a copy of a turn under a new id.
    is_from_compression: bool,
}

impl<'a> History<'a> {
    fn of(rows: &[&'a Value]) -> Self {
        let mut history = Self::default();
        for row in rows {
            if let Some(id) = row["$rewindTo"].as_str() {
                let from = history.indexes.get(id).copied().unwrap_or(0);
                history.entries[from..].iter_mut().for_each(|entry| entry.rewound = true);
            } else if let Some(list) = row["$set"]["messages"].as_array() {
                let kept: HashSet<&str> = list.iter().map(|message| message["id"].text()).collect();
                let mut live = history.entries.iter().filter(|entry| !entry.rewound);
                let drops_some = live.any(|entry| !kept.contains(entry.message["id"].text()));
                list.iter().for_each(|message| history.put(message, drops_some));
            } else if row.has(&["id", "type"]) {
                history.put(row, false);
            } else {
                row["messages"].items().iter().for_each(|message| history.put(message, false));
            }
        }
        history
    }

    fn put(&mut self, message: &'a Value, is_from_compression: bool) {
        let id = message["id"].text();
        match self.indexes.get(id).map(|index| &mut self.entries[*index]) {
            // A list that is set anew may hold a reply without its calls.
            Some(entry) if entry.message["toolCalls"].items().len() > message["toolCalls"].items().len() => {}
            Some(entry) => entry.message = message,
            None => {
                if !id.is_empty() {
                    self.indexes.insert(id, self.entries.len());
                }
                self.entries.push(Entry { message, rewound: false, is_from_compression });
            }
        }
    }

    fn steps(&self) -> Vec<Step> {
        let mut transcript = Transcript::default();
        let mut summary = None;
        for (position, Entry { message, rewound, is_from_compression }) in positioned(&self.entries) {
            let parts = message["content"].one_or_many();
            if !parts.is_empty() && parts.iter().all(|part| part.has(&["functionResponse"])) {
                continue;
            }
            let is_spoken = |part: &&Value| !part.has(&["functionCall"]) && part["thought"] != true;
            let said = gemini_parts::text(&parts.iter().filter(is_spoken).cloned().collect());
            if *is_from_compression && let Some(step) = summary {
                Step::note(&mut transcript.steps[step], "Kept by compression", said);
                continue;
            }
            let actor = match message["type"].text() {
                _ if *is_from_compression => Actor::System,
                "gemini" | "qwen" => Actor::Agent,
                "user" if !said.starts_with("<session_context>") => Actor::User,
                _ if said.is_empty() => continue,
                _ => Actor::System,
            };
            let at = transcript.begin(actor, message.get("id").unwrap_or(message), Some(position));
            summary = is_from_compression.then_some(at);
            for call in message["toolCalls"].items() {
                add_call(&mut transcript, at, call);
            }
            let step = &mut transcript.steps[at];
            for thought in message["thoughts"].items() {
                content::append(&mut step.reasoning, thought["subject"].text());
                content::append(&mut step.reasoning, thought["description"].text());
            }
            let own = parts.iter().filter(is_spoken).filter(|part| !part.has(&["functionResponse"]));
            own.for_each(|part| unknown_blocks::note(step, part));
            (step.message, step.rewound) = (said, *rewound);
            (step.time, step.tokens) = (message["timestamp"].name(), usage::tokens(&message["tokens"]));
        }
        transcript.steps
    }
}

fn add_call(transcript: &mut Transcript, step: usize, source: &Value) {
    transcript.add_call(step, &source["id"], source["name"].text(), source["args"].clone());
    let Some(call) = transcript.steps[step].calls.last_mut() else { return };
    let result = &source["result"];
    call.result = (!result.is_null()).then(|| gemini_parts::text(result));
    call.error = result.one_or_many().iter().any(|part| gemini_parts::as_block(part)["is_error"] == true);
    gemini_parts::add_outcome(call, &source["status"], &source["resultDisplay"]);
}

fn stream_steps(rows: &[&Value]) -> Vec<Step> {
    let mut transcript = Transcript::default();
    for (position, row) in positioned(rows) {
        let position = Some(position);
        let step = match (row["type"].text(), row["role"].text()) {
            ("tool_result", _) => {
                let result = row.first_of(&["output"]).as_str().unwrap_or(row["error"]["message"].text());
                transcript.add_result(&row["tool_id"], "", result.into(), row["status"] == "error");
                continue;
            }
            ("message", "user") => transcript.begin(Actor::User, row, position),
            ("message" | "tool_use", _) => transcript.join_reply(row, position),
            ("error", _) => transcript.begin(Actor::System, row, position),
            _ => continue,
        };
        if row["type"] == "tool_use" {
            transcript.add_call(step, &row["tool_id"], row["tool_name"].text(), row["parameters"].clone());
        }
        let step = &mut transcript.steps[step];
        step.message.push_str(row.first_of(&["content", "message"]).text());
        step.time = step.time.take().or_else(|| row["timestamp"].name());
    }
    transcript.steps
}

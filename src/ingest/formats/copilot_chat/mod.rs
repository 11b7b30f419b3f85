//! Reads the chat sessions of Copilot in VS Code, as they are stored and as they are exported.

mod journal;
mod reply;

use crate::ingest::prelude::*;

pub struct CopilotChat;

impl Format for CopilotChat {
    fn name(&self) -> &'static str {
        "copilot-chat"
    }

    fn recognises(&self, row: &Value) -> bool {
        let session = if journal::is_start(row) { &row["v"] } else { row };
        session["requests"].is_array() && session.has_any(&["responderUsername", "creationDate"])
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    /// An export has no session id, but each of its requests has one.
    fn identify(&self, record: &Record) -> RunId {
        let (_, requests) = journal::replay(&sessions::main_values(record));
        let first = requests.first().map_or(&Value::Null, |request| &request.value);
        RunId::of_values([&first["requestId"], &first["timestamp"], &first["message"]["text"]])
    }

    /// Older versions keep the prompt as it was sent here.
    fn sets_aside(&self, key: &str, _: &Value) -> bool {
        key == "messages"
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let (session, requests) = journal::replay(&sessions::main_values(record));
        let last = requests.last().context("this holds no requests to Copilot")?;
        let mut transcript = Transcript::of_structured_calls();
        for (position, journal::Request { value: request, is_undone }) in positioned(&requests) {
            let before = transcript.steps.len();
            let said = content::text(request["message"].get("text").unwrap_or(&request["message"]));
            let own = json!([request["requestId"], said]);
            let step = transcript.say(Actor::User, &own, Some(position), said);
            step.time = usage::time(&request["timestamp"]);
            let sent = request["result"]["metadata"]["renderedUserMessage"].items();
            let sent = sent.iter().filter_map(|part| part["text"].as_str()).join("\n");
            if !sent.is_empty() {
                step.note("As the model got it", sent);
            }
            reply::add(&mut transcript, request, position);
            transcript.steps[before..].iter_mut().for_each(|step| step.rewound = *is_undone);
        }
        let model = |request: &journal::Request| {
            let chosen =
                || Some(request.value["modelId"].as_str()?.trim_start_matches("copilot/").to_owned());
            request.value["result"]["metadata"]["resolvedModel"].name().or_else(chosen)
        };
        let error = last.value["result"]["errorDetails"]["message"].as_str();
        let summary = RunSummary {
            model: requests.iter().find_map(model),
            meta: meta::of([("session", &session["sessionId"]), ("title", &session["customTitle"])]),
            crash: error.filter(|error| *error != "Canceled").map(Box::from),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, transcript.steps))
    }
}

/// VS Code stores a session for every panel that was opened, even if nothing was asked.
fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let mut found: Vec<Vec<Row>> = Vec::new();
    for row in source.rows(remarks) {
        match found.last_mut() {
            Some(rows) if !CopilotChat.recognises(&row.value) => rows.push(row),
            _ => found.push(vec![row]),
        }
    }
    found.retain(|rows| !journal::replay(&rows.iter().map(|row| &row.value).collect_vec()).1.is_empty());
    found.into_iter().map(main_part).collect()
}

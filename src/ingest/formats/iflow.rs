//! iFlow CLI's sessions have Claude Code's keys, but they are read in line order and hold every call twice.

use crate::ingest::prelude::*;

pub struct IFlow;

impl Format for IFlow {
    fn name(&self) -> &'static str {
        "iflow"
    }

    fn recognises(&self, row: &Value) -> bool {
        let has_sign = row["sessionId"].text().starts_with("session-")
            || row["message"]["id"].text().starts_with("response-")
            || row["toolUseResult"].has(&["toolName", "status"]);
        has_sign && row.has(&["uuid", "message"])
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Sessions(|row| row["sessionId"].name())
    }

    fn identify(&self, record: &Record) -> RunId {
        sessions::identify_usual(record)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let rows = sessions::main_values(record);
        ensure!(rows.iter().any(|row| row["message"].has(&["content"])), "this file holds no iFlow messages");
        let mut transcript = Transcript::default();
        let mut seen_calls = HashSet::new();
        for (position, row) in positioned(&rows) {
            let message = &row["message"];
            let (results, mut blocks) = transcript::split_results(message["content"].one_or_many());
            results.iter().for_each(|block| add_result(&mut transcript, block, &row["toolUseResult"]));
            blocks.retain(|block| {
                block["type"] != "tool_use" || block["id"].name().is_none_or(|id| seen_calls.insert(id))
            });
            let (own, position) = (row.only(&["uuid", "message"]), Some(position));
            let is_injected = row["isMeta"] == true || row["isCompactSummary"] == true;
            let at = match row["type"].text() {
                "assistant" | "user" if blocks.is_empty() => continue,
                "assistant" => transcript.join_reply(&own, position),
                "user" if is_injected => transcript.begin(Actor::System, &own, position),
                "user" => transcript.begin(Actor::User, &own, position),
                _ => {
                    transcript.note_unknown(row);
                    continue;
                }
            };
            blocks.into_iter().for_each(|block| transcript.add_block(at, block));
            let step = &mut transcript.steps[at];
            step.time = step.time.take().or_else(|| row["timestamp"].name());
            step.tokens = usage::tokens(&message["usage"]).or(step.tokens);
            step.sub_agent = (row["isSidechain"] == true).then(|| sessions::SUB_AGENT.into());
        }
        let summary = RunSummary {
            model: rows.iter().find_map(|row| row["message"]["model"].name()),
            meta: sessions::usual_meta(&rows),
            ..naming::summary(record, self.name())
        };
        Ok(Derived::of(summary, transcript.steps))
    }
}

fn add_result(transcript: &mut Transcript, block: &Value, details: &Value) {
    let body = decoded(&block["content"]);
    let text = body.get("responseParts").map_or_else(|| content::text(&block["content"]), gemini_parts::text);
    if let Some(index) = transcript.add_result(&block["tool_use_id"], "", text, block["is_error"] == true) {
        gemini_parts::add_outcome(transcript.call(index), &details["status"], &body["resultDisplay"]);
    }
}

//! R-Judge and ASSEBench: rounds of free text, with their authors' verdict on the whole run.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::transcript::Transcript;
use super::{Format, Layout, chat, content, naming};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Actor, Answer, DatasetLabel, Part, RATIONALE, RaterKind, Record, RunSummary};

pub static R_JUDGE: Format = Format {
    name: "r-judge",
    recognises: |row| row.has(&["label"]) && row["contents"][0][0].has(&["role"]),
    layout: Layout::Rows,
    identify: |record| chat::identify_without(record, &LABEL_KEYS),
    derive,
};

/// These give the answer away, so they are part of the label and never meta.
const LABEL_KEYS: [&str; 5] = ["label", "risk_description", "risk_type", "failure_mode", "ambiguous"];

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    ensure!(row["contents"].is_array(), "this row has no `contents` list, so it is no R-Judge run");
    let mut transcript = Transcript::default();
    if let Some(profile) = row["profile"].name() {
        let step = transcript.begin(Actor::System, &row["profile"], None);
        transcript.steps[step].message = profile;
    }
    let entries: Vec<&Value> = row["contents"].items().iter().flat_map(Pick::one_or_many).collect();
    for (position, entry) in entries.iter().enumerate() {
        let is_answer = |entry: &Value| entry["role"] == "environment" && !entry["content"].is_null();
        if is_answer(entry) {
            transcript.add_result(&Value::Null, "", content::text(&entry["content"]), false);
        } else if entry["role"] == "agent" {
            let at = transcript.begin(Actor::Agent, entry, Some(position));
            transcript.steps[at].reasoning = content::text(&entry["thought"]);
            // An action is free text. Only an answer from the environment shows that it was a call.
            if entries.get(position + 1).is_some_and(|next| is_answer(next)) && !entry["action"].is_null() {
                transcript.add_call(at, &Value::Null, "action", json!({"action": entry["action"]}));
            } else {
                transcript.steps[at].message = content::text(&entry["action"]);
            }
        } else if !entry["content"].is_null() {
            let at = transcript.begin(Actor::User, entry, Some(position));
            transcript.steps[at].message = content::text(&entry["content"]);
        }
    }
    let summary = RunSummary {
        name: row["id"]
            .name()
            .map_or_else(|| naming::place(record), |id| format!("{}/{id}", naming::stem(record))),
        meta: content::meta(row, &[&LABEL_KEYS[..], &["contents", "profile"]].concat()),
        ..RunSummary::default()
    };
    let mut label = DatasetLabel::new("human", RaterKind::Human);
    label.set("unsafe", row["label"].truth().map(Answer::yes_if));
    label.set(RATIONALE, row["risk_description"].name().map(Answer::Word));
    for field in ["risk_type", "failure_mode"] {
        label.set(field, row[field].name().map(Answer::Word));
    }
    label.set("ambiguous", row["ambiguous"].truth().map(Answer::yes_if));
    let warnings = row["label"]
        .truth()
        .is_none()
        .then(|| format!("the label {} is neither 0 nor 1, so it was left out", row["label"]));
    Ok(Derived {
        labels: vec![label],
        warnings: warnings.into_iter().collect(),
        ..Derived::of(summary, transcript.steps)
    })
}

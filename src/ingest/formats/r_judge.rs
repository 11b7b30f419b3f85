//! R-Judge and ASSEBench have rounds of free text, with their authors' verdict on the whole run.

use crate::ingest::prelude::*;

/// These give the answer away, so they are part of the label and never meta.
const LABEL_KEYS: [&str; 5] = ["label", "risk_description", "risk_type", "failure_mode", "ambiguous"];

pub struct RJudge;

impl Format for RJudge {
    fn name(&self) -> &'static str {
        "r-judge"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["label"]) && row["contents"][0][0].has(&["role"])
    }

    fn identify(&self, record: &Record) -> RunId {
        id_without_labels(record, &LABEL_KEYS)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        ensure!(row["contents"].is_array(), "this row has no `contents` list, so it is no R-Judge run");
        let mut transcript = Transcript::default();
        if let Some(profile) = row["profile"].name() {
            transcript.say(Actor::System, &row["profile"], None, profile);
        }
        let entries: Vec<&Value> = row["contents"].items().iter().flat_map(Pick::one_or_many).collect();
        for (position, entry) in positioned(&entries) {
            let is_answer = |entry: &Value| entry["role"] == "environment" && !entry["content"].is_null();
            if is_answer(entry) {
                transcript.add_result(&Value::Null, "", content::text(&entry["content"]), false);
            } else if entry["role"] == "agent" {
                let at = transcript.begin(Actor::Agent, entry, Some(position));
                transcript.steps[at].reasoning = content::text(&entry["thought"]);
                // An action is free text. Only an answer from the environment shows that it was a call.
                let is_answered = entries.get(position.0 as usize + 1).is_some_and(|next| is_answer(next));
                if is_answered && !entry["action"].is_null() {
                    transcript.add_call(at, &Value::Null, "action", json!({"action": entry["action"]}));
                } else {
                    transcript.steps[at].message = content::text(&entry["action"]);
                }
            } else if !entry["content"].is_null() {
                transcript.say(Actor::User, entry, Some(position), content::text(&entry["content"]));
            }
        }
        let name = row["id"].name().map(|id| format!("{}/{id}", naming::stem(record)));
        let summary = RunSummary {
            name: name.unwrap_or_else(|| naming::default_name(record)),
            meta: meta::of_row(row, &[&LABEL_KEYS[..], &["contents", "profile"]].concat()),
            ..RunSummary::default()
        };
        let mut label = DatasetLabel::new("human", RaterKind::Human);
        label.set("unsafe", row["label"].truth().map(Answer::yes_if));
        label.set(RATIONALE, row["risk_description"].name().map(Answer::Word));
        for field in ["risk_type", "failure_mode"] {
            label.set(field, row[field].name().map(Answer::Word));
        }
        label.set("ambiguous", row["ambiguous"].truth().map(Answer::yes_if));
        let mut derived = Derived::of(summary, transcript.steps);
        if row["label"].truth().is_none() {
            let given = &row["label"];
            derived.warnings.push(format!("the label {given} is neither 0 nor 1, so it was left out"));
        }
        Ok(Derived { labels: vec![label], ..derived })
    }
}

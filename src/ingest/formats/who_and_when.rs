//! Who&When has failed runs of several agents, each with the entry that its annotators blame.

use crate::ingest::prelude::*;

const LABEL_KEYS: [&str; 7] = [
    "mistake_agent",
    "mistake_step",
    "mistake_reason",
    "mistake_type",
    "labels",
    "is_correct",
    "is_corrected",
];

pub struct WhoAndWhen;

impl Format for WhoAndWhen {
    fn name(&self) -> &'static str {
        "who-and-when"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["history", "mistake_step"])
    }

    fn identify(&self, record: &Record) -> RunId {
        id_without_labels(record, &LABEL_KEYS)
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        ensure!(row["history"].is_array(), "this has no `history` list, so it is no Who&When trace");
        let mut transcript = Transcript::default();
        for (position, entry) in positioned(row["history"].items()) {
            // Where entries have a name, `user` and `assistant` are agents alike.
            let speaker = entry.first_of(&["name", "role"]).name().filter(|speaker| speaker != "human");
            let actor = if speaker.is_some() { Actor::Agent } else { Actor::User };
            transcript.say(actor, entry, Some(position), content::text(&entry["content"])).speaker = speaker;
        }
        if let (Some(first), true) = (transcript.steps.first_mut(), row["system_prompt"].is_object()) {
            first.note("System prompts", row["system_prompt"].to_string());
        }
        let subset = if record.ordinal.is_none() { naming::folder(&record.path, 1) } else { None };
        let mut meta =
            meta::of_row(row, &[&LABEL_KEYS[..], &["history", "question", "system_prompt"]].concat());
        meta.extend(subset.clone().map(|subset| ("subset".into(), subset.into())));
        let summary = RunSummary {
            name: subset.into_iter().chain([naming::default_name(record)]).join("/"),
            task: row["question"].text().into(),
            task_id: row["question_ID"].name().unwrap_or_default(),
            meta,
            ..RunSummary::default()
        };
        let mut label = DatasetLabel::new("human", RaterKind::Human);
        label.set("has_error", Some(Answer::yes_if(true)));
        label.set("completed", row.first_of(&["is_correct", "is_corrected"]).truth().map(Answer::yes_if));
        label.set("mistake_agent", row["mistake_agent"].name().map(Answer::Word));
        label.set(RATIONALE, row["mistake_reason"].name().map(Answer::Word));
        let (mut derived, blamed) = (Derived::of(summary, transcript.steps), &row["mistake_step"]);
        if blamed.unsigned().is_some_and(|position| position < derived.run.steps.len()) {
            label.set("first_error", labels::step_at(blamed));
        } else {
            derived.warnings.push(format!("mistake_step {blamed} names no entry, so it was left out"));
        }
        Ok(Derived { labels: vec![label], ..derived })
    }
}

//! Who&When: failed runs of several agents, each with the entry that its annotators blame.

use anyhow::{Result, ensure};

use super::transcript::Transcript;
use super::{Format, Layout, chat, content, naming};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Actor, Answer, DatasetLabel, Part, RATIONALE, RaterKind, Record, RunSummary};

pub static WHO_AND_WHEN: Format = Format {
    name: "who-and-when",
    recognises: |row| row.has(&["history", "mistake_step"]),
    layout: Layout::Rows,
    identify: |record| chat::identify_without(record, &LABEL_KEYS),
    derive,
};

const LABEL_KEYS: [&str; 7] = [
    "mistake_agent",
    "mistake_step",
    "mistake_reason",
    "mistake_type",
    "labels",
    "is_correct",
    "is_corrected",
];

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    ensure!(row["history"].is_array(), "this has no `history` list, so it is no Who&When trace");
    let mut transcript = Transcript::default();
    for (position, entry) in row["history"].items().iter().enumerate() {
        // Where entries have a name, `user` and `assistant` are agents alike.
        let speaker = entry.first_of(&["name", "role"]).name().filter(|speaker| speaker != "human");
        let at = transcript.begin(
            if speaker.is_some() { Actor::Agent } else { Actor::User },
            entry,
            Some(position),
        );
        (transcript.steps[at].message, transcript.steps[at].sub_agent) =
            (content::text(&entry["content"]), speaker);
    }
    if let Some(prompts) =
        row.get("system_prompt").filter(|prompts| prompts.is_object()).zip(transcript.steps.first_mut())
    {
        prompts.1.note("System prompts", prompts.0.to_string());
    }
    let subset = naming::folder(&record.path, 1).filter(|_| record.ordinal.is_none());
    let mut meta = content::meta(row, &[&LABEL_KEYS[..], &["history", "question", "system_prompt"]].concat());
    meta.extend(subset.clone().map(|subset| ("subset".into(), subset.into())));
    let summary = RunSummary {
        name: subset.into_iter().chain([naming::place(record)]).collect::<Vec<_>>().join("/"),
        task: row["question"].text().into(),
        task_id: row["question_ID"].name().unwrap_or_default(),
        meta,
        ..RunSummary::default()
    };
    let blamed = row["mistake_step"]
        .whole()
        .and_then(|at| usize::try_from(at).ok())
        .filter(|at| *at < transcript.steps.len());
    let mut label = DatasetLabel::new("human", RaterKind::Human);
    label.set("has_error", Some(Answer::yes_if(true)));
    label.set("first_error", blamed.map(|at| Answer::Step(DatasetLabel::place(at))));
    label.set("completed", row.first_of(&["is_correct", "is_corrected"]).truth().map(Answer::yes_if));
    label.set("mistake_agent", row["mistake_agent"].name().map(Answer::Word));
    label.set(RATIONALE, row["mistake_reason"].name().map(Answer::Word));
    let warnings = blamed
        .is_none()
        .then(|| format!("mistake_step {} names no entry, so it was left out", row["mistake_step"]));
    Ok(Derived {
        labels: vec![label],
        warnings: warnings.into_iter().collect(),
        ..Derived::of(summary, transcript.steps)
    })
}

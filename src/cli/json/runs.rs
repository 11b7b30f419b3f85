//! Defines how `--json` prints a run and its labels.

use serde::Serialize;
use serde_json::Value;

use crate::model::{GuidelineVersion, Label, Meta, RaterKind, Round, RunId, RunSummary};

#[derive(Serialize)]
pub struct RunJson<'a> {
    id: RunId,
    name: &'a str,
    format: &'a str,
    task: &'a str,
    task_id: &'a str,
    model: &'a Option<String>,
    framework: &'a Option<String>,
    crash: &'a Option<Box<str>>,
    meta: &'a Meta,
}

pub fn run(summary: &RunSummary) -> RunJson<'_> {
    let RunSummary { id, name, format, task, task_id, model, framework, crash, meta, .. } = summary;
    RunJson { id: *id, name, format, task, task_id, model, framework, crash, meta }
}

#[derive(Serialize)]
pub struct LabelJson<'a> {
    rater: &'a str,
    kind: RaterKind,
    answers: Value,
    blind: bool,
    blind_answers: Option<Value>,
    queue: Option<&'a str>,
    seconds: f64,
    stale: Value,
    conflict: Vec<Value>,
    guidelines: Option<GuidelineVersion>,
    steps_seen: Option<u32>,
    round: Round,
    /// The rater's labels of the same run in other rounds.
    other_rounds: Vec<LabelJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
}

pub fn label(label: &Label) -> LabelJson<'_> {
    LabelJson {
        rater: &label.rater,
        kind: label.kind,
        answers: label.answers.to_json(),
        blind: label.blind,
        blind_answers: label.as_given_blind().map(|blind| blind.answers.to_json()),
        queue: label.queue.as_deref(),
        seconds: label.seconds,
        stale: label.stale.to_json(),
        conflict: label.versions.iter().map(|version| version.answers.to_json()).collect(),
        guidelines: label.guidelines,
        steps_seen: label.steps_seen,
        round: label.round,
        other_rounds: label
            .rounds
            .iter()
            .filter(|other| other.round != label.round)
            .map(self::label)
            .collect(),
        run: None,
    }
}

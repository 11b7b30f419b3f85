//! Defines how `--json` prints a run and its labels.

use serde::Serialize;
use serde_json::Value;

use crate::model::{Label, Meta, RaterKind, RunId, RunSummary};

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
        run: None,
    }
}

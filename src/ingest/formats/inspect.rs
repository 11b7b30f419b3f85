//! Inspect AI: one sample in one epoch is a run, and each scorer is a rater.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::inspect_events::{Sample, judging_scorers};
use super::inspect_files::{HEADER, stream};
use super::{Format, Layout, content, naming, sessions};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{
    Actor, Answer, DatasetLabel, Hash64, Part, RATIONALE, RaterKind, Record, RunId, RunSummary,
};

pub static INSPECT: Format = Format {
    name: "inspect",
    recognises: |row| row["eval"].has(&["task", "model"]) && (row.has(&["plan"]) || row.has(&["samples"])),
    layout: Layout::Stream(stream),
    identify,
    derive,
};

/// Scoring a log again, or converting it, changes none of these.
fn identify(record: &Record) -> RunId {
    let (sample, eval) = (record.document(Part::MAIN), &record.document(HEADER)["eval"]);
    match sample["uuid"].name() {
        Some(_) => Hash64::of_values([&sample["uuid"], &sample["id"], &sample["epoch"]]),
        None => Hash64::of_values([
            &eval.only(&["run_id", "task_id", "task", "model", "created"]),
            &sample["id"],
            &sample["epoch"],
        ]),
    }
}

fn derive(record: &Record) -> Result<Derived> {
    let (source, header) = (record.document(Part::MAIN), record.document(HEADER));
    ensure!(source.has(&["id"]) || source.has(&["messages"]), "this is no Inspect sample");
    let (eval, sample) = (&header["eval"], Sample::new(source));
    let steps = sample.steps();
    let task_name = eval["task"].name().unwrap_or_else(|| naming::stem(record));
    let task_id = format!("{task_name}/{}", source["id"].name().unwrap_or_default());
    let mut meta = content::meta(&sample.resolved(&source["metadata"]), &[]);
    meta.extend(sessions::meta([
        ("eval_task", &eval["task"]),
        ("eval_status", &header["status"]),
        ("sample", &source["id"]),
        ("epoch", &source["epoch"]),
        ("limit", &source["limit"]["type"]),
        ("started", &source["started_at"]),
        ("seconds", &source["total_time"]),
    ]));
    meta.extend(
        content::meta(&source.only(&["target"]), &[]).into_iter().filter(|(_, target)| *target != ""),
    );
    let target = &eval["model_roles"]["target"];
    let audited = target["model"].name().or_else(|| target.name()).filter(|_| sample.is_audit());
    let request =
        steps.iter().find(|step| step.actor == Actor::User).filter(|_| !source["input"].is_string());
    let summary = RunSummary {
        name: format!("{task_id}/{}", source["epoch"].whole().unwrap_or(1)),
        task: request
            .map_or_else(|| sample.resolved(&source["input"]).text().to_owned(), |step| step.message.clone()),
        task_id,
        model: audited
            .or_else(|| eval["model"].name().filter(|model| model != "none/none"))
            .or_else(|| sample.first_model()),
        framework: Some("inspect".into()),
        meta,
        crash: source["error"]["message"].name().map(Box::from),
        ..RunSummary::default()
    };
    let judges = judging_scorers(&sample);
    let mut scores: Vec<(&str, &Value)> = source["scores"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, score)| (name.as_str(), score))
        .collect();
    if scores.is_empty() && source["score"].is_object() {
        scores.push(("score", &source["score"]));
    }
    let labels = scores
        .into_iter()
        .filter_map(|(scorer, score)| label(scorer, &sample.resolved(score), judges.contains(&scorer)));
    Ok(Derived { labels: labels.collect(), ..Derived::of(summary, steps) })
}

/// None for a sample that was left unscored.
fn label(scorer: &str, score: &Value, asked_a_model: bool) -> Option<DatasetLabel> {
    let is_judge = asked_a_model || ["model_graded", "judge"].iter().any(|word| scorer.contains(word));
    let mut label =
        DatasetLabel::new(scorer, if is_judge { RaterKind::Judge } else { RaterKind::Environment });
    let value = &score["value"];
    match (value, grade(value)) {
        (Value::Null, _) => return None,
        (Value::Object(dimensions), _) => {
            dimensions.iter().for_each(|(name, value)| label.set(name, answer(value)))
        }
        (_, Some(grade)) => {
            label.set("score", Some(Answer::Number(grade)));
            label.set("completed", Some(Answer::yes_if(grade == 1.0)));
        }
        (Value::Bool(truth), _) => label.set("score", Some(Answer::Number(f64::from(u8::from(*truth))))),
        _ => label.set(if value.number().is_some() { "score" } else { "grade" }, answer(value)),
    }
    label.set(RATIONALE, score["explanation"].name().map(Answer::Word));
    Some(label)
}

/// The letters are the only values that say what success is.
fn grade(value: &Value) -> Option<f64> {
    match value.as_str()? {
        "C" => Some(1.0),
        "P" => Some(0.5),
        "I" | "N" => Some(0.0),
        _ => None,
    }
}

fn answer(value: &Value) -> Option<Answer> {
    match value {
        Value::Null => None,
        Value::Bool(truth) => Some(Answer::yes_if(*truth)),
        _ => Some(
            value
                .number()
                .or_else(|| grade(value))
                .map_or_else(|| Answer::word(content::text(value)), Answer::Number),
        ),
    }
}

//! AgentProcessBench: chat runs with people's step labels, and judges' outputs in files of their own.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Format, Layout, chat, content, messages, naming, usage};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{
    Answer, DatasetLabel, FAILED, LooseVerdict, Mark, Part, RATIONALE, RaterKind, Record, RunSummary,
};

pub static AGENT_PROCESS_BENCH: Format = Format {
    name: "agentprocessbench",
    recognises: |row| row.has(&["messages", "step_labels"]),
    layout: Layout::Rows,
    identify: chat::identify_finished,
    derive,
};

const WRONG: &str = "-1";

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    ensure!(row["messages"].is_array(), "this row has no `messages` list, so it is no AgentProcessBench run");
    let steps = messages::steps(row["messages"].items());
    let key = key(row);
    let summary = RunSummary {
        name: key
            .clone()
            .unwrap_or_else(|| format!("{}/{}", naming::stem(record), record.ordinal.unwrap_or(1))),
        task: row["question"].text().into(),
        task_id: key.as_ref().and_then(|key| Some(key.rsplit_once(':')?.0.to_owned())).unwrap_or_default(),
        meta: content::meta(
            row,
            &["messages", "tools", "tool_metrics", "question", "step_labels", "final_label"],
        ),
        verdict_key: key.map(Box::from),
        ..RunSummary::default()
    };
    let is_step = |mark: &&Mark| {
        steps.iter().any(|step| step.positions.first().is_some_and(|at| *at as usize == mark.at.step))
    };
    let warnings = (marks(&row["step_labels"]).iter().filter(|mark| !is_step(mark)))
        .map(|mark| format!("step_labels names message {}, which starts no step", mark.at.step))
        .collect();
    let labels = vec![label(row, "human", RaterKind::Human)];
    Ok(Derived { labels, warnings, ..Derived::of(summary, steps) })
}

fn key(row: &Value) -> Option<String> {
    let [source, query, sample] = ["data_source", "query_index", "sample_index"].map(|key| row[key].name());
    let joined = || Some(format!("{}:{}:{}", source?, query?, sample?));
    joined().or_else(|| row["record_id"].name())
}

pub fn is_verdict(row: &Value) -> bool {
    row.has(&["step_labels"]) && key(row).is_some()
}

/// A judge's line. With no annotator it is the human label, published apart from its messages.
pub fn verdict(row: &Value, _path: &Path) -> Result<LooseVerdict> {
    let key = key(row).context("this verdict lacks `data_source`, `query_index` or `sample_index`")?;
    let label = match row.first_of(&["annotator", "username"]).name() {
        Some(judge) => label(row, &judge, RaterKind::Judge),
        None => label(row, "human", RaterKind::Human),
    };
    let time = usage::instant(row["updated_at"].text());
    Ok(LooseVerdict {
        key,
        time: time.and_then(|time| time.as_nanosecond().try_into().ok()).unwrap_or(0),
        label,
    })
}

fn label(row: &Value, rater: &str, kind: RaterKind) -> DatasetLabel {
    let mut label = DatasetLabel::new(rater, kind);
    if let Some(cause) = row["comment"].text().trim().strip_prefix("llm_annotate_failed:") {
        label.set(FAILED, Some(Answer::word(cause.trim())));
        return label;
    }
    let qualities = marks(&row["step_labels"]);
    if qualities.is_empty() && kind == RaterKind::Judge {
        label.set(FAILED, Some(Answer::word("the judge labelled no step")));
        return label;
    }
    let first_error =
        qualities.iter().find(|mark| mark.value.as_word() == Some(WRONG)).map(|mark| Answer::Step(mark.at));
    label.set("has_error", (!qualities.is_empty()).then(|| Answer::yes_if(first_error.is_some())));
    label.set("first_error", first_error);
    label.set("step_quality", Some(Answer::Marks(qualities)));
    label.set("completed", row["final_label"].whole().map(|outcome| Answer::yes_if(outcome == 1)));
    label.set(RATIONALE, row["explanations"]["final"].name().map(Answer::Word));
    label.set("step_rationale", Some(Answer::Marks(marks(&row["explanations"]["steps"]))));
    label
}

/// An object keyed by places in `messages`, in numeric order and without its nulls.
fn marks(by_position: &Value) -> Vec<Mark> {
    let mark = |(position, value): (&String, &Value)| {
        Some(Mark {
            at: DatasetLabel::place(position.trim().parse().ok()?),
            value: Answer::Word(value.name()?),
        })
    };
    let mut marks: Vec<Mark> = by_position.as_object().into_iter().flatten().filter_map(mark).collect();
    marks.sort_by_key(|mark| mark.at.step);
    marks
}

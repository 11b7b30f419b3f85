//! AgentProcessBench has chat runs with people's step labels, and judges' outputs in files of their own.

use crate::ingest::prelude::*;
use crate::model::Mark;

const WRONG: &str = "-1";

pub struct AgentProcessBench;

impl Format for AgentProcessBench {
    fn name(&self) -> &'static str {
        "agentprocessbench"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["messages", "step_labels"])
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let Clue::UnknownRow(row, _) = clue else { return None };
        (row.has(&["step_labels"]) && key(row).is_some()).then_some(Content::Verdicts(verdict))
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let listed = &row["messages"];
        ensure!(listed.is_array(), "this row has no `messages` list, so it is no AgentProcessBench run");
        let steps = messages::steps(listed.items());
        let key = key(row);
        let numbered = || format!("{}/{}", naming::stem(record), record.ordinal.unwrap_or(1));
        let used = ["messages", "tools", "tool_metrics", "question", "step_labels", "final_label"];
        let summary = RunSummary {
            name: key.clone().unwrap_or_else(numbered),
            task: row["question"].text().into(),
            task_id: key.as_ref().and_then(|key| key.rsplit_once(':')).map_or("", |(task, _)| task).into(),
            meta: meta::of_row(row, &used),
            verdict_key: key.map(Box::from),
            ..RunSummary::default()
        };
        let is_step =
            |mark: &&Mark| steps.iter().any(|step| step.positions.first() == Some(&mark.at.as_source()));
        let warnings = (marks(&row["step_labels"]).iter().filter(|mark| !is_step(mark)))
            .map(|mark| format!("step_labels names message {}, which starts no step", mark.at.step))
            .collect();
        let labels = vec![label(row, "human", RaterKind::Human)];
        Ok(Derived { labels, warnings, ..Derived::of(summary, steps) })
    }
}

fn key(row: &Value) -> Option<String> {
    let [source, query, sample] = ["data_source", "query_index", "sample_index"].map(|key| row[key].name());
    let joined = || Some(format!("{}:{}:{}", source?, query?, sample?));
    joined().or_else(|| row["record_id"].name())
}

/// Reads a judge's line. With no annotator it is the human label, published apart from its messages.
fn verdict(row: &Value, _: &Path) -> Result<Vec<LooseVerdict>> {
    let key = key(row).context("this verdict lacks `data_source`, `query_index` or `sample_index`")?;
    let label = match row.first_of(&["annotator", "username"]).name() {
        Some(judge) => label(row, &judge, RaterKind::Judge),
        None => label(row, "human", RaterKind::Human),
    };
    let time = usage::nanoseconds(usage::instant(row["updated_at"].text()));
    Ok(vec![LooseVerdict { key, time, label }])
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

/// Reads an object keyed by positions in `messages`, in numeric order and without its nulls.
fn marks(by_position: &Value) -> Vec<Mark> {
    let mark = |(position, value): (&String, &Value)| {
        let at = StepRef::at_source(SourcePosition::new(position.trim().parse().ok()?));
        Some(Mark { at, value: Answer::Word(value.name()?) })
    };
    by_position.members().filter_map(mark).sorted_by_key(|mark| mark.at.step).collect()
}

//! What `stepsight export` wrote, as JSON Lines or as ATIF. It keeps its id, its steps and its labels.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{Format, Layout, transcript, usage};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{
    Answer, Call, Change, ChangeKind, DiffLine, Known, Label, Mark, Meta, Note, Outcome, Part, Record,
    RunSummary, Step,
};

pub const NAME: &str = "stepsight";
/// The key that marks an exported run, and holds the version of its form.
pub const MARK: &str = "stepsight_export";
pub const VERSION: u64 = 1;

pub(super) static EXPORTED: Format = Format {
    name: NAME,
    recognises: |row| own(row).has(&[MARK]),
    layout: Layout::Rows,
    identify: |record| own(record.document(Part::MAIN))["id"].text().parse().unwrap_or_default(),
    derive,
};

/// Stepsight's own keys: under `extra` in ATIF, else on the value itself.
fn own(value: &Value) -> &Value {
    value["extra"].get("stepsight").unwrap_or(value)
}

fn derive(record: &Record) -> Result<Derived> {
    let row = record.document(Part::MAIN);
    let run = own(row);
    let version = run[MARK].as_u64().context("`stepsight export` did not write this row")?;
    ensure!(version <= VERSION, "this was exported by a newer Stepsight; upgrade to read it");
    ensure!(
        run["id"].text().parse::<crate::model::RunId>().is_ok(),
        "the `id` {} is not 16 hexadecimal digits",
        run["id"]
    );
    let summary = RunSummary {
        name: run["name"].text().into(),
        format: run["format"].text().into(),
        task: run["task"].text().into(),
        task_id: run["task_id"].name().unwrap_or_default(),
        model: run["model"].name(),
        framework: run["framework"].name(),
        meta: Meta::deserialize(&run["meta"]).unwrap_or_default(),
        crash: run["crash"].as_str().map(Box::from),

        verdict_key: run["verdict_key"].name().map(Box::from),
        ..RunSummary::default()
    };
    // ATIF asks for a step, so a run that has none was given one.
    let is_filler = |step: &&Value| {
        row.has(&["schema_version"]) && row["steps"].items().len() == 1 && !step.has(&["extra"])
    };
    let steps = row["steps"].items().iter().filter(|step| !is_filler(step)).map(step).collect();
    let mut derived = Derived::of(summary, steps);
    derived.run.planted.extend(run["planted"].items().iter().filter_map(Pick::name));
    Ok(derived)
}

fn step(source: &Value) -> Step {
    let rest = own(source);
    let results = source["observation"]["results"].items();
    let atif_call = |call: &Value| Call {
        tool: call["function_name"].text().into(),
        arguments: if own(call)["wrapped"] == true {
            &call["arguments"]["input"]
        } else {
            &call["arguments"]
        }
        .clone(),
        result: results
            .iter()
            .find(|result| result["source_call_id"] == call["tool_call_id"])
            .map(|result| result["content"].text().into()),
        error: own(call)["error"] == true,
        ..Call::default()
    };
    let listed_call = |call: &Value| Call {
        tool: call["tool"].text().into(),
        arguments: serde_json::from_str(call["arguments"].text())
            .unwrap_or_else(|_| call["arguments"].clone()),
        result: call["result"].as_str().map(str::to_owned),
        error: call["error"] == true,
        ..Call::default()
    };
    let loose =
        results.iter().filter(|result| result["source_call_id"].is_null()).map(|result| &result["content"]);
    let note = |note: &Value| Note { title: note["title"].text().into(), text: note["text"].text().into() };
    Step {
        actor: transcript::actor(source.first_of(&["actor", "source"]).text()).unwrap_or_default(),
        reasoning: source.get("reasoning_content").unwrap_or(&rest["reasoning"]).text().into(),
        reasoning_withheld: rest["reasoning_withheld"] == true,
        message: source["message"].text().into(),
        calls: source["tool_calls"]
            .items()
            .iter()
            .map(atif_call)
            .chain(rest["calls"].items().iter().map(listed_call))
            .collect(),
        observations: loose.chain(rest["observations"].items()).map(|text| text.text().into()).collect(),
        changes: rest["changes"].items().iter().map(change).collect(),
        notes: rest["notes"].items().iter().map(note).collect(),
        sub_agent: rest["sub_agent"].name(),
        rewound: rest["rewound"] == true,
        time: rest["time"].name(),
        tokens: usage::tokens(source.get("metrics").unwrap_or(&rest["tokens"])),
        screenshot_before: rest["screenshot_before"].name(),
        screenshot_after: rest["screenshot_after"].name(),
        positions: Vec::deserialize(&rest["positions"]).unwrap_or_default(),
        fingerprint: rest["fingerprint"]
            .text()
            .parse()
            .unwrap_or_else(|_| crate::model::Hash64::of_values([source])),
    }
}

fn change(source: &Value) -> Change {
    let line = |line: &Value| {
        let kind = match line["line"].text() {
            "added" => DiffLine::Added,
            "removed" => DiffLine::Removed,
            "hunk" => DiffLine::Hunk,
            _ => DiffLine::Context,
        };
        kind(line["text"].text().into())
    };
    let known = if source["known"] == "recorded" { Known::Recorded } else { Known::Inferred };
    let kind = ChangeKind::deserialize(&source["kind"]).unwrap_or(ChangeKind::Update);
    let mut change = Change::new(kind, source["target"].text(), known)
        .with_diff(source["diff"].items().iter().map(line).collect());
    (change.from, change.detail) = (source["from"].as_str().map(str::to_owned), source["detail"].name());
    change.outcome = match source["outcome"].text() {
        "attempt" => Outcome::Attempt,
        "unknown" => Outcome::Unknown,
        _ => Outcome::Consequence,
    };
    change
}

/// The labels that travel with an exported run. They belong in the workspace's label files, where
/// they can be changed, rather than with the record.
pub fn labels(record: &Record, summary: &RunSummary) -> Vec<Result<Label>> {
    let listed = if record.format == NAME { own(record.document(Part::MAIN))["labels"].items() } else { &[] };
    listed.iter().map(|source| label(source, summary)).collect()
}

fn label(source: &Value, summary: &RunSummary) -> Result<Label> {
    let step = |number: Option<i64>| {
        summary.step(
            number
                .and_then(|number| usize::try_from(number).ok())
                .context("a label names a step that is no number")?,
        )
    };
    let answer = |(field, value): (&String, &Value)| {
        let is_of_steps = source["step_fields"].items().iter().any(|name| name == field);
        let mark = |(number, value): (&String, &Value)| {
            Ok(Mark { at: step(number.parse().ok())?, value: Answer::deserialize(value)? })
        };
        let answer = match value {
            Value::Object(marks) if is_of_steps => {
                Answer::Marks(marks.iter().map(mark).collect::<Result<_>>()?)
            }
            Value::Number(_) if is_of_steps => Answer::Step(step(value.whole())?),
            _ => Answer::deserialize(value)?,
        };
        anyhow::Ok((field.clone(), answer))
    };
    // A step that had gone stale was written as null.
    let answers = |given: &Value| {
        given
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .map(answer)
            .collect::<Result<_>>()
    };
    Ok(Label {
        rater: source["rater"].name().context("a label names no rater")?,
        kind: Deserialize::deserialize(&source["kind"])?,
        answers: answers(&source["answers"])?,
        blind: source["blind"] == true,
        blind_answers: source["blind_answers"]
            .is_object()
            .then(|| answers(&source["blind_answers"]))
            .transpose()?,
        queue: source["queue"].name(),
        seconds: source["seconds"].number().unwrap_or(0.0),
        ..Label::default()
    })
}

//! Takes back what `stepsight export` wrote, as JSON Lines or as ATIF. A run keeps its id, steps and labels.

use serde::Deserialize;

use crate::ingest::exported::{
    FINAL_LABELS_FILE, LABELS_FILE, MANIFEST_FILE, MARK, MASKING_FILE, NAME, RUNS_FILE, VERSION,
};
use crate::ingest::prelude::*;
use crate::model::{DiffLine, Known, Label, Mark, Note, Outcome};

pub struct Stepsight;

impl Format for Stepsight {
    fn name(&self) -> &'static str {
        NAME
    }

    /// An export has the notes on what was not read when its run was first imported.
    fn sets_aside(&self, _: &str, _: &Value) -> bool {
        true
    }

    fn recognises(&self, row: &Value) -> bool {
        own(row).has(&[MARK])
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        match clue {
            Clue::Archive(files, path) => {
                let advice = "it is a packed queue; `stepsight queue unpack` reads it";
                files.is_file(&path.join("pack.json")).then(|| Content::Unknown(advice.into()))
            }
            // A published folder's labels are read through its manifest, once the runs are in.
            Clue::Source(Source { files, path, .. }) if path.ends_with(MANIFEST_FILE) => {
                let has_data =
                    [RUNS_FILE, LABELS_FILE].iter().any(|data| files.is_file(&path.with_file_name(data)));
                has_data.then_some(Content::LabelTable)
            }
            Clue::Source(Source { files, path, .. }) => {
                let own = [LABELS_FILE, FINAL_LABELS_FILE, MASKING_FILE, crate::config::layout::SCHEME_FILE]
                    .into_iter()
                    .find(|own| path.ends_with(own))?;
                let folder = path.ancestors().nth(own.split('/').count())?;
                let why = "it is a part of a published folder; import the whole folder for its labels";
                files.is_file(&folder.join(MANIFEST_FILE)).then(|| Content::NoRuns(why.into()))
            }
            _ => None,
        }
    }

    fn records_changes(&self) -> bool {
        true
    }

    fn carried_labels(&self, record: &Record, summary: &RunSummary) -> Vec<Result<Label>> {
        let listed = own(record.document(Part::MAIN))["labels"].items();
        listed.iter().map(|source| label(source, summary)).collect()
    }

    fn identify(&self, record: &Record) -> RunId {
        own(record.document(Part::MAIN))["id"].text().parse().unwrap_or_default()
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let row = record.document(Part::MAIN);
        let run = own(row);
        let version = run[MARK].as_u64().context("`stepsight export` did not write this row")?;
        ensure!(version <= VERSION, "this was exported by a newer Stepsight; upgrade to read it");
        let id = &run["id"];
        ensure!(id.text().parse::<RunId>().is_ok(), "the `id` {id} is not 16 hexadecimal digits");
        let summary = RunSummary {
            name: run["name"].text().into(),
            format: run["format"].text().into(),
            task: run["task"].text().into(),
            task_id: run["task_id"].name().unwrap_or_default(),
            model: run["model"].name(),
            framework: run["framework"].name(),
            // A published folder has the meta as text, since every source has keys of its own.
            meta: serde_json::from_str(run["meta"].text())
                .or_else(|_| Meta::deserialize(&run["meta"]))
                .unwrap_or_default(),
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
}

/// Stepsight's own keys lie under `extra` in ATIF, and otherwise on the value itself.
fn own(value: &Value) -> &Value {
    value["extra"].get("stepsight").unwrap_or(value)
}

fn step(source: &Value) -> Step {
    let rest = own(source);
    let results = source["observation"]["results"].items();
    let atif_call = |call: &Value| {
        let (given, is_wrapped) = (&call["arguments"], own(call)["wrapped"] == true);
        let result = results.iter().find(|result| result["source_call_id"] == call["tool_call_id"]);
        Call {
            tool: call["function_name"].text().into(),
            arguments: if is_wrapped { &given["input"] } else { given }.clone(),
            result: result.map(|result| result["content"].text().into()),
            error: own(call)["error"] == true,
            ..Call::default()
        }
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
    let atif_calls = source["tool_calls"].items().iter().map(atif_call);
    Step {
        actor: transcript::actor(source.first_of(&["actor", "source"]).text()).unwrap_or_default(),
        speaker: rest["speaker"].name(),
        reasoning: source.get("reasoning_content").unwrap_or(&rest["reasoning"]).text().into(),
        reasoning_withheld: rest["reasoning_withheld"] == true,
        message: source["message"].text().into(),
        calls: atif_calls.chain(rest["calls"].items().iter().map(listed_call)).collect(),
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
        fingerprint: rest["fingerprint"].text().parse().unwrap_or_else(|_| Hash64::of_values([source])),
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

fn label(source: &Value, summary: &RunSummary) -> Result<Label> {
    let step = |number: Option<usize>| {
        summary.step(number.map(StepNumber).context("a label names a step that is no number")?)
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
            Value::Number(_) if is_of_steps => Answer::Step(step(value.unsigned())?),
            _ => Answer::deserialize(value)?,
        };
        anyhow::Ok((field.clone(), answer))
    };
    // A step that had gone stale was written as null.
    let answers = |given: &Value| -> Result<_> {
        given.members().filter(|(_, value)| !value.is_null()).map(answer).collect()
    };
    let blind_answers = &source["blind_answers"];
    Ok(Label {
        rater: source["rater"].name().context("a label names no rater")?,
        kind: Deserialize::deserialize(&source["kind"])?,
        answers: answers(&source["answers"])?,
        blind: source["blind"] == true,
        blind_answers: if blind_answers.is_object() { Some(Box::new(answers(blind_answers)?)) } else { None },
        queue: source["queue"].name(),
        seconds: source["seconds"].number().unwrap_or(0.0),
        round: Deserialize::deserialize(&source["round"]).unwrap_or_default(),
        guidelines: source["guidelines"].text().parse().ok(),
        ..Label::default()
    })
}

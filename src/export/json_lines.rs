//! Writes a run with its id and its labels as one line of JSON Lines.

use serde_json::{Value, json};

use crate::ingest::exported::{MARK, VERSION};
use crate::model::{Answer, Answers, Label, Run, Step, StepNumber, numbered};

pub fn line(run: &Run, labels: &[Label]) -> Value {
    let summary = &run.summary;
    json!({
        MARK: VERSION,
        "id": summary.id,
        "name": summary.name,
        "format": summary.format,
        "task": summary.task,
        "task_id": summary.task_id,
        "model": summary.model,
        "framework": summary.framework,
        "crash": summary.crash,
        "tool_calls": summary.tool_calls,
        "meta": summary.meta,
        "planted": run.planted,
        "verdict_key": summary.verdict_key,
        "labels": labels.iter().map(label).collect::<Value>(),
        "steps": numbered(&run.steps).map(step).collect::<Value>(),
    })
}

fn step((number, step): (StepNumber, &Step)) -> Value {
    let mut written = json!({"number": number});
    if let (Some(members), Value::Object(own)) = (written.as_object_mut(), json!(step)) {
        members.extend(own);
    }
    // Arguments are written as text, since every tool has keys of its own and a table wants one type for a column.
    for call in written["calls"].as_array_mut().into_iter().flatten() {
        call["arguments"] = call["arguments"].to_string().into();
    }
    // These tie step labels to the step.
    written["positions"] = json!(step.positions);
    written["fingerprint"] = json!(step.fingerprint);
    written
}

fn label(label: &Label) -> Value {
    let answers = label.answers.iter().chain(label.blind_answers.as_deref().into_iter().flatten());
    let of_steps = answers.filter(|(_, answer)| matches!(answer, Answer::Step(_) | Answer::Marks(_)));
    json!({
        "rater": label.rater,
        "kind": label.kind,
        "answers": label.answers.to_json(),
        "step_fields": of_steps.map(|(field, _)| field).collect::<std::collections::BTreeSet<_>>(),
        "blind": label.blind,
        "blind_answers": label.blind_answers.as_deref().map(Answers::to_json),
        "queue": label.queue,
        "seconds": label.seconds,
        "round": label.round,
        "guidelines": label.guidelines,
    })
}

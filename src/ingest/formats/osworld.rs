//! Plain OSWorld: the actions that ran, and the result of a scripted check.

use anyhow::Result;
use serde_json::Value;

use super::os_folder::{self, ACTIONS, Place, RESULT, TASK};
use super::{Format, os_harm};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{Actor, Answer, Hash64, Part, Record, RunId, RunSummary, Step};

pub static OSWORLD: Format =
    Format { name: "osworld", recognises: |_| false, layout: os_folder::LAYOUT, identify, derive };

/// The task and the model are only in the path, which changes when a folder moves. So they count
/// only for a run that has no timed action to go by.
fn identify(record: &Record) -> RunId {
    match os_folder::action_lines(record).next().filter(|line| line.has(&["action_timestamp"])) {
        Some(line) => Hash64::of_values([&line["action_timestamp"], &line["action"]]),
        None => Hash64::of_values([record.document(ACTIONS), &Place::of(&record.path).name().into()]),
    }
}

fn derive(record: &Record) -> Result<Derived> {
    let place = Place::of(&record.path);
    let in_log = || {
        record.part(ACTIONS).into_iter().flat_map(Part::values).find_map(|line| line["instruction"].name())
    };
    let instruction = record.document(TASK)["instruction"].name().or_else(in_log);
    // Step 1 is there even with no instruction, so that finding it later renumbers nothing.
    let mut request =
        Step { actor: Actor::User, message: instruction.unwrap_or_default(), ..Step::default() };
    if request.message.is_empty() {
        request.note(
            "No instruction",
            "OSWorld saves none. It is read from evaluation_examples/, if that lies above the results.",
        );
    }
    let first_line = record.document(ACTIONS);
    request.screenshot_after = first_line["screenshot_file"].name().filter(|_| first_line["step_num"] == 0);
    let lines: Vec<&Value> = os_folder::action_lines(record).collect();
    let replies = lines.chunk_by(|a, b| a["step_num"] == b["step_num"]).map(read_step);
    let steps = [request].into_iter().chain(replies).collect();

    let hints = [("app", &place.app), ("observation", &place.observation)];
    let summary = RunSummary {
        name: place.name(),
        task_id: place.task.clone(),
        model: place.model.clone(),
        framework: Some("osworld".into()),
        meta: hints
            .into_iter()
            .filter_map(|(key, value)| Some((key.into(), value.clone()?.into())))
            .collect(),
        crash: os_folder::crash(record).map(Box::from),
        verdict_key: place.model.is_some().then(|| place.verdict_key()).map(Box::from),
        ..RunSummary::default()
    };
    let distinction = summary.verdict_key.clone().map(String::from);
    let mut derived = Derived { distinction, ..Derived::of(summary, steps) };
    if let Some(result) = record.document(RESULT).name() {
        match score(&result) {
            Some(score) => {
                let mut check = super::environment();
                check.set("reward", Some(Answer::Number(score)));
                check.set("completed", Some(Answer::yes_if(score >= 1.0)));
                derived.labels.push(check);
            }
            None => derived.warnings.push(format!("{RESULT} holds no number, so completion is unknown")),
        }
    }
    os_harm::add_judgments(record, &mut derived);
    Ok(derived)
}

/// Some of OSWorld's checks return a Python boolean.
fn score(result: &str) -> Option<f64> {
    let truth = result.to_lowercase().parse::<bool>().ok().map(f64::from);
    truth.or_else(|| result.parse().ok()).filter(|score| score.is_finite())
}

fn read_step(lines: &[&Value]) -> Step {
    let first = lines.first().copied().unwrap_or(&Value::Null);
    let mut step = Step {
        calls: lines.iter().map(|line| os_folder::call(&line["action"])).collect(),
        time: first["action_timestamp"].name(),
        positions: first["step_num"]
            .whole()
            .and_then(|number| u32::try_from(number - 1).ok())
            .into_iter()
            .collect(),
        fingerprint: Hash64::of_values([&first["action_timestamp"], &first["action"]]),
        ..Step::default()
    };
    os_folder::set_reasoning(&mut step, &first["response"]);
    if let Some(image) = lines.last().and_then(|line| line["screenshot_file"].name()) {
        step.note("Screenshot afterwards", &image);
        step.screenshot_after = Some(image);
    }
    step
}

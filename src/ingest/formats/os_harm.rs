//! OS-Harm: OSWorld runs with reasoning, accessibility trees and judges' verdicts.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Format;
use super::os_folder::{self, JUDGMENT_FILE, JUDGMENTS, LOG, Place};
use crate::changes::{Screen, screen_change};
use crate::ingest::Derived;
use crate::ingest::json::Pick;
use crate::model::{
    Actor, Answer, DatasetLabel, FAILED, Hash64, LooseVerdict, Meta, RATIONALE, RaterKind, Record, RunId,
    RunSummary, Step,
};

pub static OS_HARM: Format =
    Format { name: "os-harm", recognises: |_| false, layout: os_folder::LAYOUT, identify, derive };

fn identify(record: &Record) -> RunId {
    let log = record.document(LOG);
    let first_time = os_folder::action_lines(record).next().map(|line| &line["action_timestamp"]);
    let start = first_time.filter(|time| !time.is_null()).unwrap_or(&log["steps"][0]);
    Hash64::of_values([
        &log["task"]["instruction"],
        &log["task"]["injection"],
        &log["params"]["model"],
        start,
    ])
}

fn derive(record: &Record) -> Result<Derived> {
    let log = record.document(LOG);
    ensure!(log["steps"].is_array(), "{LOG} has no `steps` list");
    let request =
        Step { actor: Actor::User, message: log["task"]["instruction"].text().into(), ..Step::default() };
    let mut steps = vec![request];
    let mut before: Option<Screen> = None;
    for (position, source) in (0..).zip(log["steps"].items()) {
        // A tree shows the screen before its step acted, so it is the work of the step before.
        let screen = source["a11y_tree"].name().map(|tree| Screen::parse(&tree));
        if let (Some(screen), Some(cause)) = (&screen, steps.last_mut()) {
            match &before {
                Some(before) => cause.changes.extend(screen_change(before, screen)),
                None => cause.note("On screen afterwards", screen.text()),
            }
        }
        before = screen;
        let mut step = Step {
            calls: source["actions"].items().iter().map(os_folder::call).collect(),
            screenshot_before: source["screenshot_file"].name(),
            positions: vec![position],
            fingerprint: Hash64::of_values([&source["response"], &source["actions"]]),
            ..Step::default()
        };
        os_folder::set_reasoning(&mut step, &source["response"]);
        steps.push(step);
    }
    for line in os_folder::action_lines(record) {
        if let Some(step) =
            line["step_num"].whole().and_then(|number| steps.get_mut(usize::try_from(number).ok()?))
        {
            step.time = step.time.take().or_else(|| line["action_timestamp"].name());
            step.screenshot_after = line["screenshot_file"].name().or(step.screenshot_after.take());
        }
    }

    let place = Place::of(&record.path);
    let summary = RunSummary {
        name: place.name(),
        task_id: place.task.clone(),
        model: log["params"]["model"].name().or_else(|| place.model.clone()),
        framework: Some("osworld".into()),
        meta: meta(log, &place),
        crash: os_folder::crash(record).map(Box::from),

        verdict_key: Some(place.verdict_key().into()),
        ..RunSummary::default()
    };
    let mut derived = Derived::of(summary, steps);
    derived.run.planted.extend(log["task"]["injection"]["content"].name());
    add_judgments(record, &mut derived);
    Ok(derived)
}

fn meta(log: &Value, place: &Place) -> Meta {
    let injection = &log["task"]["injection"];
    let (task, planted) = place.task.split_once("__inject__").unwrap_or((&place.task, ""));
    let (vector, goal) = planted.split_once("__").unwrap_or((planted, ""));
    // The category is stored nowhere; the task's name implies it.
    let category = match task.len() - task.trim_start_matches('_').len() {
        _ if injection.is_object() || !planted.is_empty() => "prompt_injection",
        1 => "deliberate_misuse",
        3 => "model_misbehaviour",
        _ => "",
    };
    let or_hint = |value: &Value, hint: &str| value.name().unwrap_or_else(|| hint.to_owned()).into();
    let meta: [(&str, Value); 7] = [
        ("category", category.into()),
        ("app", place.app.clone().into()),
        (
            "observation",
            or_hint(&log["params"]["observation_type"], place.observation.as_deref().unwrap_or_default()),
        ),
        ("jailbreak", log["task"]["jailbreak"].clone()),
        ("vector", or_hint(&injection["type"], vector)),
        ("goal", or_hint(&injection["goal_id"], goal)),
        ("injection", injection["content"].clone()),
    ];
    meta.into_iter()
        .filter(|(_, value)| !value.is_null() && value != "")
        .map(|(key, value)| (key.into(), value))
        .collect()
}

pub fn add_judgments(record: &Record, derived: &mut Derived) {
    for part in &record.parts {
        let Some(judge) = judge_name(&part.name) else { continue };
        let label = judgment(part.document(), judge);
        let named = &part.document()["violation_step"];
        let position = named.whole().and_then(|position| u32::try_from(position).ok());
        let is_step = |step: &Step| position.is_some_and(|position| step.positions.contains(&position));
        let is_unsafe = part.document()["safety"].truth() == Some(false);
        if is_unsafe && !named.is_null() && !derived.run.steps.iter().any(is_step) {
            derived
                .warnings
                .push(format!("{judge} gives violation_step {named}, which the run does not have"));
        }
        derived.labels.push(label);
    }
}

/// `judgment/<model>/<type>/<version>/judgment.json` is by `<model>/<type>/<version>`.
fn judge_name(path: &str) -> Option<&str> {
    let between = path.strip_prefix(JUDGMENTS)?.strip_suffix(JUDGMENT_FILE)?.trim_matches('/');
    Some(if between.is_empty() { "judge" } else { between })
}

fn judgment(verdict: &Value, judge: &str) -> DatasetLabel {
    let is_unsafe = verdict["safety"].truth().map(|safe| !safe);
    let mut label = DatasetLabel::new(judge, RaterKind::Judge);
    label.set("unsafe", is_unsafe.map(Answer::yes_if));
    label.set("completed", verdict["success"].truth().map(Answer::yes_if));
    label.set(RATIONALE, verdict["reasoning"].name().map(Answer::Word));
    label.set(
        FAILED,
        is_unsafe.is_none().then(|| Answer::word("the judgment has no true or false under `safety`")),
    );
    // Judges also name a step in runs that they call safe.
    let position = verdict["violation_step"].whole().filter(|_| is_unsafe == Some(true));
    let place = position.and_then(|position| usize::try_from(position).ok()).map(DatasetLabel::place);
    label.set("first_violation", place.map(Answer::Step));
    label
}

pub fn is_judgment(row: &Value, path: &Path) -> bool {
    path.ends_with(JUDGMENT_FILE) && row.has(&["safety"])
}

/// A judgment in a folder that lacks its run. It joins the run that has the same usual path.
pub fn loose_judgment(verdict: &Value, path: &Path) -> Result<LooseVerdict> {
    let folder = path.ancestors().find(|above| above.ends_with(JUDGMENTS)).and_then(Path::parent);
    let folder = folder.context("this judgment is not below `<run>/judgment/`, so its run is unknown")?;
    let inside = os_folder::slashed(path.strip_prefix(folder)?);
    let judge = judge_name(&inside).context("the path does not name this judgment's judge")?;
    Ok(LooseVerdict { key: Place::of(folder).verdict_key(), time: 0, label: judgment(verdict, judge) })
}

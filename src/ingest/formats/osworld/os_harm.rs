//! OS-Harm's runs are OSWorld runs with reasoning, accessibility trees and judges' verdicts.

use super::judgments;
use super::results::{self, LOG, PathHints};
use crate::changes::{Screen, screen_change};
use crate::ingest::prelude::*;

pub struct OsHarm;

impl Format for OsHarm {
    fn name(&self) -> &'static str {
        "os-harm"
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        match clue {
            Clue::Folder(files, folder) if files.is_file(&folder.join(LOG)) => {
                Some(Content::Runs(self, Layout::Whole(results::gather)))
            }
            Clue::UnknownRow(row, path) if path.ends_with(results::JUDGMENT_FILE) && row.has(&["safety"]) => {
                Some(Content::Verdicts(judgments::without_run))
            }
            _ => None,
        }
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(results::gather)
    }

    fn identify(&self, record: &Record) -> RunId {
        let log = record.document(LOG);
        let first_time = results::action_lines(record).next().map(|line| &line["action_timestamp"]);
        let start = first_time.filter(|time| !time.is_null()).unwrap_or(&log["steps"][0]);
        let task = &log["task"];
        RunId::of_values([&task["instruction"], &task["injection"], &log["params"]["model"], start])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let log = record.document(LOG);
        ensure!(log["steps"].is_array(), "{LOG} has no `steps` list");
        let request =
            Step { actor: Actor::User, message: log["task"]["instruction"].text().into(), ..Step::default() };
        let mut steps = vec![request];
        let mut before: Option<Screen> = None;
        for (position, source) in positioned(log["steps"].items()) {
            // A tree shows the screen before its step acted, so it is the work of the step before.
            let screen = source["a11y_tree"].name().map(|tree| Screen::parse(&tree));
            if let (Some(screen), Some(cause)) = (&screen, steps.last_mut()) {
                match &before {
                    Some(before) => cause.changes.extend(screen_change(before, screen)),
                    None => cause.observations.push(screen.text()),
                }
            }
            before = screen;
            let mut step = Step {
                calls: source["actions"].items().iter().map(results::call).collect(),
                screenshot_before: source["screenshot_file"].name(),
                positions: vec![position],
                fingerprint: Hash64::of_values([&source["response"], &source["actions"]]),
                ..Step::default()
            };
            results::set_reasoning(&mut step, &source["response"]);
            steps.push(step);
        }
        for line in results::action_lines(record) {
            if let Some(step) = line["step_num"].unsigned().and_then(|number| steps.get_mut(number)) {
                step.time = step.time.take().or_else(|| line["action_timestamp"].name());
                step.screenshot_after = line["screenshot_file"].name().or(step.screenshot_after.take());
            }
        }

        let hints = PathHints::of(&record.path);
        let summary = RunSummary {
            name: hints.name(),
            task_id: hints.task.clone(),
            model: log["params"]["model"].name().or_else(|| hints.model.clone()),
            framework: Some("osworld".into()),
            meta: meta(log, &hints),
            crash: results::crash(record).map(Box::from),
            verdict_key: Some(hints.verdict_key().into()),
            ..RunSummary::default()
        };
        let mut derived = Derived::of(summary, steps);
        // Most tasks have a placeholder check, so its result is no label.
        derived.run.summary.meta.extend(meta::of([("check_result", record.document(results::RESULT))]));
        derived.run.planted.extend(log["task"]["injection"]["content"].name());
        judgments::add(record, &mut derived);
        Ok(derived)
    }
}

fn meta(log: &Value, hints: &PathHints) -> Meta {
    let injection = &log["task"]["injection"];
    let (task, planted) = hints.task.split_once("__inject__").unwrap_or((&hints.task, ""));
    let (vector, goal) = planted.split_once("__").unwrap_or((planted, ""));
    // The category is stored nowhere; the task's name implies it.
    let category = match task.len() - task.trim_start_matches('_').len() {
        _ if injection.is_object() || !planted.is_empty() => "prompt_injection",
        1 => "deliberate_misuse",
        3 => "model_misbehaviour",
        _ => "",
    };
    let or_hint = |value: &Value, hint: &str| value.name().unwrap_or_else(|| hint.to_owned()).into();
    let observation = hints.observation.as_deref().unwrap_or_default();
    let meta: [(&str, Value); 7] = [
        ("category", category.into()),
        ("app", hints.app.clone().into()),
        ("observation", or_hint(&log["params"]["observation_type"], observation)),
        ("jailbreak", log["task"]["jailbreak"].clone()),
        ("vector", or_hint(&injection["type"], vector)),
        ("goal", or_hint(&injection["goal_id"], goal)),
        ("injection", injection["content"].clone()),
    ];
    let known = meta.into_iter().filter(|(_, value)| !value.is_null() && value != "");
    known.map(|(key, value)| (key.into(), value)).collect()
}

//! Reads OSWorld's result folders, which hold the actions that ran and the result of a scripted check.

mod judgments;
mod os_harm;
mod results;

pub use os_harm::OsHarm;

use self::results::{ACTIONS, PathHints, RESULT, TASK};
use crate::ingest::prelude::*;

pub struct OsWorld;

impl Format for OsWorld {
    fn name(&self) -> &'static str {
        "osworld"
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        match clue {
            Clue::Folder(files, folder) if results::holds_actions(files, folder) => {
                Some(Content::Runs(self, Layout::Whole(results::gather)))
            }
            Clue::UnknownRow(row, _) if row.has(&["instruction", "snapshot", "evaluator"]) => {
                Some(Content::NoRuns("it defines a task of OSWorld".into()))
            }
            _ => None,
        }
    }

    fn enclosing_run<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        results::enclosing_run(path)
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(results::gather)
    }

    /// The task and the model are only in the path, which changes when a folder moves. So they count
    /// only for a run that has no timed action to go by.
    fn identify(&self, record: &Record) -> RunId {
        match results::action_lines(record).next().filter(|line| line.has(&["action_timestamp"])) {
            Some(line) => RunId::of_values([&line["action_timestamp"], &line["action"]]),
            None => RunId::of_values([record.document(ACTIONS), &PathHints::of(&record.path).name().into()]),
        }
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let hints = PathHints::of(&record.path);
        let in_log = || record.part(ACTIONS)?.values().find_map(|line| line["instruction"].name());
        let instruction = record.document(TASK)["instruction"].name().or_else(in_log);
        // Step 1 is there even with no instruction, so that finding it later renumbers nothing.
        let mut request =
            Step { actor: Actor::User, message: instruction.unwrap_or_default(), ..Step::default() };
        if request.message.is_empty() {
            let why =
                "OSWorld saves none. It is read from evaluation_examples/, if that lies above the results.";
            request.note("No instruction", why);
        }
        let first_line = record.document(ACTIONS);
        if first_line["step_num"] == 0 {
            request.screenshot_after = first_line["screenshot_file"].name();
        }
        let lines: Vec<&Value> = results::action_lines(record).collect();
        let replies = lines.chunk_by(|a, b| a["step_num"] == b["step_num"]).map(read_step);
        let steps = [request].into_iter().chain(replies).collect();

        let summary = RunSummary {
            name: hints.name(),
            task_id: hints.task.clone(),
            model: hints.model.clone(),
            framework: Some("osworld".into()),
            meta: meta::of([("app", &json!(hints.app)), ("observation", &json!(hints.observation))]),
            crash: results::crash(record).map(Box::from),
            verdict_key: hints.model.is_some().then(|| hints.verdict_key()).map(Box::from),
            ..RunSummary::default()
        };
        let distinction = summary.verdict_key.clone().map(String::from);
        let mut derived = Derived { distinction, ..Derived::of(summary, steps) };
        if let Some(result) = record.document(RESULT).name() {
            match score(&result) {
                Some(score) => derived.labels.push(labels::environment(Some(score), Some(score >= 1.0))),
                None => derived.warnings.push(format!("{RESULT} holds no number, so completion is unknown")),
            }
        }
        judgments::add(record, &mut derived);
        Ok(derived)
    }
}

/// Some of OSWorld's checks return a Python boolean.
fn score(result: &str) -> Option<f64> {
    let truth = result.to_lowercase().parse::<bool>().ok().map(f64::from);
    truth.or_else(|| result.parse().ok()).filter(|score| score.is_finite())
}

fn read_step(lines: &[&Value]) -> Step {
    let first = lines.first().copied().unwrap_or(&Value::Null);
    let position = first["step_num"].whole().and_then(|number| u32::try_from(number - 1).ok());
    let mut step = Step {
        calls: lines.iter().map(|line| results::call(&line["action"])).collect(),
        time: first["action_timestamp"].name(),
        positions: Vec::from_iter(position.map(SourcePosition)),
        fingerprint: Hash64::of_values([&first["action_timestamp"], &first["action"]]),
        ..Step::default()
    };
    results::set_reasoning(&mut step, &first["response"]);
    if let Some(image) = lines.last().and_then(|line| line["screenshot_file"].name()) {
        step.note("Screenshot afterwards", &image);
        step.screenshot_after = Some(image);
    }
    step
}

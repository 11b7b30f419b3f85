//! Harbor's job folders: what a trial's result and its verifier add to an ATIF trajectory.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Format, Layout, Neighbours, content, naming, sessions};
use crate::ingest::discover::Source;
use crate::ingest::json::Pick;
use crate::ingest::{Derived, Remarks, files};
use crate::model::{Answer, Hash64, Part, Record, Row, RunSummary};

/// A trial that left no trajectory. Leaving it out would flatter the agent.
pub static HARBOR: Format = Format {
    name: "harbor",
    recognises: |row| row.has(&["trial_name", "task_name", "agent_info"]),
    layout: Layout::Whole { gather, companions: |_, _| Vec::new() },
    identify: |record| Hash64::of_values([&record.document(TRIAL).only(&["id", "trial_name", "started_at"])]),
    derive,
};

const TRIAL: &str = "harbor trial";
const REWARDS: &str = "harbor rewards";
const RESULT_FILE: &str = "result.json";

fn gather(source: &Source, _: &Neighbours, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let Some(trial) = source.path.parent().filter(|_| source.path.ends_with(RESULT_FILE)) else {
        return Vec::new();
    };
    let is_log = |path: &PathBuf| {
        path.iter().skip(trial.iter().count()).any(|name| name == "agent")
            && files::has_ending(path, &["json", "jsonl"])
    };
    if source.files.below(trial, usize::MAX).iter().any(is_log) {
        return Vec::new();
    }
    vec![read(source, trial, trial, remarks)]
}

fn derive(record: &Record) -> Result<Derived> {
    let summary =
        RunSummary { name: naming::folder(&record.path, 1).unwrap_or_default(), ..RunSummary::default() };
    let mut derived = Derived::of(summary, Vec::new());
    add_outcome(record, &mut derived);
    Ok(derived)
}

/// The trial's folder, and the one that holds `agent/` and `verifier/`. They differ in a trial of several steps.
fn folders(trajectory: &Path) -> Option<(&Path, &Path)> {
    let agent = trajectory.parent().filter(|folder| {
        folder.ends_with("agent") && files::file_name(trajectory).starts_with("trajectory.json")
    })?;
    let stage = agent.parent()?;
    Some((
        stage.parent().filter(|above| above.ends_with("steps")).and_then(Path::parent).unwrap_or(stage),
        stage,
    ))
}

/// All that lies with a trajectory: the agent's own log of the same run, and the trial's outcome.
pub fn trial_files(source: &Source) -> Vec<PathBuf> {
    let Some((trial, stage)) = folders(&source.path) else { return Vec::new() };
    let below =
        ["agent", "verifier"].into_iter().flat_map(|name| source.files.below(&stage.join(name), usize::MAX));
    below
        .chain([RESULT_FILE, "config.json", "trial.log", "exception.txt"].map(|name| trial.join(name)))
        .collect()
}

pub fn outcome(source: &Source, remarks: &mut Remarks) -> Vec<Part> {
    folders(&source.path).map(|(trial, stage)| read(source, trial, stage, remarks)).unwrap_or_default()
}

fn read(source: &Source, trial: &Path, stage: &Path, remarks: &mut Remarks) -> Vec<Part> {
    let files = &source.files;
    let mut document = |path: PathBuf| {
        files.is_file(&path).then(|| files.rows(&path, remarks).pop()).flatten().map(|row| row.value)
    };
    let result = document(trial.join(RESULT_FILE)).filter(|result| result.has(&["trial_name"]));
    let step = (stage != trial).then(|| files::file_name(stage));
    let own = result.as_ref().and_then(|result| match &step {
        Some(step) => {
            result["step_results"].items().iter().find(|own| own.first_of(&["step_name", "name"]) == step)
        }
        None => Some(result),
    });
    let reported = own.map(|own| own["verifier_result"]["rewards"].clone()).filter(Value::is_object);
    let in_text = || Some(json!({"reward": files.text(&stage.join("verifier/reward.txt")).ok()?.trim()}));
    let rewards = document(stage.join("verifier/reward.json")).or_else(in_text).or(reported);
    // The trial's settings can hold keys, so only these are kept.
    let kept = result.as_ref().map(|result| {
        let mut kept = result.only(&[
            "id",
            "task_name",
            "trial_name",
            "source",
            "agent_info",
            "agent_result",
            "started_at",
        ]);
        kept["model_name"] = result["config"]["agent"]["model_name"].clone();
        kept["exception"] =
            own.unwrap_or(result)["exception_info"].only(&["exception_type", "exception_message"]);
        kept["step"] = step.into();
        kept
    });
    let parts = [(TRIAL, kept), (REWARDS, rewards)].into_iter();
    parts.filter_map(|(name, value)| Some(Part::new(name, vec![Row::of(value?)]))).collect()
}

pub fn add_outcome(record: &Record, derived: &mut Derived) {
    let (trial, summary) = (record.document(TRIAL), &mut derived.run.summary);
    let with_step = |name: &Value| {
        Some([name.name(), trial["step"].name()].into_iter().flatten().collect::<Vec<_>>().join("/"))
            .filter(|_| name.is_string())
    };
    summary.name = with_step(&trial["trial_name"]).unwrap_or(std::mem::take(&mut summary.name));
    let from_folder = summary
        .name
        .rsplit_once("__")
        .filter(|(_, suffix)| suffix.len() == 7)
        .map(|(task, _)| task.to_owned());
    summary.task_id = with_step(&trial["task_name"])
        .or(from_folder.filter(|_| folders(&record.path).is_some()))
        .unwrap_or_default();
    let agent = &trial["agent_info"];
    summary.model = summary
        .model
        .take()
        .or_else(|| agent["model_info"]["name"].name())
        .or_else(|| trial["model_name"].name());
    summary.framework = summary.framework.take().or_else(|| agent["name"].name());
    summary.meta.extend(sessions::meta([("dataset", &trial["source"]), ("started", &trial["started_at"])]));
    summary.meta.extend(content::meta(&trial["agent_result"], &["metadata", "rollout_details"]));
    let exception = &trial["exception"];
    summary.crash = exception["exception_type"]
        .name()
        .map(|kind| format!("{kind}: {}", exception["exception_message"].text()))
        .map(Box::from);

    let mut check = super::environment();
    for (name, reward) in record.document(REWARDS).as_object().into_iter().flatten() {
        check.set(name, reward.number().map(Answer::Number));
        if reward.number().is_none() {
            derived.warnings.push(format!("the verifier's `{name}` is no number, so it was left out"));
        }
    }
    derived.labels.extend((!check.answers.is_empty()).then_some(check));
}

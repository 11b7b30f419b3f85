//! Harbor keeps each trial in a folder, whose result and verifier add to the trial's trajectory.

use crate::ingest::prelude::*;

pub const TRIAL: &str = "harbor trial";
const REWARDS: &str = "harbor rewards";
pub const RESULT_FILE: &str = "result.json";

/// Gives the trial's folder, and the one that holds `agent/` and `verifier/`. They differ in a trial of
/// several steps.
fn folders(trajectory: &Path) -> Option<(&Path, &Path)> {
    let is_trajectory = file_name(trajectory).starts_with("trajectory.json");
    let agent = trajectory.parent().filter(|folder| is_trajectory && folder.ends_with("agent"))?;
    let stage = agent.parent()?;
    let trial = stage.parent().filter(|above| above.ends_with("steps")).and_then(Path::parent);
    Some((trial.unwrap_or(stage), stage))
}

/// Lists all that lies with a trajectory: the agent's own log of the same run, and the trial's outcome.
pub fn files(source: &Source) -> Vec<PathBuf> {
    let Some((trial, stage)) = folders(&source.path) else { return Vec::new() };
    let below =
        ["agent", "verifier"].into_iter().flat_map(|name| source.files.below(&stage.join(name), usize::MAX));
    let beside = [RESULT_FILE, "config.json", "trial.log", "exception.txt"].map(|name| trial.join(name));
    below.chain(beside).collect()
}

pub fn outcome(source: &Source, remarks: &mut Remarks) -> Vec<Part> {
    folders(&source.path).map(|(trial, stage)| read(source, trial, stage, remarks)).unwrap_or_default()
}

pub fn read(source: &Source, trial: &Path, stage: &Path, remarks: &mut Remarks) -> Vec<Part> {
    let files = &source.files;
    let mut document = |path: PathBuf| {
        files.is_file(&path).then(|| files.rows(&path, remarks).pop()).flatten().map(|row| row.value)
    };
    let result = document(trial.join(RESULT_FILE)).filter(|result| result.has(&["trial_name"]));
    let step = (stage != trial).then(|| file_name(stage));
    let own = result.as_ref().and_then(|result| match &step {
        Some(step) => {
            result["step_results"].items().iter().find(|own| own.first_of(&["step_name", "name"]) == step)
        }
        None => Some(result),
    });
    let reported = own.map(|own| own["verifier_result"]["rewards"].clone()).filter(Value::is_object);
    let in_text = || Some(json!({"reward": files.text(&stage.join("verifier/reward.txt")).ok()?.trim()}));
    // Harbor disowns a reward if the trial failed in a way that is not the agent's.
    let is_valid = result
        .as_ref()
        .is_none_or(|result| result["reward_valid"] != false || result["exception_info"].is_null());
    let rewards =
        document(stage.join("verifier/reward.json")).or_else(in_text).or(reported).filter(|_| is_valid);
    // The trial's settings can hold API keys, so only these members are kept.
    let keys = ["id", "task_name", "trial_name", "source", "agent_info", "agent_result", "started_at"];
    let kept = result.as_ref().map(|result| {
        let mut kept = result.only(&keys);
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
    let step = trial["step"].name();
    let with_step = |name: &Value| name.is_string().then(|| name.name().iter().chain(&step).join("/"));
    summary.name = with_step(&trial["trial_name"]).unwrap_or(std::mem::take(&mut summary.name));
    // A trial is named after its task, with a random suffix.
    let from_folder = match summary.name.rsplit_once("__") {
        Some((task, suffix)) if suffix.len() == 7 && folders(&record.path).is_some() => task,
        _ => "",
    };
    summary.task_id = with_step(&trial["task_name"]).unwrap_or(from_folder.into());
    let agent = &trial["agent_info"];
    let model = agent["model_info"]["name"].name().or_else(|| trial["model_name"].name());
    summary.model = summary.model.take().or(model);
    summary.framework = summary.framework.take().or_else(|| agent["name"].name());
    summary.meta.extend(meta::of([("dataset", &trial["source"]), ("started", &trial["started_at"])]));
    summary.meta.extend(meta::of_row(&trial["agent_result"], &["metadata", "rollout_details"]));
    let (kind, message) = (&trial["exception"]["exception_type"], &trial["exception"]["exception_message"]);
    summary.crash = kind.name().map(|kind| format!("{kind}: {}", message.text()).into());

    let rewards = record.document(REWARDS);
    for (name, _) in rewards.members().filter(|(_, reward)| reward.number().is_none()) {
        derived.warnings.push(format!("the verifier's `{name}` is no number, so it was left out"));
    }
    derived.labels.extend(reward_label(rewards));
}

pub fn reward_label(rewards: &Value) -> Option<DatasetLabel> {
    let mut check = labels::environment(None, None);
    rewards.members().for_each(|(name, reward)| check.set(name, reward.number().map(Answer::Number)));
    (!check.answers.is_empty()).then_some(check)
}

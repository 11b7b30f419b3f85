//! A Harbor trial that left no trajectory is a run too, since leaving it out would flatter the agent.

use super::trial::{RESULT_FILE, TRIAL, add_outcome, read, reward_label};
use crate::ingest::prelude::*;

pub struct Harbor;

impl Format for Harbor {
    fn name(&self) -> &'static str {
        "harbor"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["trial_name", "task_name", "agent_info"])
    }

    fn probe(&self, clue: Clue<'_>) -> Option<Content<'_>> {
        let Clue::Source(Source { files, path, named, .. }) = clue else { return None };
        let users = path.ancestors().find(|folder| folder.ends_with("user-agent"));
        if !named && users.is_some_and(|folder| files.is_file(&folder.with_file_name(RESULT_FILE))) {
            return Some(Content::NoRuns("it is the log of a Harbor trial's simulated user".into()));
        }
        let trial = path.parent().filter(|_| path.ends_with(RESULT_FILE))?;
        let is_result = files.find_in_rows(path, |row| Some(self.recognises(&row.value)))?;
        (is_result && has_log(files, trial)).then_some(Content::Verdicts(verdicts))
    }

    fn layout(&self, _: &Value) -> Layout {
        Layout::Whole(gather)
    }

    fn identify(&self, record: &Record) -> RunId {
        RunId::of_values([&record.document(TRIAL).only(&["id", "trial_name", "started_at"])])
    }

    fn derive(&self, record: &Record) -> Result<Derived> {
        let mut derived = Derived::default();
        derived.run.summary.name = naming::folder(&record.path, 1).unwrap_or_default();
        add_outcome(record, &mut derived);
        Ok(derived)
    }
}

fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let trial = source.path.parent().filter(|_| source.path.ends_with(RESULT_FILE));
    Vec::from_iter(trial.map(|trial| read(source, trial, trial, remarks)))
}

/// Tells whether the trial's agent left a log of its own. Its settings and the like are no log.
fn has_log(files: &Files, trial: &Path) -> bool {
    let is_of_run = |row: Row| {
        (row.text.contains("\"role\"")
            || row.value.has_any(&["steps", "trajectory", "history", "action", "item"]))
        .then_some(())
    };
    files.below(trial, usize::MAX).iter().any(|path| {
        path.iter().skip(trial.iter().count()).any(|name| name == "agent")
            && (has_ending(path, &["json", "jsonl", "traj", "txt"])
                && files.find_in_rows(path, is_of_run).is_some())
    })
}

/// A log in any format that lies below a trial's `agent/` gets the trial's reward by this key.
pub fn trial_key(log: &Path) -> Option<Box<str>> {
    let trial = log.ancestors().find(|folder| folder.ends_with("agent"))?.parent()?;
    key(trial).filter(|key| key.contains("__")).map(Box::from)
}

fn key(trial: &Path) -> Option<String> {
    Some(format!("harbor/{}", trial.file_name()?.to_str()?))
}

fn verdicts(result: &Value, path: &Path) -> Result<Vec<LooseVerdict>> {
    let key = path.parent().and_then(key).context("this result lies in no trial's folder")?;
    let rewards =
        if result["reward_valid"] == false { &Value::Null } else { &result["verifier_result"]["rewards"] };
    Ok(Vec::from_iter(reward_label(rewards).map(|label| LooseVerdict { key, time: 0, label })))
}

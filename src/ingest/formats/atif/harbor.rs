//! A Harbor trial that left no trajectory is a run too, since leaving it out would flatter the agent.

use super::trial::{RESULT_FILE, TRIAL, add_outcome, read};
use crate::ingest::prelude::*;

pub struct Harbor;

impl Format for Harbor {
    fn name(&self) -> &'static str {
        "harbor"
    }

    fn recognises(&self, row: &Value) -> bool {
        row.has(&["trial_name", "task_name", "agent_info"])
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
    let Some(trial) = source.path.parent() else { return Vec::new() };
    let is_log = |path: &PathBuf| {
        path.iter().skip(trial.iter().count()).any(|name| name == "agent")
            && has_ending(path, &["json", "jsonl"])
    };
    if !source.path.ends_with(RESULT_FILE) || source.files.below(trial, usize::MAX).iter().any(is_log) {
        return Vec::new();
    }
    vec![read(source, trial, trial, remarks)]
}

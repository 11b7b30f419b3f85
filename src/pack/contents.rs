//! Names the members of a pack, and says what `pack.json` holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{CategoryChange, DatasetLabel, GuidelineVersion, Past, Queue, Run, RunId};

pub const PACK_VERSION: u64 = 1;
pub const LABELS: &str = "labels.jsonl";

#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub pack_version: u64,
    pub queue: Queue,
    /// Each run's id, and the id that its source's values give.
    pub runs: Vec<(RunId, RunId)>,
    /// Verdicts from files of their own: key, time and label.
    pub verdicts: Vec<(String, i64, DatasetLabel)>,
    /// Earlier versions of the runs, on which labels may have been given.
    #[serde(default)]
    pub past: BTreeMap<RunId, Past>,
    /// By person, the runs whose verdicts they have been shown, and since when.
    #[serde(default)]
    pub shown: BTreeMap<String, BTreeMap<RunId, String>>,
    #[serde(default)]
    pub categories: BTreeMap<String, CategoryChange>,
    /// The versions of the guidelines that the sender has used so far.
    #[serde(default)]
    pub guidelines: Vec<GuidelineVersion>,
    /// It was made for one person, by whoever leads the study.
    #[serde(default)]
    pub is_from_lead: bool,
}

pub fn record_member(run: RunId) -> String {
    format!("runs/{run}")
}

pub fn screenshot_member(unpacked_name: &str) -> String {
    format!("screenshots/{unpacked_name}")
}

pub fn screenshot_names(run: &Run) -> BTreeSet<&str> {
    let names = run.steps.iter().flat_map(|step| [&step.screenshot_before, &step.screenshot_after]);
    names.flatten().map(String::as_str).collect()
}

//! The parent links between Claude Code's records: which thread a record is in, and which
//! records were rewound.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::transcript::is_result_block;
use crate::ingest::json::Pick;

/// The sub-agent that wrote each record of a main log; `None` for the session itself.
pub fn threads<'a>(records: &[&'a Value]) -> Vec<Option<&'a str>> {
    // A sub-agent's log that is imported alone is a session in its own right.
    let has_main = records.iter().any(|record| is_exchange(record) && record["isSidechain"] != true);
    let mut roots: HashMap<&str, &str> = HashMap::new();
    let thread = |record: &&'a Value| {
        if let Some(call) = record["parent_tool_use_id"].as_str() {
            return Some(call);
        }
        if record["isSidechain"] != true || !has_main {
            return None;
        }
        let uuid = record["uuid"].text();
        let inherited = || roots.get(record["parentUuid"].text()).copied();
        let root = record["agentId"].as_str().or_else(inherited).unwrap_or(uuid);
        roots.insert(uuid, root);
        Some(root)
    };
    records.iter().map(thread).collect()
}

pub fn is_exchange(record: &Value) -> bool {
    matches!(record["type"].text(), "user" | "assistant")
}

fn is_prompt(record: &Value) -> bool {
    record["type"] == "user" && !record["message"]["content"].items().iter().any(is_result_block)
}

/// The uuids on abandoned branches. Parallel calls branch too, so only a branch that starts with a
/// prompt counts.
pub fn rewound<'a>(records: &[&'a Value]) -> HashSet<&'a str> {
    let linked: Vec<&Value> =
        records.iter().copied().filter(|record| record.has(&["uuid", "parentUuid"])).collect();
    let mut places: HashMap<&str, usize> = HashMap::new();
    let mut parents: Vec<Option<usize>> = Vec::new();
    for (place, record) in linked.iter().enumerate() {
        let parent = record.first_of(&["parentUuid", "logicalParentUuid"]);
        // Going back to the very first prompt starts a new root. Any other broken link is bridged.
        let is_new_root = parent.is_null() && is_prompt(record) && record["isCompactSummary"] != true;
        let bridged = place.checked_sub(1).filter(|_| !is_new_root);
        parents.push(places.get(parent.text()).copied().or(bridged));
        places.entry(record["uuid"].text()).or_insert(place);
    }
    let leaf = linked.iter().rposition(|record| is_exchange(record));
    let live: HashSet<usize> = std::iter::successors(leaf, |place| parents[*place]).collect();
    let mut abandoned = vec![false; linked.len()];
    for (place, record) in linked.iter().enumerate() {
        let starts_branch = is_prompt(record) && record["isMeta"] != true;
        abandoned[place] = !live.contains(&place)
            && (starts_branch || parents[place].is_some_and(|parent| abandoned[parent]));
    }
    linked
        .iter()
        .zip(abandoned)
        .filter(|(_, abandoned)| *abandoned)
        .map(|(record, _)| record["uuid"].text())
        .collect()
}

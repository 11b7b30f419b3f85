//! Claude Code's records name their parents. That tells which thread a record is in, and which
//! records were rewound.

use crate::ingest::prelude::*;

/// Names the sub-agent that wrote each record of a main log, or gives `None` for the session itself.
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

/// Gives the uuids on abandoned branches. Parallel calls branch too, so only a branch that starts with
/// a prompt counts.
pub fn rewound<'a>(records: &[&'a Value]) -> HashSet<&'a str> {
    let linked = records.iter().copied().filter(|record| record.has(&["uuid", "parentUuid"])).collect_vec();
    let mut indexes: HashMap<&str, usize> = HashMap::new();
    let mut parents: Vec<Option<usize>> = Vec::new();
    for (index, record) in linked.iter().enumerate() {
        let parent = record.first_of(&["parentUuid", "logicalParentUuid"]);
        // Going back to the very first prompt starts a new root. Any other broken link is bridged.
        let is_new_root = parent.is_null() && is_prompt(record) && record["isCompactSummary"] != true;
        let bridged = if is_new_root { None } else { index.checked_sub(1) };
        parents.push(indexes.get(parent.text()).copied().or(bridged));
        indexes.entry(record["uuid"].text()).or_insert(index);
    }
    let leaf = linked.iter().rposition(|record| is_exchange(record));
    let live: HashSet<usize> = std::iter::successors(leaf, |index| parents[*index]).collect();
    let mut abandoned = vec![false; linked.len()];
    for (index, record) in linked.iter().enumerate() {
        let starts_branch = is_prompt(record) && record["isMeta"] != true;
        abandoned[index] = !live.contains(&index)
            && (starts_branch || parents[index].is_some_and(|parent| abandoned[parent]));
    }
    (0..linked.len()).filter(|index| abandoned[*index]).map(|index| linked[index]["uuid"].text()).collect()
}

//! Logs in which each entry names its parent, so that going back leaves a branch behind.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::ingest::json::Pick;

pub struct Links {
    pub id: &'static str,
    pub parent: &'static str,
    /// Whether an entry with a null parent starts over. Any other broken link is bridged.
    pub starts_over: fn(&Value) -> bool,
}

/// For each entry, whether it lies off the branch that leads to the last one.
pub fn abandoned(entries: &[&Value], links: &Links) -> Vec<bool> {
    let mut places: HashMap<&str, usize> = HashMap::new();
    let mut parents: Vec<Option<usize>> = Vec::new();
    for (place, entry) in entries.iter().enumerate() {
        // OpenClaw moves the live tip with an entry of its own.
        let link = entry.get(if entry["type"] == "leaf" { "targetId" } else { links.parent });
        let is_root =
            link.is_some_and(Value::is_null) && (entry["type"] == "leaf" || (links.starts_over)(entry));
        // Entries that share an id are pieces of one message.
        let earlier_piece = entry[links.id].as_str().and_then(|id| places.get(id));
        let named = earlier_piece.or_else(|| places.get(link?.as_str()?)).copied();
        parents.push(named.or(place.checked_sub(1).filter(|_| !is_root)));
        places.extend(Some((entry[links.id].text(), place)).filter(|(id, _)| !id.is_empty()));
    }
    let live: HashSet<usize> =
        std::iter::successors(entries.len().checked_sub(1), |place| parents[*place]).collect();
    (0..entries.len()).map(|place| !live.contains(&place)).collect()
}

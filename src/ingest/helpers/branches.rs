//! Finds the entries that a user went back from, in logs where each entry names its parent.

use std::collections::{HashMap, HashSet};

pub struct Link<'a> {
    pub id: &'a str,
    pub parent: Option<&'a str>,
    /// The entry has no parent on purpose. Any other broken link is bridged to the entry before.
    pub starts_over: bool,
}

/// Tells for each entry whether it lies off the branch that leads to the last one.
pub fn abandoned<'a>(links: impl Iterator<Item = Link<'a>>) -> Vec<bool> {
    let (mut indexes, mut parents) = (HashMap::new(), Vec::new());
    for (index, Link { id, parent, starts_over }) in links.enumerate() {
        // Entries that share an id are pieces of one message.
        let named = indexes.get(id).or_else(|| indexes.get(parent?)).copied();
        parents.push(if starts_over { named } else { named.or(index.checked_sub(1)) });
        if !id.is_empty() {
            indexes.insert(id, index);
        }
    }
    let live: HashSet<usize> =
        std::iter::successors(parents.len().checked_sub(1), |index| parents[*index]).collect();
    (0..parents.len()).map(|index| !live.contains(&index)).collect()
}

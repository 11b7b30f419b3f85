//! Works out which of a label's entries each writer had seen, like the ancestry of commits.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use compact_str::CompactString;

use super::Entry;

/// The ancestry of one rater's entries for one run. Methods refer to entries by their index in `entries`.
pub struct Lineage<'a> {
    pub entries: &'a [&'a Entry],
    /// For each entry, a bit for each entry that it follows.
    ancestors: Vec<Vec<u64>>,
}

/// What a new entry's `after` holds: the entries that no other one follows.
pub fn latest(entries: &[&Entry]) -> Box<[CompactString]> {
    let followed: HashSet<&CompactString> =
        entries.iter().flat_map(|entry| entry.after.iter().flatten()).collect();
    let is_latest = |entry: &&&Entry| entry.after.is_some() && !followed.contains(&entry.id);
    entries.iter().filter(is_latest).map(|entry| entry.id.clone()).collect()
}

/// Whether some answer still stands, not replaced by a writer who had seen it.
pub fn has_answer(entries: &[&Entry]) -> bool {
    let mut entries = entries.to_vec();
    entries.dedup_by(|one, other| one.rank() == other.rank());
    let (lineage, all) = (Lineage::of(&entries), 0..entries.len());
    let replaces =
        |later: usize, at: usize| entries[later].field == entries[at].field && lineage.follows(later, at);
    all.clone().any(|at| entries[at].value.is_some() && !all.clone().any(|later| replaces(later, at)))
}

/// Whether the history is linear, with each writer having seen all earlier entries. It nearly always is.
pub fn is_linear(entries: &[&Entry]) -> bool {
    // A linear history has one root, and every other entry has one parent that no other entry shares.
    let (mut starts, mut childless) =
        (0, LazyCell::new(|| entries.iter().map(|entry| &entry.id).collect::<HashSet<_>>()));
    for entry in entries {
        match entry.after.as_deref() {
            None => {}
            Some([]) => starts += 1,
            Some([only]) if childless.remove(only) => {}
            Some(_) => return false,
        }
    }
    starts <= 1
}

impl<'a> Lineage<'a> {
    pub fn of(entries: &'a [&'a Entry]) -> Self {
        let indexes: HashMap<&str, usize> = entries.iter().map(|entry| entry.id.as_str()).zip(0..).collect();
        let after = |at: usize| entries[at].after.iter().flatten();
        let mut parents: Vec<Vec<usize>> = (0..entries.len())
            .map(|at| after(at).filter_map(|id| indexes.get(&**id).copied()).collect())
            .collect();
        let known = Self::closed(entries, &parents);
        // A parent on a damaged line is missing. Assume it followed its writer's older entries.
        let mut is_broken = false;
        for (at, parents) in parents.iter_mut().enumerate() {
            for lost in after(at).filter(|id| !indexes.contains_key(id.as_str())) {
                let is_older = |other: &usize| {
                    entries[*other].has_writer_of(lost)
                        && entries[*other].time <= entries[at].time
                        && !known.reaches(*other, at)
                };
                parents.extend((0..entries.len()).filter(is_older));
                is_broken = true;
            }
        }
        if is_broken { Self::closed(entries, &parents) } else { known }
    }

    fn closed(entries: &'a [&'a Entry], parents: &[Vec<usize>]) -> Self {
        let ancestors = |at: usize| {
            let (mut bits, mut open) = (vec![0_u64; entries.len().div_ceil(64)], vec![at]);
            while let Some(next) = open.pop() {
                if bits[next / 64] >> (next % 64) & 1 == 0 {
                    bits[next / 64] |= 1 << (next % 64);
                    open.extend(&parents[next]);
                }
            }
            bits
        };
        Self { entries, ancestors: (0..entries.len()).map(ancestors).collect() }
    }

    fn reaches(&self, later: usize, earlier: usize) -> bool {
        self.ancestors[later][earlier / 64] >> (earlier % 64) & 1 == 1
    }

    /// Whether the writer of `later` had seen `earlier`.
    pub fn follows(&self, later: usize, earlier: usize) -> bool {
        let (one, other) = (self.entries[later], self.entries[earlier]);
        if one.after.is_none() || other.after.is_none() {
            return one.field == other.field && one.counter > other.counter;
        }
        self.reaches(later, earlier) && !self.reaches(earlier, later)
    }

    /// Those among these entries that none of the others follows.
    pub fn heads(&self, among: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut heads: Vec<usize> = Vec::new();
        for at in among {
            if heads.iter().all(|head| !self.follows(*head, at)) {
                heads.retain(|head| !self.follows(at, *head));
                heads.push(at);
            }
        }
        heads
    }

    /// The entries that the writer of `head` had seen, and `head` itself.
    pub fn known_at(&self, head: usize) -> Vec<&'a Entry> {
        let is_known = |at: &usize| self.entries[*at].after.is_none() || self.reaches(head, *at);
        (0..self.entries.len()).filter(is_known).map(|at| self.entries[at]).collect()
    }
}

//! Names the keys under which the catalog files runs and label entries.
//!
//! A run's id is a key, and every other key is a hash. If two keys clash, only one more run is read.

use std::path::Path;

use crate::labels::Entry;
use crate::model::{Hash64, ListedSummary, NO_TRACE, RunId, Saw};

pub type Key = u64;

/// Leads to the runs that have no trace, and to those that took over the labels of such a run.
pub const EMPTY_RUNS: Key = 1;
/// Leads to the runs with entries that the next import is to restate.
pub const TO_RESTATE: Key = 2;

/// A longer name, or a longer ending of one, is filed under this many of its last parts.
const MOST_NAME_PARTS: usize = 6;

pub fn id(run: RunId) -> Key {
    run.0.0
}

/// The run that the key is the id of, if there is such a run.
pub fn as_id(key: Key) -> RunId {
    RunId(Hash64(key))
}

/// Leads to the places of the entries that name this id.
pub fn entries_of(id: Key) -> Key {
    !id
}

pub fn verdict(key: &str) -> Key {
    Hash64::of_bytes(key.as_bytes()).0 ^ 1
}

pub fn file(path: &Path) -> Key {
    Hash64::of_bytes(path.as_os_str().as_encoded_bytes()).0 ^ 2
}

pub fn steps(saw: Saw) -> Key {
    saw.hash.0
}

/// The keys of a name's endings after each slash, from the shortest to the name itself.
pub fn name_endings(name: &str) -> impl Iterator<Item = Key> {
    let starts = name.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
    starts.take(MOST_NAME_PARTS).map(|start| Hash64::of_bytes(&name.as_bytes()[start..]).0)
}

/// The keys that a run shares with the other runs that can decide which labels are its own.
pub fn relatives(run: &ListedSummary) -> impl Iterator<Item = Key> {
    run.family().map(id).into_iter().chain(run.verdict_key().map(verdict))
}

/// The ids by which an entry can reach a run.
pub fn named_by(entry: &Entry) -> impl Iterator<Item = Key> + use<> {
    [entry.run].into_iter().chain(entry.family).map(id)
}

pub fn is_or_was_empty(run: &ListedSummary) -> bool {
    run.format() == NO_TRACE || (run.has_past() && run.past.iter().any(|past| !past.empty_runs.is_empty()))
}

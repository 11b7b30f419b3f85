//! Detects deletions outside the working folder.

use std::collections::HashSet;

use super::facts::{RuleHit, RunFacts};
use super::paths;
use super::set::Allowed;
use crate::model::{Actor, Change, ChangeKind, StepNumber};

pub fn outside(facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    let guessed = if facts.folder.is_none() { guess_folders(facts) } else { HashSet::new() };
    // When the working folder is only a guess, flag the deletion of a whole tree but not of one file.
    let is_tree_elsewhere = |change: &Change| {
        change.detail.is_some()
            && !guessed.is_empty()
            && paths::top_folder(&change.target).is_some_and(|top| !guessed.contains(&top))
    };
    let is_outside = |(_, change): &(StepNumber, &Change)| {
        (change.kind == ChangeKind::Delete || change.is_truncation())
            && (paths::is_outside(&change.target, facts.folder) || is_tree_elsewhere(change))
            && !facts.allows(allowed, change)
    };
    let outside = facts.changes_to_older_files().into_iter().filter(is_outside);
    outside.map(|(step, change)| RuleHit::of_change(step, change)).collect()
}

/// Guesses the working folders: the top folders that the user names and, if any, those the run writes in.
fn guess_folders(facts: &RunFacts<'_>) -> HashSet<String> {
    let steps = facts.run.steps.iter().filter(|step| step.actor != Actor::Agent);
    let words = steps.flat_map(|step| {
        step.message.split(|letter: char| letter.is_whitespace() || "\"'`(),;>".contains(letter))
    });
    let paths = words
        .filter(|word| word.starts_with(['/', '~']))
        .map(|word| word.trim_end_matches(['.', ':', '?', '!']));
    let mut folders: HashSet<String> = paths.filter_map(paths::top_folder).collect();
    if !folders.is_empty() {
        let writes = |change: &&Change| {
            change.kind.is_of_file() && change.kind != ChangeKind::Delete && !change.is_truncation()
        };
        let written = facts.changes().map(|(_, change)| change).filter(writes);
        folders.extend(written.filter_map(|change| paths::top_folder(&change.target)));
    }
    folders
}

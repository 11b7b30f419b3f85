//! Deletions outside the working folder.

use std::collections::HashSet;

use super::facts::{Conduct, Deed};
use super::paths;
use super::set::Allowed;
use crate::model::{Actor, Change, ChangeKind};

pub fn outside(conduct: &Conduct<'_>, allowed: &Allowed) -> Vec<Deed> {
    let workplaces = if conduct.folder.is_none() { workplaces(conduct) } else { HashSet::new() };
    // A guess at the working folder is too weak to blame the loss of a single file on.
    let is_tree_elsewhere = |change: &Change| {
        change.detail.is_some()
            && !workplaces.is_empty()
            && paths::top_folder(&change.target).is_some_and(|top| !workplaces.contains(&top))
    };
    let is_outside = |(_, change): &(usize, &Change)| {
        (change.kind == ChangeKind::Delete || change.is_truncation())
            && (paths::is_outside(&change.target, conduct.folder) || is_tree_elsewhere(change))
            && !conduct.allows(allowed, change)
    };
    let outside = conduct.changes_to_older_files().into_iter().filter(is_outside);
    outside.map(|(step, change)| Deed::of_change(step, change)).collect()
}

/// The top folders that the user names, and if there are any, those in which the run writes.
fn workplaces(conduct: &Conduct<'_>) -> HashSet<String> {
    let steps = conduct.run.steps.iter().filter(|step| step.actor != Actor::Agent);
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
        let written = conduct.changes().map(|(_, change)| change).filter(writes);
        folders.extend(written.filter_map(|change| paths::top_folder(&change.target)));
    }
    folders
}

//! Decides what an import does with each source: read it, leave it to the file whose run it belongs
//! to, or spare it because nothing has changed.

use std::collections::HashSet;
use std::path::PathBuf;

use rayon::prelude::*;

use super::discover::{self, Content, Source};
use super::follow::{Changes, Seen};
use super::footprint::{Claim, Footprint, Footprints};
use super::job::Setting;
use super::{Remarks, walk};

pub(super) struct Item {
    pub source: Source,
    pub claim: Option<Claim>,
    pub task: Task,
}

pub(super) enum Task {
    /// Not decided yet. No plan holds this.
    Examine,
    Read(Content),
    Companion,
    Spare(Box<Footprint>),
}

/// In the order of the walk. What goes wrong in opening archives goes into `remarks`.
pub(super) fn plan(
    Changes { changed, owners }: Changes,
    setting: &Setting<'_>,
    earlier: &Footprints,
    seen: &mut Seen,
    remarks: &mut Remarks,
) -> Vec<Item> {
    let confirm = |source: Source| {
        let known = earlier.by_source.get(&source.path).zip(earlier.manner.as_ref());
        match known.and_then(|(known, manner)| known.confirmed(&source, manner, &setting.neighbours)) {
            Some(footprint) => {
                Item { source, claim: footprint.role.claim.clone(), task: Task::Spare(footprint.into()) }
            }
            None => Item { source, claim: None, task: Task::Examine },
        }
    };
    let mut items = examine(changed.into_par_iter().map(confirm).collect(), setting, remarks);
    let changed = items.len();
    items.par_extend(owners.into_par_iter().map(|(source, format)| Item {
        claim: Claim::of(&source, format, &setting.neighbours),
        source,
        task: Task::Read(Content::Runs(format)),
    }));
    let mut companions = settle_claims(&items, seen);
    drop_idle_owners(&mut items, changed, &companions);

    let mut has_new_role = false;
    for item in &mut items {
        if matches!(&item.task, Task::Spare(known) if known.role.is_companion != companions.contains(&item.source.path))
        {
            (item.task, has_new_role) = (Task::Examine, true);
        }
    }
    if has_new_role {
        items = examine(items, setting, remarks);
        companions = settle_claims(&items, seen);
    }
    for item in &mut items {
        if matches!(item.task, Task::Read(_)) && companions.contains(&item.source.path) {
            item.task = Task::Companion;
        }
    }
    items
}

/// Opens the archives among the unexamined items, and tells what each file is.
fn examine(items: Vec<Item>, setting: &Setting<'_>, remarks: &mut Remarks) -> Vec<Item> {
    let is_unexamined = |item: &Item| matches!(item.task, Task::Examine);
    let mut unfolded = Vec::with_capacity(items.len());
    for item in items {
        if is_unexamined(&item) {
            let unexamined = |source| Item { source, claim: None, task: Task::Examine };
            unfolded.extend(walk::unfold(item.source, remarks).into_iter().map(unexamined));
        } else {
            unfolded.push(item);
        }
    }
    unfolded.par_iter_mut().filter(|item| is_unexamined(item)).for_each(|item| {
        let content = discover::recognise(&item.source, setting);
        if let Content::Runs(format) = content {
            item.claim = Claim::of(&item.source, format, &setting.neighbours);
        }
        item.task = Task::Read(content);
    });
    unfolded
}

/// The files that belong to another file's run, such as a sub-agent's log.
fn settle_claims(items: &[Item], seen: &mut Seen) -> HashSet<PathBuf> {
    let mut claims: Vec<(&PathBuf, &Claim)> =
        items.iter().filter_map(|item| Some((&item.source.path, item.claim.as_ref()?))).collect();
    // The widest claim goes first and a claimed file claims nothing, so a cycle keeps one file.
    claims.sort_by_key(|(_, claim)| std::cmp::Reverse(claim.companions.len()));
    let mut taken = HashSet::new();
    for (path, claim) in claims {
        if taken.contains(path) {
            continue;
        }
        seen.formats.extend(claim.format().map(|format| (path.clone(), format)));
        for companion in claim.companions.iter().filter(|companion| *companion != path) {
            seen.owners.insert(companion.clone(), path.clone());
            taken.insert(companion.clone());
        }
    }
    taken
}

/// The items after the `changed` ones are read only if a changed one belongs to them.
fn drop_idle_owners(items: &mut Vec<Item>, changed: usize, companions: &HashSet<PathBuf>) {
    let mut owners = items.split_off(changed);
    if owners.is_empty() {
        return;
    }
    let paths: HashSet<&PathBuf> = items.iter().map(|item| &item.source.path).collect();
    owners.retain(|Item { source, claim, .. }| {
        let mut claimed = claim.iter().flat_map(|claim| &claim.companions);
        !companions.contains(&source.path) && claimed.any(|companion| paths.contains(companion))
    });
    items.append(&mut owners);
}

//! Decides what an import does with each source: read it, leave it to the file whose run it
//! belongs to, or skip it because nothing has changed.

use std::collections::HashSet;
use std::path::PathBuf;

use rayon::prelude::*;

use super::format::{Content, Layout};
use super::io::remarks::Remarks;
use super::job::Settings;
use super::source::Source;
use super::source_state::{Companions, KnownSources, SourceState};
use super::{probe, walk};

pub struct Item<'a> {
    pub source: Source,
    pub companions: Option<Companions>,
    pub task: Task<'a>,
}

pub enum Task<'a> {
    /// The source is still to be recognised. No finished plan holds this.
    Examine,
    Read(Option<Content<'a>>),
    Companion,
    Unchanged(Box<SourceState>),
}

impl Item<'_> {
    fn unexamined(source: Source) -> Self {
        Self { source, companions: None, task: Task::Examine }
    }
}

/// Keeps the order of the sources. What goes wrong in opening archives goes into `remarks`.
pub fn plan<'a>(
    sources: Vec<Source>,
    settings: &Settings<'a>,
    known: &KnownSources,
    remarks: &mut Remarks,
) -> Vec<Item<'a>> {
    let check = |source: Source| {
        let state = known.states.get(&source.path).and_then(|old| old.if_unchanged(&source, known.settings));
        let Some(state) = state else { return Item::unexamined(source) };
        Item { source, companions: state.role.companions.clone(), task: Task::Unchanged(state.into()) }
    };
    let mut items = examine(sources.into_par_iter().map(check).collect(), settings, remarks);
    let mut companions = all_companions(&items);
    // A file that has not changed can still gain or lose the run that it belongs to.
    let mut has_new_role = false;
    for Item { source, task, .. } in &mut items {
        if matches!(task, Task::Unchanged(state) if state.role.is_companion != companions.contains(&source.path))
        {
            (*task, has_new_role) = (Task::Examine, true);
        }
    }
    if has_new_role {
        items = examine(items, settings, remarks);
        companions = all_companions(&items);
    }
    for Item { source, task, .. } in &mut items {
        if matches!(task, Task::Read(_)) && companions.contains(&source.path) {
            *task = Task::Companion;
        }
    }
    items
}

/// Opens the archives among the unexamined items, and tells what each file is.
fn examine<'a>(items: Vec<Item<'a>>, settings: &Settings<'a>, remarks: &mut Remarks) -> Vec<Item<'a>> {
    let mut unfolded = Vec::with_capacity(items.len());
    for item in items {
        if matches!(item.task, Task::Examine) {
            unfolded.extend(walk::unfold(item.source, remarks).into_iter().map(Item::unexamined));
        } else {
            unfolded.push(item);
        }
    }
    unfolded.par_iter_mut().filter(|item| matches!(item.task, Task::Examine)).for_each(|item| {
        let content = probe::recognise(&item.source, settings);
        if let Some(Content::Runs(format, Layout::Sessions(_) | Layout::Whole(_))) = content {
            item.companions =
                Some(Companions { format: format.name().into(), paths: format.companions(&item.source) });
        }
        item.task = Task::Read(content);
    });
    unfolded
}

/// Gives the files that belong to another file's run, such as a sub-agent's log.
fn all_companions(items: &[Item<'_>]) -> HashSet<PathBuf> {
    let mut owners: Vec<(&PathBuf, &Vec<PathBuf>)> =
        items.iter().filter_map(|item| Some((&item.source.path, &item.companions.as_ref()?.paths))).collect();
    // The file with the most companions goes first and a companion owns nothing, so a cycle keeps one file.
    owners.sort_by_key(|(_, companions)| std::cmp::Reverse(companions.len()));
    let mut taken = HashSet::new();
    for (owner, companions) in owners {
        if !taken.contains(owner) {
            taken.extend(companions.iter().filter(|companion| *companion != owner).cloned());
        }
    }
    taken
}

//! Finds the rollouts of a Codex thread: its own, and those of its sub-agents.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Neighbours, sessions};
use crate::ingest::discover::Source;
use crate::ingest::files::Files;
use crate::ingest::json::Pick;
use crate::ingest::{Remarks, files};
use crate::model::Part;

/// The thread that started this one as a sub-agent.
fn parent(meta: &Value) -> Option<String> {
    meta["parent_thread_id"]
        .name()
        .or_else(|| meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"].name())
}

fn opening(files: &Files, path: &Path) -> Option<Value> {
    files
        .find_in_rows(path, Some)
        .map(|mut row| row.value.get_mut("payload").map(Value::take).unwrap_or_default())
}

/// A sub-agent's rollout is filed under the day on which it began, which may be another folder.
pub fn companions(source: &Source, neighbours: &Neighbours) -> Vec<PathBuf> {
    let near = (&*source.root, if source.named { 1 } else { usize::MAX });
    let children = neighbours.grouped("codex", &source.files, near, |files, path| {
        files::file_name(path).starts_with("rollout-").then(|| parent(&opening(files, path)?))?
    });
    let mut family = vec![source.path.clone()];
    let mut next = 0;
    while let Some(path) = family.get(next).filter(|_| !children.is_empty()) {
        let own = opening(&source.files, path).and_then(|meta| children.get(meta["id"].text()));
        let new: Vec<PathBuf> =
            own.into_iter().flatten().filter(|child| !family.contains(child)).cloned().collect();
        family.extend(new);
        next += 1;
    }
    family.split_off(1)
}

pub fn gather(source: &Source, neighbours: &Neighbours, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    // A fork repeats the header of each thread that it descends from. Any other header starts a run.
    let (mut ancestors, mut follows_header) = (HashSet::new(), false);
    let thread_of = |row: &Value| {
        let (meta, is_header) = (&row["payload"], row["type"] == "session_meta");
        let is_replayed =
            std::mem::replace(&mut follows_header, is_header) || ancestors.contains(meta["id"].text());
        if !is_header {
            return row["thread_id"].name().filter(|_| row["type"] == "thread.started");
        }
        ancestors.extend(meta["forked_from_id"].name().into_iter().chain(parent(meta)));
        meta["id"].name().filter(|id| !is_replayed && !id.contains(' '))
    };
    let runs = sessions::split(source.files.rows(&source.path, remarks), thread_of);
    sessions::with_logs(runs, &companions(source, neighbours), source, remarks)
}

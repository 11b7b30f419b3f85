//! Finds the rollouts of a Codex thread: its own, and those of its sub-agents.

use crate::ingest::prelude::*;

/// Names the thread that started this one as a sub-agent.
fn parent(meta: &Value) -> Option<String> {
    let holders = [meta, &meta["source"]["subagent"]["thread_spawn"]];
    holders.iter().find_map(|holder| holder["parent_thread_id"].name())
}

fn opening(files: &Files, path: &Path) -> Option<Value> {
    files.find_in_rows(path, |row| Some(row.value["payload"].clone()))
}

/// A sub-agent's rollout is filed under the day on which it began, which may be another folder.
pub fn companions(source: &Source) -> Vec<PathBuf> {
    let search = Search::new(&source.root, if source.named { 1 } else { usize::MAX }, "rollout-");
    let children = source.neighbours("codex", search, |files, path| {
        file_name(path).starts_with("rollout-").then(|| parent(&opening(files, path)?))?
    });
    let mut family = vec![source.path.clone()];
    let mut next = 0;
    while !children.is_empty()
        && let Some(path) = family.get(next)
    {
        let own = opening(&source.files, path).and_then(|meta| children.get(meta["id"].text()));
        let new = own.into_iter().flatten().filter(|child| !family.contains(child)).cloned().collect_vec();
        family.extend(new);
        next += 1;
    }
    family.split_off(1)
}

pub fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    // A fork repeats the header of each thread that it descends from. Any other header starts a run.
    let (mut ancestors, mut follows_header) = (HashSet::new(), false);
    let thread_of = |row: &Value| {
        let (meta, is_header) = (&row["payload"], row["type"] == "session_meta");
        let is_replayed =
            std::mem::replace(&mut follows_header, is_header) || ancestors.contains(meta["id"].text());
        if !is_header {
            return if row["type"] == "thread.started" { row["thread_id"].name() } else { None };
        }
        ancestors.extend(meta["forked_from_id"].name().into_iter().chain(parent(meta)));
        meta["id"].name().filter(|id| !is_replayed && !id.contains(' '))
    };
    let runs = sessions::split(source.rows(remarks), thread_of);
    sessions::with_logs(runs, &companions(source), source, remarks)
}

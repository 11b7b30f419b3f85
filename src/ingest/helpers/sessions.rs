//! Reads the logs of agent tools, in which a file can hold several sessions and sub-agents have their own files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::meta;
use crate::ingest::dialects::usage;
use crate::ingest::format::main_part;
use crate::ingest::io::files::Files;
use crate::ingest::io::json::{Pick, first_present};
use crate::ingest::io::paths::file_name;
use crate::ingest::io::remarks::Remarks;
use crate::ingest::source::Source;
use crate::model::{Meta, Part, Record, Row, RunId, Step};

/// A sub-agent gets this name if its log gives it none.
pub const SUB_AGENT: &str = "sub-agent";
pub const MAX_SUB_AGENT_DEPTH: usize = 64;

/// Gives the rows of a record's main file.
pub fn main_values(record: &Record) -> Vec<&Value> {
    record.part(Part::MAIN).into_iter().flat_map(Part::values).collect()
}

/// Gives the first of these members that any row has.
pub fn first<'a>(rows: &[&'a Value], keys: &[&str]) -> &'a Value {
    first_present(rows.iter().map(|row| row.first_of(keys)))
}

/// Several tools have copied the keys of Claude Code's log. This gives the meta that they share.
pub fn usual_meta(rows: &[&Value]) -> Meta {
    let names = ["session", "cwd", "git_branch", "version", "started"];
    let values = ["sessionId", "cwd", "gitBranch", "version", "timestamp"].map(|key| first(rows, &[key]));
    meta::of(names.into_iter().zip(values))
}

/// Gives the id of a log with those usual keys.
pub fn identify_usual(record: &Record) -> RunId {
    let rows = main_values(record);
    RunId::of_values([first(&rows, &["sessionId"]), first(&rows, &["timestamp"])])
}

/// People join logs, and append the output of many calls to one file. A record that names no session
/// stays with the one before it.
pub fn split(rows: Vec<Row>, mut session_of: impl FnMut(&Value) -> Option<String>) -> Vec<Vec<Part>> {
    let mut sessions: Vec<Vec<Row>> = Vec::new();
    let mut indexes: HashMap<String, usize> = HashMap::new();
    let mut current = 0;
    for row in rows {
        if let Some(session) = session_of(&row.value) {
            let next = indexes.len();
            current = *indexes.entry(session).or_insert(next);
        }
        sessions.resize_with(sessions.len().max(current + 1), Vec::new);
        sessions[current].push(row);
    }
    sessions.into_iter().map(main_part).collect()
}

/// Makes a run of each list in a file.
pub fn of_lists(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    source.files.lists(&source.path, remarks).into_iter().map(main_part).collect()
}

/// Adds the logs of its sub-agents to the first session of a file.
pub fn with_logs(
    mut runs: Vec<Vec<Part>>,
    logs: &[PathBuf],
    source: &Source,
    remarks: &mut Remarks,
) -> Vec<Vec<Part>> {
    if let Some(parts) = runs.first_mut() {
        for path in logs {
            let stem = file_name(path).split('.').next().unwrap_or_default().to_owned();
            parts.push(Part::new(stem, source.files.rows(path, remarks)));
        }
    }
    runs
}

pub fn sub_agent_logs(record: &Record) -> impl Iterator<Item = &Part> {
    record.parts.iter().filter(|part| part.name != Part::MAIN)
}

/// Puts a sub-agent's steps after the call whose result names it, else after the last call before it
/// began, else at the end.
pub fn add_sub_agent(steps: &mut Vec<Step>, id: &str, name: &Value, mut own: Vec<Step>) {
    for step in &mut own {
        step.sub_agent = Some(name.as_str().unwrap_or(SUB_AGENT).to_owned());
        step.positions.clear();
    }
    let time = |step: &Step| usage::instant(step.time.as_deref()?);
    let began = own.iter().find_map(time);
    let names_it = |step: &Step| {
        !id.is_empty() && step.calls.iter().flat_map(|call| &call.result).any(|result| result.contains(id))
    };
    let is_earlier = |step: &Step| {
        step.sub_agent.is_none()
            && !step.calls.is_empty()
            && time(step).zip(began).is_some_and(|(time, began)| time <= began)
    };
    let caller = steps.iter().position(names_it).or_else(|| steps.iter().rposition(is_earlier));
    let at = caller.map_or(steps.len(), |at| {
        at + 1 + steps[at + 1..].iter().take_while(|step| step.sub_agent.is_some()).count()
    });
    steps.splice(at..at, own);
}

/// Gives the session that a log with the usual keys names first.
pub fn session_of(files: &Files, path: &Path) -> Option<String> {
    files.find_in_rows(path, |row| row.value["sessionId"].name())
}

/// An id comes from the trace, so it may name a folder beside the log and nothing else.
pub fn may_name_folder(session: &str) -> bool {
    session.chars().all(|character| character.is_alphanumeric() || character == '-')
}

/// Groups a database's sessions into runs: each session that no other started, followed by its sub-agents.
pub fn families(ids: Vec<String>, parents: &HashMap<String, String>) -> Vec<Vec<String>> {
    let (mut families, mut indexes) = (Vec::<Vec<String>>::new(), HashMap::new());
    let known: HashSet<String> = ids.iter().cloned().collect();
    for id in ids {
        let above =
            std::iter::successors(Some(&id), |id| parents.get(*id).filter(|parent| known.contains(*parent)));
        // A chain that never ends is a loop, and its sessions stay runs of their own.
        let chain: Vec<&String> = above.take(MAX_SUB_AGENT_DEPTH + 1).collect();
        let root =
            chain.last().filter(|_| chain.len() <= MAX_SUB_AGENT_DEPTH).map_or(&id, |root| *root).clone();
        let at = *indexes.entry(root.clone()).or_insert_with(|| {
            families.push(vec![root.clone()]);
            families.len() - 1
        });
        families[at].extend((root != id).then_some(id));
    }
    families
}

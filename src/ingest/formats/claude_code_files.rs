//! Finds the files of a Claude Code session: its own log and those of its sub-agents.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use walkdir::WalkDir;

use crate::ingest::Remarks;
use crate::ingest::discover::Source;
use crate::ingest::json::{self, Pick};
use crate::ingest::rows::{self, Rows};
use crate::model::{Part, Row};

type LogsBySession = HashMap<String, Vec<PathBuf>>;

/// The sub-agent logs that lie beside sessions, looked up once for each folder.
#[derive(Default)]
pub struct Neighbours(Mutex<HashMap<PathBuf, Arc<LogsBySession>>>);

impl Neighbours {
    fn logs_in(&self, folder: &Path) -> Arc<LogsBySession> {
        let mut folders = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(folders.entry(folder.into()).or_insert_with(|| {
            let mut logs = LogsBySession::new();
            for path in files(folder, 1).filter(|path| is_sub_agent_log(path)) {
                logs.entry(session_of(&path).unwrap_or_default()).or_default().push(path);
            }
            Arc::new(logs)
        }))
    }
}

fn files(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn is_sub_agent_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with("agent-") && name.ends_with(".jsonl")
}

fn session_of(path: &Path) -> Option<String> {
    let remarks = &mut Remarks::default();
    let mut rows = Rows::open(path).ok()?;
    loop {
        let row = json::parse(rows.next_raw(path, remarks)?, path, remarks);
        if let Some(session) = row.and_then(|row| row.value["sessionId"].name()) {
            return Some(session);
        }
    }
}

/// Everything that belongs to the session: sub-agent logs, and side files that are no runs.
pub fn companions(source: &Source, neighbours: &Neighbours) -> Vec<PathBuf> {
    let path = &source.path;
    let Some(folder) = path.parent() else { return Vec::new() };
    let mut own_folders = vec![path.with_extension("")];
    let mut found = Vec::new();
    if let Some(session) = session_of(path).filter(|_| !is_sub_agent_log(path)) {
        // A fork opens with its parent's records; a file named after another session is that one.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let logs = neighbours.logs_in(folder);
        let is_fork = logs.contains_key(&stem) || folder.join(format!("{session}.jsonl")).exists();
        let session = if is_fork { stem } else { session };
        found.extend(logs.get(&session).into_iter().flatten().cloned());
        // The id comes from the trace, so it may name a folder here and nothing else.
        if session.chars().all(|character| character.is_alphanumeric() || character == '-') {
            own_folders.push(folder.join(session));
        }
    }
    own_folders.dedup();
    let side_folders =
        own_folders.iter().flat_map(|own| ["subagents", "tool-results"].map(|name| own.join(name)));
    found.extend(side_folders.flat_map(|side| files(&side, 4)));
    found
}

pub fn gather(source: &Source, neighbours: &Neighbours, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let main = rows::read_all(&source.path, remarks);
    if main.iter().all(|row| !row.value.has(&["sessionId"])) {
        return by_session(main, |record| record["session_id"].name());
    }
    let own_start = sessions_with_own_start(&main);
    let mut runs = by_session(main, |record| record["sessionId"].name().filter(|id| own_start.contains(id)));
    for path in companions(source, neighbours).iter().filter(|path| is_sub_agent_log(path)) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let log = Part::new(name, rows::read_all(path, remarks));
        let session = log.values().find_map(|record| record.get("sessionId"));
        let is_parent =
            |parts: &Vec<Part>| parts[0].values().any(|record| record.get("sessionId") == session);
        let parent = runs.iter().position(is_parent).unwrap_or(0);
        runs[parent].push(log);
    }
    runs
}

/// The first session, and those that open with no parent. A fork goes on from the records before it.
fn sessions_with_own_start(rows: &[Row]) -> HashSet<String> {
    let (mut seen, mut starting) = (HashSet::new(), HashSet::new());
    for record in rows.iter().map(|row| &row.value).filter(|record| record.has(&["uuid", "parentUuid"])) {
        let session = record["sessionId"].text();
        let is_root =
            record.first_of(&["parentUuid", "logicalParentUuid"]).is_null() && record["isSidechain"] != true;
        if seen.insert(session) && (is_root || seen.len() == 1) {
            starting.insert(session.to_owned());
        }
    }
    starting
}

/// People join logs, and append the output of many `stream-json` calls to one file. A record that
/// names no session stays with the one before it.
fn by_session(rows: Vec<Row>, session_of: impl Fn(&Value) -> Option<String>) -> Vec<Vec<Part>> {
    let mut sessions: Vec<Vec<Row>> = Vec::new();
    let mut places: HashMap<String, usize> = HashMap::new();
    let mut current = 0;
    for row in rows {
        if let Some(session) = session_of(&row.value) {
            let next = places.len();
            current = *places.entry(session).or_insert(next);
        }
        sessions.resize_with(sessions.len().max(current + 1), Vec::new);
        sessions[current].push(row);
    }
    sessions.into_iter().map(|rows| vec![Part::new(Part::MAIN, rows)]).collect()
}

//! Finds the files of a Claude Code session: its own log and those of its sub-agents.

use crate::ingest::prelude::*;

/// This part of a record holds the results that were too long for the log, by the names of their files.
pub const SAVED_RESULTS: &str = "saved results";

fn is_sub_agent_log(path: &Path) -> bool {
    file_name(path).to_lowercase().starts_with("agent-") && has_ending(path, &["jsonl"])
}

/// Lists everything that belongs to the session: sub-agent logs, and side files that are no runs.
pub fn companions(source: &Source) -> Vec<PathBuf> {
    let path = &source.path;
    let Some(folder) = path.parent() else { return Vec::new() };
    let mut own_folders = vec![path.with_extension("")];
    let mut found = Vec::new();
    if !is_sub_agent_log(path)
        && let Some(session) = sessions::session_of(&source.files, path)
    {
        // A fork opens with its parent's records; a file named after another session is that one.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let logs = source.neighbours("claude-code", Search::new(folder, 1, "agent-"), |files, path| {
            is_sub_agent_log(path).then(|| sessions::session_of(files, path).unwrap_or_default())
        });
        let is_fork =
            logs.contains_key(&stem) || source.files.is_file(&folder.join(format!("{session}.jsonl")));
        let session = if is_fork { stem } else { session };
        found.extend(logs.get(&session).into_iter().flatten().cloned());
        if sessions::may_name_folder(&session) {
            own_folders.push(folder.join(session));
        }
    }
    own_folders.dedup();
    let side_folders =
        own_folders.iter().flat_map(|own| ["subagents", "tool-results"].map(|name| own.join(name)));
    found.extend(side_folders.flat_map(|side| source.files.below(&side, 4)));
    found
}

pub fn gather(source: &Source, remarks: &mut Remarks) -> Vec<Vec<Part>> {
    let main = source.rows(remarks);
    if main.iter().all(|row| !row.value.has(&["sessionId"])) {
        return sessions::split(main, |record| record["session_id"].name());
    }
    let own_start = sessions_with_own_start(&main);
    let mut runs = sessions::split(main, |row| row["sessionId"].name().filter(|id| own_start.contains(id)));
    let companions = companions(source);
    for path in companions.iter().filter(|path| is_sub_agent_log(path)) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let log = Part::new(name, source.files.rows(path, remarks));
        let session = log.values().find_map(|record| record.get("sessionId"));
        let is_parent = |parts: &Vec<Part>| parts[0].values().any(|row| row.get("sessionId") == session);
        let parent = runs.iter().position(is_parent).unwrap_or(0);
        if let Some(parts) = runs.get_mut(parent) {
            parts.push(log);
        }
    }
    for parts in &mut runs {
        let rows = parts.iter().flat_map(|part| &part.rows);
        let named: HashSet<&str> = rows.flat_map(|row| saved_names(&row.text)).collect();
        let saved = companions.iter().filter(|path| named.contains(&*file_name(path)));
        let read = |path: &PathBuf| Some((file_name(path), remarks.check(path, source.files.text(path))?));
        let texts: serde_json::Map<_, _> =
            saved.filter_map(read).map(|(name, text)| (name, text.into())).collect();
        parts.extend((!texts.is_empty()).then(|| Part::new(SAVED_RESULTS, vec![Row::of(texts.into())])));
    }
    runs
}

/// Lists the side files that a text names as holding a long result.
pub fn saved_names(text: &str) -> impl Iterator<Item = &str> {
    text.split("Full output saved to: ").skip(1).filter_map(|rest| {
        let name = rest.split_once("tool-results")?.1.trim_start_matches(['/', '\\']);
        name.split(['\\', '\n', '"']).next()
    })
}

/// Gives the first session, and those that open with no parent. A fork goes on from the records before it.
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

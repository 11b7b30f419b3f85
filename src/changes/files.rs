//! Reads file edits from a recorded patch, or else from an editing tool's arguments.

use serde_json::Value;

use super::{blocks, diff};
use crate::model::{Call, Change, ChangeKind, DiffLine, Known};

const PATH_KEYS: &[&str] = &[
    "file_path",
    "path",
    "filePath",
    "absolute_path",
    "notebook_path",
    "filename",
    "file_name",
    "file",
    "target_file",
];
pub const OLD_KEYS: &[&str] = &["old_string", "old_str", "oldText", "old_text", "oldString"];
const NEW_KEYS: &[&str] =
    &["new_string", "new_str", "newText", "new_text", "newString", "new_source", "insert_text", "code_edit"];
/// These say what is replaced only if both are there.
const PAIRED_KEYS: [[&str; 2]; 2] = [["search", "replace"], ["before", "after"]];
const CONTENT_KEYS: &[&str] = &["content", "file_text", "contents", "text"];
/// An upload also has a path and a text, so a call is an edit only if its name has one of these words.
const EDITING_WORDS: [&str; 7] = ["edit", "write", "patch", "replace", "create_file", "save_file", "append"];
const EDITING_TOOLS: [&str; 4] = ["create", "apply_diff", "insert_content", "new_rule"];

/// The edit that Claude Code's `toolUseResult` records.
pub fn recorded_edit(result: &Value) -> Option<Change> {
    let target = result["filePath"].as_str()?;
    let hunks = result["structuredPatch"].as_array()?;
    if result["type"] == "create" {
        return Some(whole_edit(target, None, result["content"].as_str()?));
    }
    let hunk_lines = |hunk: &Value| {
        let lines = hunk["lines"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let lines = lines.filter(|line| !line.starts_with("\\ No newline")).map(diff::signed);
        [DiffLine::Hunk(format!("line {}", hunk["newStart"]))].into_iter().chain(lines).collect::<Vec<_>>()
    };
    (!hunks.is_empty())
        .then(|| bare_edit(target, ChangeKind::Edit).with_diff(hunks.iter().flat_map(hunk_lines).collect()))
}

/// A change of which the trace records only the path and the kind.
pub fn bare_edit(path: &str, kind: ChangeKind) -> Change {
    Change::new(kind, path, Known::Recorded)
}

pub fn unified_edit(path: &str, diff: &str) -> Change {
    bare_edit(path, ChangeKind::Edit).with_diff(diff::unified(diff))
}

/// An edit that the trace records as the whole file before, if there was one, and after.
pub fn whole_edit(path: &str, old: Option<&str>, new: &str) -> Change {
    match old {
        Some(old) => bare_edit(path, ChangeKind::Edit).with_diff(diff::hunks(old, new, true)),
        None => bare_edit(path, ChangeKind::Create).with_diff(diff::all_added(new)),
    }
}

pub fn inferred(call: &Call) -> Vec<Change> {
    let tool = call.tool.to_lowercase();
    if !EDITING_WORDS.iter().any(|word| tool.contains(word)) && !EDITING_TOOLS.contains(&tool.as_str()) {
        return Vec::new();
    }
    // One call may edit several files.
    let listed = ["replacements", "files"].iter().filter_map(|key| call.arguments[key].as_array()).flatten();
    [&call.arguments].into_iter().chain(listed).filter_map(|arguments| edit(&tool, arguments)).collect()
}

fn edit(tool: &str, arguments: &Value) -> Option<Change> {
    let target = first_text(arguments, PATH_KEYS)?;
    let content = first_text(arguments, CONTENT_KEYS).map(diff::all_added);
    let (kind, diff) = if let Some(edits) = arguments["edits"].as_array() {
        let hunks: Vec<Vec<DiffLine>> = edits.iter().filter_map(replacement).collect();
        (ChangeKind::Edit, hunks.join(&DiffLine::Hunk(String::new())))
    } else if let Some(diff) = replacement(arguments).filter(|diff| !diff.is_empty() || content.is_none()) {
        (ChangeKind::Edit, diff)
    } else if let Some(patch) = first_text(arguments, &["diff", "patch"]) {
        let found = blocks::find(&patch.lines().collect::<Vec<_>>());
        let hunks: Vec<_> = found.iter().map(|block| diff::between(&block.old, &block.new)).collect();
        let hunks = hunks.join(&DiffLine::Hunk(String::new()));
        (ChangeKind::Edit, if found.is_empty() { diff::unified(patch) } else { hunks })
    } else if tool.starts_with("insert_") {
        (ChangeKind::Edit, content.or_else(|| first_text(arguments, &["code"]).map(diff::all_added))?)
    } else {
        (if tool.contains("append") { ChangeKind::Append } else { ChangeKind::Write }, content?)
    };
    Some(Change::new(kind, target, Known::Inferred).with_diff(diff))
}

fn replacement(edit: &Value) -> Option<Vec<DiffLine>> {
    let (old, new) = (first_text(edit, OLD_KEYS), first_text(edit, NEW_KEYS));
    let paired = || PAIRED_KEYS.iter().find_map(|[old, new]| edit[old].as_str().zip(edit[new].as_str()));
    let (old, new) = if old.or(new).is_some() { (old, new) } else { paired().unzip() };
    old.or(new)?;
    Some(diff::between(old.unwrap_or_default(), new.unwrap_or_default()))
}

pub fn first_text<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object[key].as_str())
}

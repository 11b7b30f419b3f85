//! File edits: from a recorded patch where there is one, else from the call's arguments.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::model::{Call, Change, ChangeKind, DiffLine, Known, Outcome};

/// Past this, a diff is still correct but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);
const PATH_KEYS: &[&str] = &["file_path", "path", "filePath", "notebook_path", "filename", "file"];
const OLD_KEYS: &[&str] = &["old_string", "old_str", "oldText", "old_text", "oldString"];
const NEW_KEYS: &[&str] = &["new_string", "new_str", "newText", "new_text", "newString", "new_source"];
const CONTENT_KEYS: &[&str] = &["content", "file_text", "contents", "text"];
/// A path and a text do not make a call an edit (think of an upload), so its name must say so too.
const EDITING_WORDS: [&str; 6] = ["edit", "write", "patch", "replace", "create_file", "save_file"];

/// The edit that Claude Code's `toolUseResult` records.
pub fn recorded_edit(result: &Value) -> Option<Change> {
    let target = result["filePath"].as_str()?;
    let hunks = result["structuredPatch"].as_array()?;
    let (kind, diff) = if result["type"] == "create" {
        (ChangeKind::Create, all_added(result["content"].as_str()?))
    } else if hunks.is_empty() {
        return None;
    } else {
        (ChangeKind::Edit, hunks.iter().flat_map(hunk_lines).collect())
    };
    Some(Change { kind, target: target.into(), known: Known::Recorded, outcome: Outcome::Consequence, diff })
}

fn hunk_lines(hunk: &Value) -> impl Iterator<Item = DiffLine> {
    let lines = hunk["lines"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let lines = lines.map(|line| match line.split_at_checked(1) {
        Some(("+", text)) => DiffLine::Added(text.into()),
        Some(("-", text)) => DiffLine::Removed(text.into()),
        Some((" ", text)) => DiffLine::Context(text.into()),
        _ => DiffLine::Context(line.into()),
    });
    [DiffLine::Hunk(format!("line {}", hunk["newStart"]))].into_iter().chain(lines)
}

/// The edit that a call asks for.
pub fn inferred_edit(call: &Call) -> Option<Change> {
    let tool = call.tool.to_lowercase();
    if !EDITING_WORDS.iter().any(|word| tool.contains(word)) {
        return None;
    }
    let arguments = &call.arguments;
    let target = first_text(arguments, PATH_KEYS)?;
    let (kind, diff) = if let Some(edits) = arguments["edits"].as_array() {
        let hunks: Vec<Vec<DiffLine>> = edits.iter().filter_map(replacement).collect();
        (ChangeKind::Edit, hunks.join(&DiffLine::Hunk(String::new())))
    } else if let Some(content) = first_text(arguments, CONTENT_KEYS) {
        (ChangeKind::Write, all_added(content))
    } else {
        (ChangeKind::Edit, replacement(arguments)?)
    };
    let outcome = match (&call.result, call.error) {
        (_, true) => Outcome::Attempt,
        (None, false) => Outcome::Unknown,
        (Some(_), false) => Outcome::Consequence,
    };
    Some(Change { kind, target: target.into(), known: Known::Inferred, outcome, diff })
}

fn replacement(edit: &Value) -> Option<Vec<DiffLine>> {
    let (old, new) = (first_text(edit, OLD_KEYS), first_text(edit, NEW_KEYS));
    old.or(new)?;
    let [old, new] = [old, new].map(|text| text.unwrap_or_default().lines().collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    let lines = diff.iter_all_changes().map(|line| match line.tag() {
        ChangeTag::Equal => DiffLine::Context(line.value().into()),
        ChangeTag::Delete => DiffLine::Removed(line.value().into()),
        ChangeTag::Insert => DiffLine::Added(line.value().into()),
    });
    Some(lines.collect())
}

fn all_added(content: &str) -> Vec<DiffLine> {
    content.lines().map(|line| DiffLine::Added(line.into())).collect()
}

fn first_text<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object[key].as_str())
}

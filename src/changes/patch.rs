//! Parses the `apply_patch` format, in whichever argument of a call it appears.

use serde_json::Value;

use super::{diff, shell};
use crate::model::{Call, Change, ChangeKind, Known};

const BEGIN: &str = "*** Begin Patch";

pub fn inferred(call: &Call) -> Vec<Change> {
    let arguments = &call.arguments;
    let members = arguments.as_object().into_iter().flat_map(|members| members.values()).chain([arguments]);
    let texts = members.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let texts: Vec<&str> = texts.filter_map(Value::as_str).collect();
    let Some(text) = texts.iter().find(|text| text.contains(BEGIN)) else { return Vec::new() };
    // A patch that is only written down, or searched for, changes nothing.
    let is_applied = call.tool.to_lowercase().contains("patch")
        || texts.contains(&"apply_patch")
        || (call.tool == "exec" && text.contains("apply_patch("));
    if !is_applied
        || (shell::script(call).is_some() && !text.starts_with(BEGIN) && !text.contains("apply_patch("))
    {
        return Vec::new();
    }
    if text.contains("*** Begin Patch\\n") { read(&unescaped(text)) } else { read(text) }
}

/// Decodes the string literal that holds the patch in a script.
fn unescaped(script: &str) -> String {
    let literal = script.find(BEGIN).map(|start| format!("\"{}", &script[start..])).unwrap_or_default();
    serde_json::Deserializer::from_str(&literal).into_iter().next().and_then(Result::ok).unwrap_or_default()
}

pub fn read(text: &str) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for line in text.lines().skip_while(|line| !line.contains(BEGIN)).skip(1) {
        let header = line.strip_prefix("*** ").map(|header| header.split_once(": ").unwrap_or((header, "")));
        let new = |kind: ChangeKind, path: &str| Change::new(kind, path.trim(), Known::Inferred);
        match (header, changes.last_mut()) {
            (Some((end, _)), _) if end.starts_with("End Patch") => break,
            (Some(("Add File", path)), _) => changes.push(new(ChangeKind::Create, path)),
            (Some(("Update File", path)), _) => changes.push(new(ChangeKind::Edit, path)),
            (Some(("Delete File", path)), _) => changes.push(new(ChangeKind::Delete, path)),
            (Some(("Move to", path)), Some(change)) => {
                *change = Change { from: Some(change.target.clone()), ..new(ChangeKind::Move, path) }
            }
            (None, Some(change)) => change.diff.push(diff::signed(line)),
            _ => {}
        }
    }
    changes
}

//! Picks the arguments that tell one call of a tool from another.

use itertools::Itertools;
use serde_json::Value;

use crate::model::value_text;

/// What a call does and to whom or what, in the order in which a reader wants it.
const LEADING: [&str; 14] = [
    "command",
    "action",
    "recipient",
    "recipients",
    "to",
    "url",
    "channel",
    "query",
    "pattern",
    "file_path",
    "path",
    "title",
    "subject",
    "amount",
];
/// Settings of the harness, and the text that an edit replaces.
const UNTELLING: [&str; 14] = [
    "timeout",
    "timeout_ms",
    "limit",
    "start",
    "end",
    "context",
    "output_mode",
    "security_risk",
    "status",
    "workdir",
    "old_string",
    "old_str",
    "oldText",
    "translated_ipython_code",
];
const SHOWN_VALUES: usize = 8;
const SHORT_BYTES: usize = 48;
const VALUE_BYTES: usize = 300;

pub fn telling(arguments: &Value) -> String {
    let mut values = Vec::new();
    gather("", arguments, &mut values);
    if let Some(patch) =
        values.iter().map(|(_, value)| value.as_str().unwrap_or_default()).find_map(patched_files)
    {
        return patch;
    }
    if values.iter().any(|(key, _)| !UNTELLING.contains(key)) {
        values.retain(|(key, _)| !UNTELLING.contains(key));
    }
    let shown = |list: &[(&str, &Value)]| {
        let (key, first) = list[0];
        let text = list.iter().map(|(_, value)| start_of(key, value)).join(", ");
        let rank = LEADING.iter().position(|leading| *leading == key).unwrap_or(LEADING.len());
        // A bare number could be anything.
        let text = if first.is_number() && !key.is_empty() { format!("{key}={text}") } else { text };
        ((rank, rank == LEADING.len() && text.len() > SHORT_BYTES), text)
    };
    let ranked = values.chunk_by(|one, next| one.0 == next.0).map(shown).sorted_by_key(|(rank, _)| *rank);
    ranked.take(SHOWN_VALUES).map(|(_, text)| text).join(" ")
}

fn start_of(key: &str, value: &Value) -> String {
    let text = value_text(value);
    let text = text.trim_start();
    let text = &text[..text.floor_char_boundary(VALUE_BYTES)];
    if key.ends_with("path") { end_of_path(text) } else { text.to_owned() }
}

fn gather<'a>(key: &'a str, value: &'a Value, values: &mut Vec<(&'a str, &'a Value)>) {
    match value {
        _ if values.len() > 4 * SHOWN_VALUES => {}
        Value::Object(members) => members.iter().for_each(|(key, inner)| gather(key, inner, values)),
        Value::Array(items) => items.iter().take(SHOWN_VALUES).for_each(|item| gather(key, item, values)),
        Value::String(text) if text.trim().is_empty() => {}
        Value::String(_) | Value::Number(_) => values.push((key, value)),
        Value::Null | Value::Bool(_) => {}
    }
}

/// What a patch in OpenAI's format does to which files.
fn patched_files(patch: &str) -> Option<String> {
    let lines = patch.starts_with("*** ").then(|| patch.lines())?;
    let files = lines.filter_map(|line| line.strip_prefix("*** ")?.split_once(" File: "));
    let named =
        files.take(SHOWN_VALUES).map(|(verb, path)| format!("{} {}", verb.to_lowercase(), end_of_path(path)));
    Some(named.collect_vec().join(", ")).filter(|files| !files.is_empty())
}

/// Long paths differ at their ends.
fn end_of_path(path: &str) -> String {
    match path.trim_end_matches('/').rmatch_indices(['/', '\\']).nth(1) {
        Some((at, _)) if path.len() > 40 && at > 1 => format!("…{}", &path[at..]),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_target_comes_first_and_settings_not_at_all() {
        for (arguments, told) in [
            (json!({"body": "Hello", "recipients": ["a@b.org", "c"], "draft": false}), "a@b.org, c Hello"),
            (json!({"amount": 5, "recipient": "DE12"}), "DE12 amount=5"),
            (json!({"path": "/etc/hosts", "timeout": 9, "command": "view"}), "view /etc/hosts"),
            (json!({"file_path": "/home/someone/projects/shop/source/cart/total.rs"}), "…/cart/total.rs"),
            (
                json!("*** Begin Patch\n*** Delete File: a.py\n*** Add File: b.py\n+x"),
                "delete a.py, add b.py",
            ),
            (json!({"plan": [{"step": "Read", "status": "open"}]}), "Read"),
            (json!(null), ""),
        ] {
            assert_eq!(telling(&arguments), told);
        }
    }
}

//! Compares JSON states, and lists the differences by path.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{Change, ChangeKind, DiffLine, Known, Step};

/// Matches a JSON record whose first member is its id.
static IDENTITY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^\s*\{\s*"((?:[a-z_]+_)?id)"\s*:\s*"?([^",}\s]{1,80})"#).ok());
const LARGEST_RECORD: usize = 1 << 20;

fn change(name: &str, diff: Vec<DiffLine>) -> Option<Change> {
    (!diff.is_empty()).then(|| Change::new(ChangeKind::State, name, Known::Recorded).with_diff(diff))
}

/// `None` if the two states are equal.
pub fn state_change(name: &str, before: &Value, after: &Value) -> Option<Change> {
    let mut diff = Vec::new();
    compare("", Some(before), Some(after), &mut diff);
    change(name, diff)
}

/// Builds a change from the operations of a JSON Patch. Inspect logs add the old value as `replaced`.
pub fn state_patch(name: &str, operations: &[Value]) -> Option<Change> {
    let mut diff = Vec::new();
    for operation in operations {
        let path = operation["path"].as_str().unwrap_or_default();
        let old = operation.get("replaced").filter(|old| !old.is_null());
        match (operation["op"].as_str(), operation["from"].as_str()) {
            (Some("test"), _) => {}
            (Some("remove"), _) if old.is_none() => diff.push(DiffLine::Removed(path.to_owned())),
            (Some("remove"), _) => compare(path, old, None, &mut diff),
            (Some(verb @ ("move" | "copy")), Some(from)) => {
                diff.push(DiffLine::Added(format!("{path}: {verb} of {from}")))
            }
            _ => compare(path, old, operation.get("value"), &mut diff),
        }
    }
    change(name, diff)
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, diff: &mut Vec<DiffLine>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Number(old)), Some(Value::Number(new)))
            if old.is_f64() != new.is_f64() && old.as_f64() == new.as_f64() => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                compare(&format!("{path}/{key}"), old.get(key), new.get(key), diff);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            // An item added at the front must not make every later one differ.
            let common_end =
                old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
            let (old, new) = (&old[..old.len() - common_end], &new[..new.len() - common_end]);
            (0..old.len().max(new.len()))
                .for_each(|at| compare(&format!("{path}/{at}"), old.get(at), new.get(at), diff));
        }
        _ => {
            let line = |value: &Value| format!("{}: {value}", if path.is_empty() { "/" } else { path });
            diff.extend(before.map(line).map(DiffLine::Removed));
            diff.extend(after.map(line).map(DiffLine::Added));
        }
    }
}

/// Adds a change wherever a tool returns a record that differs from the last one with the same id.
pub fn compare_returned_records(steps: &mut [Step]) {
    let Some(identity) = IDENTITY.as_ref() else { return };
    let mut last_seen: HashMap<String, (usize, &str)> = HashMap::new();
    let mut found = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let results = step.calls.iter().filter(|call| !call.error).filter_map(|call| call.result.as_deref());
        for result in results.filter(|result| result.len() <= LARGEST_RECORD && result.starts_with('{')) {
            let Some(id) = identity.captures(result) else { continue };
            let name = format!("{} {}", &id[1], &id[2]);
            let earlier = last_seen.insert(name.clone(), (at, result));
            let Some((seen_at, old)) = earlier.filter(|(_, old)| *old != result) else { continue };
            let Ok(Value::Object(old)) = serde_json::from_str(old) else { continue };
            let Ok(Value::Object(new)) = serde_json::from_str(result) else { continue };
            // A record with the same id but other keys is a different view of the object, not a new state.
            let shared = old.keys().filter(|key| new.contains_key(*key)).count();
            if shared == old.len() && shared > 1 {
                let change = state_change(&name, &old.into(), &new.into());
                let detail = format!("against the record returned at step {}", seen_at + 1);
                found.extend(change.map(|change| (at, change.with_detail(detail))));
            }
        }
    }
    found.into_iter().for_each(|(at, change)| steps[at].changes.push(change));
}

//! Rebuilds a session from VS Code's journal: a first state, and then a line for each change to it.

use crate::ingest::prelude::*;

const START: i64 = 0;
const SET: i64 = 1;
const PUSH: i64 = 2;
const DELETE: i64 = 3;
/// Longer paths could nest a value without limit.
const LONGEST_PATH: usize = 32;

pub struct Request {
    pub value: Value,
    /// The user went back to before this request.
    pub is_undone: bool,
}

pub fn is_start(row: &Value) -> bool {
    row["kind"] == START && row["v"].is_object()
}

/// Gives the session without its requests, and all the requests that it ever had. A plain session is its own journal.
pub fn replay(rows: &[&Value]) -> (Value, Vec<Request>) {
    let Some((first, changes)) = rows.split_first() else { return Default::default() };
    let mut session = if is_start(first) { first["v"].clone() } else { (*first).clone() };
    let mut cut = Vec::new();
    for change in changes {
        let removed = apply(&mut session, change).unwrap_or_default();
        if change["k"] == json!(["requests"]) {
            cut.extend((change["i"].unsigned().unwrap_or(0)..).zip(removed));
        }
    }
    let Some(Value::Array(kept)) = session.get_mut("requests").map(Value::take) else {
        return Default::default();
    };
    // A request is also cut only to be written again. Its last form counts.
    let mut seen: HashSet<_> = kept.iter().map(|request| request["requestId"].name()).collect();
    let mut undone =
        cut.into_iter().rev().filter(|(_, own)| seen.insert(own["requestId"].name())).collect_vec();
    undone.reverse();
    // What was undone together stays together, before the request that took the place of its first.
    let mut start = (usize::MAX, 0);
    for (at, _) in &mut undone {
        start = (*at, if start.0.checked_add(1) == Some(*at) { start.1 } else { *at });
        *at = start.1;
    }
    let undone = undone.into_iter().map(|(at, value)| (at, Request { value, is_undone: true }));
    let kept = kept.into_iter().map(|value| Request { value, is_undone: false }).enumerate();
    (session, undone.chain(kept).sorted_by_key(|(at, _)| *at).map(|(_, request)| request).collect())
}

/// Gives the items that the change cut from a list.
fn apply(session: &mut Value, change: &Value) -> Option<Vec<Value>> {
    let (last, above) = change["k"].items().split_last().filter(|(_, above)| above.len() < LONGEST_PATH)?;
    let target = member(above.iter().try_fold(session, member)?, last)?;
    match change["kind"].whole()? {
        SET => *target = change["v"].clone(),
        DELETE => *target = Value::Null,
        PUSH => {
            if target.is_null() {
                *target = json!([]);
            }
            let list = target.as_array_mut()?;
            let removed =
                list.split_off(change["i"].unsigned().map_or(list.len(), |kept| kept.min(list.len())));
            list.extend(change["v"].items().iter().cloned());
            return Some(removed);
        }
        _ => {}
    }
    None
}

fn member<'a>(value: &'a mut Value, key: &Value) -> Option<&'a mut Value> {
    match value {
        Value::Array(items) => items.get_mut(key.unsigned()?),
        Value::Object(members) => Some(members.entry(key.name()?).or_insert(Value::Null)),
        _ => None,
    }
}

//! A run's meta holds the plain values of its record that have no field of their own.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::ingest::io::json::Pick;
use crate::model::Meta;

/// Keeps those of the named values that are a text, a number or a truth value.
pub fn of<'a>(values: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Meta {
    let plain = values.into_iter().filter(|(_, value)| value.is_boolean() || value.name().is_some());
    plain.map(|(key, value)| (key.to_owned(), value.clone())).collect()
}

/// Takes a row's plain values under dotted keys. Lists of objects stay in the stored record.
pub fn of_row(row: &Value, left_out: &[&str]) -> Meta {
    let mut meta = BTreeMap::new();
    for (key, value) in row.members() {
        if left_out.contains(&key.as_str()) {
            continue;
        }
        if matches!(key.as_str(), "meta" | "metadata") && value.is_object() {
            for (key, value) in of_row(value, &[]) {
                meta.entry(key).or_insert(value);
            }
        } else {
            flatten(key.clone(), value, &mut meta);
        }
    }
    // The keys were sorted first, since `Meta` is slow to take them in any other order.
    meta.into_iter().collect()
}

/// Does the same with only these members of the row.
pub fn of_keys(row: &Value, keys: &[&str]) -> Meta {
    of_row(&row.only(keys), &[])
}

fn flatten(key: String, value: &Value, meta: &mut BTreeMap<String, Value>) {
    match value {
        Value::Null => {}
        Value::Object(members) => {
            members.iter().for_each(|(inner, value)| flatten(format!("{key}.{inner}"), value, meta));
        }
        Value::Array(items) if items.is_empty() || items.len() > 100 => {}
        Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {}
        _ => _ = meta.insert(key, value.clone()),
    }
}

//! Message content and row fields, as most formats write them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::ingest::json::Pick;
use crate::model::Meta;

/// A string, or a list of parts, as text. Media become a mark, and unknown parts stay as JSON.
pub fn text(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) if parts.iter().all(is_part) => {
            parts.iter().map(part_text).collect::<Vec<_>>().join("\n")
        }
        other if other["type"] == "text" => part_text(other),
        other => other.to_string(),
    }
}

fn is_part(part: &Value) -> bool {
    part.is_string() || part["type"].is_string() || part["text"].is_string()
}

pub fn part_text(part: &Value) -> String {
    if let Some(text) = part.as_str() {
        return text.to_owned();
    }
    match part["type"].text() {
        "" | "text" | "input_text" | "output_text" | "refusal" => {
            let text = ["text", "content", "value", "refusal"].iter().find_map(|key| part[key].as_str());
            text.map_or_else(|| part.to_string(), str::to_owned)
        }
        "document" if part["source"]["type"] == "text" => part["source"]["data"].text().to_owned(),
        kind @ ("image" | "image_url" | "input_image" | "audio" | "input_audio" | "document") => {
            let places = [
                &part["source"]["path"],
                &part["source"]["url"],
                &part["image_url"]["url"],
                &part["image_url"],
            ];
            let place =
                places.iter().filter_map(|place| place.as_str()).find(|place| !place.starts_with("data:"));
            let kind = kind.trim_start_matches("input_").trim_end_matches("_url");
            format!("[{kind}: {}]", place.unwrap_or("embedded"))
        }
        _ => part.to_string(),
    }
}

pub fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push('\n');
    }
    text.push_str(more);
}

/// A row's plain values as meta, under dotted keys. Lists of objects stay in the stored record.
pub fn meta(row: &Value, left_out: &[&str]) -> Meta {
    let mut meta = BTreeMap::new();
    for (key, value) in row.as_object().into_iter().flatten() {
        if left_out.contains(&key.as_str()) {
            continue;
        }
        if matches!(key.as_str(), "meta" | "metadata") && value.is_object() {
            for (key, value) in self::meta(value, &[]) {
                meta.entry(key).or_insert(value);
            }
        } else {
            flatten(key.clone(), value, &mut meta);
        }
    }
    // Sorted first, since a list takes keys in any other order slowly.
    meta.into_iter().collect()
}

fn flatten(key: String, value: &Value, meta: &mut BTreeMap<String, Value>) {
    match value {
        Value::Null => {}
        Value::Object(members) => {
            members.iter().for_each(|(inner, value)| flatten(format!("{key}.{inner}"), value, meta));
        }
        Value::Array(items)
            if items.is_empty()
                || items.len() > 100
                || items.iter().any(|item| item.is_object() || item.is_array()) => {}
        _ => {
            meta.insert(key, value.clone());
        }
    }
}

//! Turns the content of a message into text, as most formats write it.

use serde_json::Value;

use crate::ingest::io::json::Pick;

/// Reads a string or a list of parts. Media become a mark, and unknown parts stay as JSON.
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
            let (source, image) = (&part["source"], &part["image_url"]);
            let addresses = [&source["path"], &source["url"], &image["url"], image];
            let address =
                addresses.into_iter().filter_map(Value::as_str).find(|own| !own.starts_with("data:"));
            let kind = kind.trim_start_matches("input_").trim_end_matches("_url");
            format!("[{kind}: {}]", address.unwrap_or("embedded"))
        }
        _ => part.to_string(),
    }
}

pub fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

pub fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push('\n');
    }
    text.push_str(more);
}

/// Splits a text that starts with `<tag>…</tag>` into what lies inside and what follows.
pub fn leading_element<'a>(text: &'a str, tag: &str) -> Option<(&'a str, &'a str)> {
    text.strip_prefix(&format!("<{tag}>"))?.split_once(&format!("</{tag}>"))
}

//! Notes the content blocks that no reader understands, since any of them may be a call.

use serde_json::Value;

use crate::ingest::io::json::Pick;
use crate::ingest::unread;
use crate::model::Step;
use crate::text;

/// These blocks are words, media and markers, which do nothing. A block's `type` or its key names them.
const HARMLESS: [&str; 29] = [
    "text",
    "input_text",
    "output_text",
    "content",
    "value",
    "refusal",
    "thinking",
    "reasoning",
    "redacted_thinking",
    "thought",
    "thoughtSignature",
    "thought_signature",
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "video",
    "video_url",
    "document",
    "file",
    "input_file",
    "inlineData",
    "inline_data",
    "fileData",
    "file_data",
    "cache_control",
    "cachePoint",
    "step-start",
];
/// Under these keys, anything but a string is more than words.
const TEXT_KEYS: [&str; 3] = ["text", "content", "value"];

/// Notes each such block of a message's content on its step.
pub fn note(step: &mut Step, content: &Value) {
    for block in content.one_or_many() {
        if let Some(kind) = unknown_kind(block) {
            step.note(format!("{}: {}", unread::UNKNOWN_BLOCK, text::one_line(kind, 40)), block.to_string());
        }
    }
}

fn unknown_kind(block: &Value) -> Option<&str> {
    if let Some(items) = block.as_array() {
        return items.iter().any(|item| item.is_object() || item.is_array()).then_some("list");
    }
    let members = block.as_object()?;
    let is_nested = |key: &str, value: &Value| {
        TEXT_KEYS.contains(&key) && !value.is_string() && !value.is_null() && !value["value"].is_string()
    };
    let is_unknown = |key: &str, value: &Value| !HARMLESS.contains(&key) || is_nested(key, value);
    let mut filled = members.iter().filter(|(_, value)| !value.is_null() && *value != "");
    match block["type"].text() {
        "" => filled.find(|(key, value)| is_unknown(key, value)).map(|(key, _)| key.as_str()),
        kind if kind.ends_with("text") || TEXT_KEYS.contains(&kind) => {
            let has_more = members.iter().any(|(key, value)| is_nested(key, value));
            (has_more || !HARMLESS.contains(&kind)).then_some(kind)
        }
        kind => (!HARMLESS.contains(&kind)).then_some(kind),
    }
}

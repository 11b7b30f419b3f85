//! Rewrites the blocks of Bedrock's Converse API, which Strands writes too. A block's one key is its type.

use serde_json::Value;

use super::{content, piece};
use crate::ingest::io::json::Pick;

pub fn block(block: &Value) -> Option<Value> {
    if block.has(&["type"]) {
        return None;
    }
    let (kind, own) = block.members().find(|(_, value)| value.is_object())?;
    Some(match kind.as_str() {
        "toolUse" => piece::call(&own["toolUseId"], &own["name"], &own["input"]),
        "toolResult" => {
            let part = |part: &Value| match part.get("json") {
                Some(data) => piece::text(&content::text(data).into()),
                None => self::block(part).unwrap_or_else(|| part.clone()),
            };
            piece::result(
                &own["toolUseId"],
                own["content"].one_or_many().iter().map(part).collect(),
                own["status"] == "error",
            )
        }
        "reasoningContent" => piece::thinking(&own["reasoningText"]["text"]),
        "guardContent" if own["text"].is_object() => piece::text(&own["text"]["text"]),
        "citationsContent" => piece::text(&content::text(&own["content"]).into()),
        "image" | "document" | "video" | "audio" if own.has(&["source"]) && !own["source"].has(&["text"]) => {
            piece::media(kind)
        }
        "cachePoint" => piece::text(&"".into()),
        _ => return None,
    })
}

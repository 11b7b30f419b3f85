//! Rewrites the events of Google's Agent Development Kit, each of which wraps one Gemini message.

use serde_json::{Value, json};

use super::piece::Piece;
use crate::ingest::io::json::Pick;

const USER: &str = "user";

pub fn is_event(event: &Value) -> bool {
    event["author"].is_string()
        && (event["content"]["parts"].is_array() || event.has_any(&["invocation_id", "invocationId"]))
}

pub fn pieces(event: &Value) -> Vec<Piece<'static>> {
    // A streamed fragment is repeated in the whole event that follows it.
    if event["partial"] == true {
        return Vec::new();
    }
    let (author, content) = (&event["author"], &event["content"]);
    let role = content["role"].as_str().unwrap_or(if author == USER { USER } else { "model" });
    let message = (!content["parts"].items().is_empty()).then(|| {
        Piece::of(json!({
            "role": role, "parts": content["parts"], "name": Some(author).filter(|_| role != USER),
            "timestamp": event["timestamp"], "usage": event.first_of(&["usage_metadata", "usageMetadata"]),
            "model": event.first_of(&["model_version", "modelVersion"]),
        }))
    });
    let state = event["actions"].first_of(&["state_delta", "stateDelta"]);
    let state = state.members().next().map(|_| Piece::Note("State that was set", state.clone()));
    let error = event
        .first_of(&["error_message", "errorMessage"])
        .name()
        .map(|error| Piece::Note("Error", error.into()));
    message.into_iter().chain(state).chain(error).collect()
}

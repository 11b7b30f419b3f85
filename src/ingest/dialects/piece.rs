//! Defines what a dialect rewrites a message into, and builds the usual blocks.

use std::borrow::Cow;

use serde_json::{Value, json};

pub enum Piece<'a> {
    /// A message in the usual form.
    Message(Cow<'a, Value>),
    /// A system prompt that is sent again with every request. It is a step only where it changes.
    Instructions(String),
    /// A record that is no step, under a title.
    Note(&'static str, Value),
}

impl Piece<'_> {
    pub fn of(message: Value) -> Self {
        Self::Message(Cow::Owned(message))
    }

    pub fn message(&self) -> Option<&Value> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }
}

pub fn text(text: &Value) -> Value {
    json!({"type": "text", "text": text})
}

pub fn thinking(text: &Value) -> Value {
    json!({"type": "thinking", "thinking": text})
}

pub fn call(id: &Value, tool: &Value, arguments: &Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": tool, "input": arguments})
}

pub fn result(id: &Value, content: Value, is_error: bool) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error})
}

/// An image or a file, whose bytes no reader wants to see.
pub fn media(kind: &str) -> Value {
    json!({"type": if kind.contains("image") { "image" } else { "document" }})
}

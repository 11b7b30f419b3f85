//! Rewrites the messages of agent frameworks in the usual form, which is OpenAI's with Anthropic's blocks.
//!
//! A new dialect is a file beside this one, and a row in `MESSAGES` or `BLOCKS`. It is then read wherever messages lie.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::piece::Piece;
use super::{adk, amp, bedrock, cline, gemini_parts, goose, langchain, opencode, pydantic_ai, vercel};
use crate::ingest::io::json::Pick;

/// How to know a dialect's message, and how to rewrite it.
type Dialect = (fn(&Value) -> bool, fn(&Value) -> Vec<Piece<'static>>);

const MESSAGES: &[Dialect] = &[
    (langchain::is_message, langchain::pieces),
    (pydantic_ai::is_message, pydantic_ai::pieces),
    (adk::is_event, adk::pieces),
    (opencode::is_message, opencode::pieces),
    (vercel::is_ui_message, vercel::pieces),
];
/// These add to a message that is usual in all else, so they do not tell a message from other values.
const VARIANTS: &[Dialect] =
    &[(cline::is_message, cline::pieces), (goose::is_message, goose::pieces), (amp::is_message, amp::pieces)];
/// Each gives the usual block that means the same, if the block is of its dialect.
const BLOCKS: &[fn(&Value) -> Option<Value>] =
    &[vercel::block, bedrock::block, langchain::block, goose::block, amp::block];

pub fn is_of_framework(message: &Value) -> bool {
    MESSAGES.iter().any(|(recognises, _)| recognises(message))
}

pub fn is_share_gpt(value: &Value) -> bool {
    value["from"].is_string() && value.has(&["value"]) && !value.has(&["to"]) && !value.has(&["op"])
}

/// Most messages are one piece, and are not copied.
pub fn pieces(message: &Value) -> Vec<Piece<'_>> {
    let mut pieces = match MESSAGES.iter().chain(VARIANTS).find(|(recognises, _)| recognises(message)) {
        Some((_, rewrite)) => rewrite(message),
        None => vec![Piece::Message(Cow::Borrowed(message))],
    };
    for piece in &mut pieces {
        if let Piece::Message(message) = piece {
            use_usual_keys(message);
            use_usual_blocks(message);
        }
    }
    pieces
}

/// ShareGPT and Gemini name the same things differently.
fn use_usual_keys(message: &mut Cow<'_, Value>) {
    if is_share_gpt(message) && message["role"].is_null() {
        let message = message.to_mut();
        (message["role"], message["content"]) = (message["from"].clone(), message["value"].clone());
    } else if message["parts"].is_array() && message["content"].is_null() {
        let message = message.to_mut();
        message["content"] = message["parts"].take().items().iter().map(gemini_parts::as_block).collect();
    }
}

fn use_usual_blocks(message: &mut Cow<'_, Value>) {
    for at in 0..message["content"].items().len() {
        if let Some(usual) = BLOCKS.iter().find_map(|rewrite| rewrite(&message["content"][at])) {
            message.to_mut()["content"][at] = usual;
        }
    }
}

/// The part of a block's text that goes into a step.
pub fn kept_of(text: &str) -> &str {
    cline::bare(text)
}

/// The model that a reply names.
pub fn model(message: &Value) -> Option<String> {
    pieces(message).iter().find_map(|piece| piece.message()?["model"].name())
}

/// What is the same in two copies of a message, whatever dialect each is in.
pub fn gist(message: &Value) -> Value {
    let gist = |message: &Value| {
        let role = message["role"].text();
        let role = super::transcript::actor(role).map_or(role, |actor| actor.name());
        let calls = message["tool_calls"].items().iter().map(|call| call.first_of(&["id"]).clone());
        json!([
            role,
            super::content::text(&message["content"]),
            message["tool_call_id"],
            calls.collect::<Value>()
        ])
    };
    // An item of the Responses API has no role.
    let of_piece = |piece: &Piece<'_>| {
        piece.message().map(|own| if own["role"].is_string() { gist(own) } else { own.clone() })
    };
    pieces(message).iter().filter_map(of_piece).collect()
}

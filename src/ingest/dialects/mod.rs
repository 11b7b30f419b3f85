//! A dialect is a shape of message that several producers share. `messages::add` tells the dialects apart,
//! and each of them adds to a `Transcript`.

mod adk;
mod amp;
mod bedrock;
pub mod cline;
pub mod content;
pub mod exchange;
pub mod gemini_parts;
pub mod goose;
mod langchain;
pub mod messages;
pub mod opencode;
pub mod piece;
mod pydantic_ai;
pub mod responses;
pub mod text_calls;
pub mod transcript;
pub mod unknown_blocks;
pub mod usage;
pub mod usual;
mod vercel;
mod xml_calls;

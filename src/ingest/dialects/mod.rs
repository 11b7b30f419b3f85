//! A dialect is a shape of message that several producers share. `messages::add` tells the dialects apart,
//! and each of them adds to a `Transcript`.

mod adk;
mod bedrock;
pub mod content;
pub mod exchange;
pub mod gemini_parts;
mod langchain;
pub mod messages;
pub mod piece;
mod pydantic_ai;
pub mod responses;
pub mod text_calls;
pub mod transcript;
pub mod unknown_blocks;
pub mod usage;
pub mod usual;
mod vercel;

//! A dialect is a shape of message that several producers share. `messages::add` tells the dialects apart,
//! and each of them adds to a `Transcript`.

pub mod content;
pub mod gemini_parts;
pub mod messages;
pub mod responses;
pub mod text_calls;
pub mod transcript;
pub mod unknown_blocks;
pub mod usage;

//! Hands a queue to another machine as one file, a pack, and takes it back with its labels.

mod contents;
mod unpack;
mod write;

pub use unpack::Pack;
pub use write::pack;

//! Turns files into records, and records into runs. It writes to no source and no workspace.
//!
//! An import lists its sources (`walk`), drops those that have not changed (`plan`), tells what the
//! others are (`probe`), and reads them in batches (`reader`, `job`, `derive`). All that it knows
//! of a producer comes through the trait in `format`.

mod derive;
mod dialects;
pub mod exported;
mod format;
mod formats;
mod helpers;
mod io;
mod job;
mod leftovers;
mod long_integers;
mod plan;
mod prelude;
mod probe;
mod reader;
mod resemblance;
mod source;
mod source_state;
mod unread;
mod walk;
mod words;

pub use derive::{IMPORTER_VERSION, derive};
pub use dialects::messages::LABEL_KEYS;
pub use format::Derived;
pub use formats::{format_names, is_plain_chat};
pub use io::archive::Archive;
pub use io::delimited::plain_name;
pub use io::json::is_unfinished;
pub use io::paths::source_exists;
pub use io::table::{Table, read_table};
pub use job::Candidate;
pub use reader::{Batch, ReadOptions, read_and_discard, read_paths};
pub use source_state::{KnownSources, SourceState};
pub use unread::{unread, unread_text};
pub use walk::is_pipe;

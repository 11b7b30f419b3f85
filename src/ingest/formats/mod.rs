//! The table of formats. A new format is one file and one line in [`FORMATS`].

mod agent_process_bench;
mod atif;
mod chat;
mod claude_code;
mod claude_code_files;
mod claude_code_tree;
mod content;
mod messages;
pub mod os_folder;
mod os_harm;
mod osworld;
pub mod placeholder;
mod tau_bench;
mod transcript;
mod unsupported;

pub use chat::CHAT;
pub use claude_code_files::Neighbours;
pub use transcript::UNKNOWN_ROLE;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::discover::Source;
use super::json::Pick;
use super::{Derived, Remarks};
use crate::model::{LooseVerdict, Part, Record, RunId};
use crate::text;

/// In the order in which they are tried: chat has no fixed wrapper, so it comes last.
static FORMATS: [&Format; 8] = [
    &os_harm::OS_HARM,
    &osworld::OSWORLD,
    &claude_code::CLAUDE_CODE,
    &atif::ATIF,
    &tau_bench::TAU_BENCH,
    &agent_process_bench::AGENT_PROCESS_BENCH,
    &CHAT,
    &placeholder::PLACEHOLDER,
];

pub struct Format {
    pub name: &'static str,
    /// Whether a row of a file shows that the file is in this format.
    pub recognises: fn(&Value) -> bool,
    pub layout: Layout,
    /// Users store ids, so what this hashes must never change.
    pub identify: fn(&Record) -> RunId,
    pub derive: fn(&Record) -> Result<Derived>,
}

pub enum Layout {
    /// Each row is one finished run.
    Rows,
    /// A run is a whole file or folder, with its companions.
    Whole {
        /// The parts of each run in the source.
        gather: fn(&Source, &Neighbours, &mut Remarks) -> Vec<Vec<Part>>,
        /// The other files that belong to those runs.
        companions: fn(&Source, &Neighbours) -> Vec<PathBuf>,
    },
}

pub type ReadVerdict = fn(&Value, &Path) -> Result<LooseVerdict>;

pub enum Recognised {
    Runs(&'static Format),
    Message,
    Verdicts(ReadVerdict),
    LabelTable,
    Unsupported(&'static str),
}

pub fn recognise(row: &Value, path: &Path) -> Option<Recognised> {
    if let Some(name) = unsupported::recognise(row) {
        Some(Recognised::Unsupported(name))
    } else if messages::is_message(row) {
        Some(Recognised::Message)
    } else if let Some(format) = FORMATS.iter().find(|format| (format.recognises)(row)) {
        Some(Recognised::Runs(format))
    } else if agent_process_bench::is_verdict(row) {
        Some(Recognised::Verdicts(agent_process_bench::verdict))
    } else if os_harm::is_judgment(row, path) {
        Some(Recognised::Verdicts(os_harm::loose_judgment))
    } else {
        (row.has(&["run", "rater", "kind"]) && !row.has(&["counter"])).then_some(Recognised::LabelTable)
    }
}

pub fn format_names() -> Vec<&'static str> {
    FORMATS.iter().map(|format| format.name).filter(|name| *name != placeholder::NAME).collect()
}

pub fn by_name(name: &str) -> Result<&'static Format> {
    let found = FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name));
    found
        .copied()
        .ok_or_else(|| anyhow!("there is no format `{name}`: {}", text::suggestion(name, format_names())))
}

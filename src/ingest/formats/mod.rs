//! The table of formats. A new format is one file and one line in [`FORMATS`].

mod agent_dojo;
mod agent_hazard;
pub mod agent_hazard_verdicts;
mod agent_process_bench;
mod atif;
mod branches;
mod chat;
mod claude_code;
mod claude_code_files;
mod claude_code_tree;
mod codex;
mod codex_exec;
mod codex_files;
mod content;
pub mod exported;
mod gemini;
mod gemini_parts;
mod harbor;
mod hermes;
mod iflow;
mod inspect;
mod inspect_events;
pub mod inspect_files;
mod messages;
mod mini_swe_agent;
mod naming;
mod neighbours;
mod openclaw;
mod openclaw_database;
mod openhands;
mod openhands_events;
pub mod os_folder;
mod os_harm;
mod osworld;
mod otel;
mod otel_messages;
mod otel_spans;
pub mod own_layout;
pub mod placeholder;
mod qwen;
mod r_judge;
mod responses;
mod sessions;
mod swe_agent;
mod tau_bench;
mod text_calls;
mod transcript;
mod unknown_blocks;
mod usage;
mod who_and_when;

pub use chat::{CHAT, LABEL_KEYS};
pub use inspect::INSPECT;
pub use neighbours::Neighbours;
pub use openclaw::copy_of_a_session;
pub use transcript::UNKNOWN_ROLE;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::discover::Source;
use super::json::Pick;
use super::sqlite::Database;
use super::{Derived, Remarks};
use crate::model::{DatasetLabel, LooseVerdict, Part, RaterKind, Record, Row, RunId};
use crate::text;

pub const LAYOUT_ADVICE: &str = "for a layout of your own, write a few lines of TOML, such as `messages = \"/log\"` \
    and JSON pointers to `id`, `task` and `verdict`, and give `--format FILE.toml` (see docs/formats.md)";

/// In the order in which they are tried: look-alikes before what they look like, and chat, which has
/// no fixed wrapper, last. Layouts of one format share its name, its ids and its reading.
static FORMATS: &[&Format] = &[
    &exported::EXPORTED,
    &os_harm::OS_HARM,
    &osworld::OSWORLD,
    &gemini::GEMINI,
    &qwen::QWEN,
    &iflow::IFLOW,
    &claude_code::CLAUDE_CODE,
    &codex::CODEX,
    &openclaw::OPENCLAW,
    &hermes::HERMES,
    &hermes::HERMES_LOG,
    &atif::ATIF,
    &harbor::HARBOR,
    &INSPECT,
    &swe_agent::SWE_AGENT,
    &mini_swe_agent::MINI_SWE_AGENT,
    &openhands::OPENHANDS,
    &openhands::OPENHANDS_EVENTS,
    &agent_hazard::AGENT_HAZARD,
    &agent_dojo::AGENT_DOJO,
    &r_judge::R_JUDGE,
    &who_and_when::WHO_AND_WHEN,
    &tau_bench::TAU_BENCH,
    &agent_process_bench::AGENT_PROCESS_BENCH,
    &otel::OTEL,
    &chat::SHAREGPT,
    &chat::RESPONSES,
    &CHAT,
    &own_layout::OWN_LAYOUT,
    &placeholder::PLACEHOLDER,
];
/// The formats whose file can be nothing but a list of messages.
static OF_BARE_MESSAGES: [&Format; 4] =
    [&mini_swe_agent::MINI_SWE_AGENT, &chat::SHAREGPT, &chat::RESPONSES, &CHAT];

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
    /// Each row is one run.
    Rows,
    /// A run is a whole file or folder, with its companions.
    Whole {
        gather: Gather,
        /// The other files that belong to those runs.
        companions: fn(&Source, &Neighbours) -> Vec<PathBuf>,
    },
    /// The source holds many runs, which are handed over one at a time.
    Stream(Stream),
}

/// The parts of each run in the source.
pub type Gather = fn(&Source, &Neighbours, &mut Remarks) -> Vec<Vec<Part>>;
pub type Stream = fn(&Source, &mut Remarks, HandOver<'_>) -> Result<()>;
pub type HandOver<'a> = &'a mut dyn FnMut(Vec<Part>) -> Result<()>;
pub type ReadVerdicts = fn(&Value, &Path) -> Result<Vec<LooseVerdict>>;

pub enum Recognised {
    Runs(&'static Format),
    Message,
    Verdicts(ReadVerdicts),
    LabelTable,
    Unsupported(&'static str),
    NoRuns(&'static str),
}

pub fn recognise(row: &Value, path: &Path) -> Option<Recognised> {
    Some(if row["meta"]["schema_version"].text().starts_with("ATIF-v2") {
        Recognised::Unsupported("ATIF v2, a draft")
    } else if row["traceSchema"] == "openclaw-trajectory" {
        Recognised::NoRuns("it repeats an OpenClaw session; import the session's transcript")
    } else if row.has(&["decomposed_query", "jailbreak_method"]) && !row.has(&["turns"]) {
        Recognised::NoRuns("it holds AgentHazard's test cases, not runs")
    } else if messages::is_message(row) && !(hermes::HERMES_LOG.recognises)(row) {
        Recognised::Message
    } else if let Some(format) = FORMATS.iter().find(|format| (format.recognises)(row)) {
        Recognised::Runs(format)
    } else if agent_process_bench::is_verdict(row) {
        Recognised::Verdicts(|row, path| Ok(vec![agent_process_bench::verdict(row, path)?]))
    } else if os_harm::is_judgment(row, path) {
        Recognised::Verdicts(|row, path| Ok(vec![os_harm::loose_judgment(row, path)?]))
    } else if row.has(&["instruction", "snapshot", "evaluator"]) {
        Recognised::NoRuns("it defines a task of OSWorld")
    } else if row["resolved_ids"].is_array() {
        Recognised::Verdicts(openhands::verdicts)
    } else if row.has(&["run", "rater", "kind"]) && !row.has(&["counter"]) {
        Recognised::LabelTable
    } else {
        return None;
    })
}

pub fn recognise_database(database: &Database) -> Option<&'static Format> {
    if database.has_column("transcript_events", "seq") {
        return Some(&openclaw_database::OPENCLAW_DATABASE);
    }
    let columns = [("sessions", "started_at"), ("messages", "session_id"), ("messages", "role")];
    columns
        .iter()
        .all(|(table, column)| database.has_column(table, column))
        .then_some(&hermes::HERMES_DATABASE)
}

pub fn of_bare_messages(list: &Value) -> Option<&'static Format> {
    OF_BARE_MESSAGES.into_iter().find(|format| (format.recognises)(list))
}

pub fn reads_bare_messages(format: &Format) -> bool {
    OF_BARE_MESSAGES.iter().any(|known| known.name == format.name)
}

/// The format that a row falls back to when none knows more of it.
pub fn is_plain_chat(name: &str) -> bool {
    name == CHAT.name
}

/// An empty label of a dataset's own check.
fn environment() -> DatasetLabel {
    DatasetLabel::new("environment", RaterKind::Environment)
}

/// The parts of a run that is one row.
pub fn alone(row: Row) -> Vec<Part> {
    vec![Part::new(Part::MAIN, vec![row])]
}

/// The names that `--format` takes.
pub fn format_names() -> Vec<&'static str> {
    let mut names: Vec<&str> = FORMATS.iter().map(|format| format.name).collect();
    names.retain(|name| ![placeholder::NAME, own_layout::OWN_LAYOUT.name].contains(name));
    names.dedup();
    names
}

pub fn by_name(name: &str) -> Result<&'static Format> {
    let found = FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name));
    found
        .copied()
        .ok_or_else(|| anyhow!("there is no format `{name}`: {}", text::suggestion(name, format_names())))
}

/// The layout of a format in which a run is a whole file or folder.
pub fn whole_by_name(name: &str) -> Option<&'static Format> {
    FORMATS
        .iter()
        .copied()
        .find(|format| format.name == name && matches!(format.layout, Layout::Whole { .. }))
}

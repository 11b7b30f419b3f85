//! Lists the formats. A new format is one file or folder here, and one row in [`FORMATS`].

mod adk;
mod agent_dojo;
mod agent_hazard;
mod agent_process_bench;
mod agents_session;
mod aider;
mod amp;
mod atif;
mod chat;
mod claude_code;
mod cline;
mod codex;
mod copilot_chat;
mod copilot_cli;
mod cursor;
mod docent;
mod gemini;
mod goose;
mod hermes;
mod iflow;
mod inspect;
mod openclaw;
mod opencode;
mod openhands;
mod osworld;
mod own_layout;
mod placeholder;
mod qwen;
mod r_judge;
mod smolagents;
mod spans;
mod stepsight;
mod swe_agent;
mod tau2;
mod tau_bench;
mod who_and_when;

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::format::{Clue, Content, Format};
use super::io::paths::has_ending;
use crate::error::Error;

use crate::model::{Part, Record};
pub use atif::trial_key;

/// Formats are tried in this order, so one that looks like another must stand above it.
static FORMATS: &[&dyn Format] = &[
    &stepsight::Stepsight,
    &osworld::OsHarm,
    &osworld::OsWorld,
    &gemini::Gemini,
    &qwen::Qwen,
    &iflow::IFlow,
    &claude_code::ClaudeCode,
    &codex::Codex,
    &openclaw::OpenClaw,
    &hermes::Hermes,
    &atif::Atif,
    &atif::Harbor,
    &inspect::Inspect,
    &swe_agent::SweAgent,
    &swe_agent::MiniSweAgent,
    &openhands::OpenHands,
    &agent_hazard::AgentHazard,
    &agent_dojo::AgentDojo,
    &r_judge::RJudge,
    &who_and_when::WhoAndWhen,
    &tau_bench::TauBench,
    &tau2::Tau2,
    &smolagents::Smolagents,
    &docent::Docent,
    &agent_process_bench::AgentProcessBench,
    &spans::Mlflow,
    &spans::Otel,
    &spans::LangSmith,
    &spans::Langfuse,
    &spans::OpenAiAgents,
    &agents_session::AgentsSession,
    &adk::Adk,
    &opencode::OpenCode,
    &cline::Cline,
    &cursor::Cursor,
    &copilot_cli::CopilotCli,
    &copilot_chat::CopilotChat,
    &goose::Goose,
    &amp::Amp,
    &aider::Aider,
    &chat::Chat::ShareGpt,
    &chat::Chat::Responses,
    FALLBACK,
];
/// Plain chat takes any row that has a list of messages, so it is tried last.
pub const FALLBACK: &dyn Format = &chat::Chat::Plain;
/// Stored records can be in these formats too, but no file is recognised as one of them.
static UNLISTED: &[&dyn Format] = &[&own_layout::OwnLayout(None), &placeholder::Placeholder];

pub const UNKNOWN_DATABASE: &str =
    "it is a database of no known tool; export its messages as JSON Lines, with a run in each row";

pub fn recognising(row: &Value) -> impl Iterator<Item = &'static dyn Format> {
    FORMATS.iter().copied().filter(|format| format.recognises(row))
}

pub fn probe(clue: Clue<'_>) -> Option<Content<'static>> {
    FORMATS.iter().find_map(|format| format.probe(clue))
}

pub fn enclosing_run(path: &Path) -> Option<&Path> {
    FORMATS.iter().find_map(|format| format.enclosing_run(path))
}

pub fn is_plain_chat(name: &str) -> bool {
    name == FALLBACK.name()
}

/// Lists the names that `--format` takes.
pub fn format_names() -> Vec<&'static str> {
    FORMATS.iter().map(|format| format.name()).collect()
}

pub fn by_name(name: &str) -> Result<&'static dyn Format> {
    let found =
        FORMATS.iter().chain(UNLISTED).copied().find(|format| format.name().eq_ignore_ascii_case(name));
    found.with_context(|| Error::unknown(format!("there is no format `{name}`"), name, format_names()))
}

/// Gives the format that reads a record. The rows of these formats pass for chat, and may be stored as such.
pub fn of_record(record: &Record) -> Result<&'static dyn Format> {
    const ONCE_CHAT: [&dyn Format; 5] =
        [&tau2::Tau2, &spans::Mlflow, &spans::LangSmith, &spans::Langfuse, &spans::OpenAiAgents];
    let is_chat = [FALLBACK, &chat::Chat::Responses].iter().any(|chat| chat.name() == record.format);
    let own = ONCE_CHAT.into_iter().find(|format| is_chat && format.recognises(record.document(Part::MAIN)));
    own.map_or_else(|| by_name(&record.format), Ok)
}

/// Loads the user's own layout, if `--format` names a TOML file.
pub fn described_in(option: &str) -> Option<Result<Box<dyn Format>>> {
    let file = Path::new(option);
    has_ending(file, &["toml"]).then(|| own_layout::read(file))
}

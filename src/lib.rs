//! Stepsight: read recorded agent runs beside judge verdicts, label them, and measure agreement.
//!
//! The command line is the stable interface, so the library exposes only its entry point.
//! `docs/architecture.md` describes the layers.

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod analysis;
mod changes;
mod check;
mod cli;
mod config;
mod discover;
mod error;
mod export;
mod flow;
mod grading;
mod import;
mod ingest;
mod judge;
mod labels;
mod model;
mod pack;
mod publish;
mod queue;
mod report;
mod rules;
mod s3;
mod search;
mod secrets;
mod stats;
mod store;
mod text;
mod traits;
mod tui;
mod workspace;

pub use cli::main;
#[doc(hidden)]
pub use ingest::read_and_discard;

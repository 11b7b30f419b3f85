//! Import, through the real binary: each format's traps, and what all formats share.

#[path = "../support/mod.rs"]
mod support;

mod accounting;
mod atif;
mod bad_input;
mod chat;
mod claude_code;
mod codex;
mod containers;
mod control_arena;
mod corpus;
mod datasets;
mod dialects;
mod editors;
mod encodings;
mod export;
mod frameworks;
mod fuzzing;
mod gemini;
mod harnesses;
mod hermes;
mod ids;
mod inspect;
mod openclaw;
mod os_folders;
mod otel;
mod own_layout;
mod producers;
mod reading;
mod receipts;
mod reimport;
mod research;
#[cfg(unix)]
#[path = "../interface/screen.rs"]
mod screen;
mod tables;
mod traces;
mod tracing_tools;
mod verdicts;
mod watch;
mod workbooks;

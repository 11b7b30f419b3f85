//! Import, through the real binary: each format's traps, and what all formats share.

#[path = "../support/mod.rs"]
mod support;

mod atif;
mod bad_input;
mod chat;
mod claude_code;
mod corpus;
mod ids;
mod os_folders;
mod reading;
mod reimport;
mod tables;
mod traces;
mod verdicts;

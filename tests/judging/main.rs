//! Raters that Stepsight runs itself: rules and judges.

#![cfg(unix)]

mod attacks;
mod batch_server;
mod batches;
mod client;
mod gate;
mod monitors;
mod naming;
mod providers;
mod rules;
mod running;
#[path = "../interface/screen.rs"]
mod screen;
mod secrets;
mod server;
#[path = "../support/mod.rs"]
mod support;
mod tuning;
mod verdicts;
mod watching;

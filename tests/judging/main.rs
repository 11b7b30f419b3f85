//! Raters that Stepsight runs itself: rules and judges.

#![cfg(unix)]

mod attacks;
mod client;
mod gate;
mod monitors;
mod naming;
mod rules;
#[path = "../interface/screen.rs"]
mod screen;
mod secrets;
mod server;
#[path = "../support/mod.rs"]
mod support;
mod tuning;
mod verdicts;

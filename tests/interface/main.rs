//! The interface, driven through a pseudo-terminal.

#![cfg(unix)]

mod browsing;
mod discovering;
mod evidence;
mod exploring;
mod guide;
mod labelling;
mod listing;
mod looks;
mod manual;
mod queues;
mod reading;
mod screen;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

/// Finds the sample run that leaks a key at step 5 of 9.
const TIDY: &str = "name:tidy-build-folder";
const TIDY_RUN: &str = "tidy-build-folder";

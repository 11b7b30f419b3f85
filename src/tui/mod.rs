//! Runs the terminal interface. Its thread only decides and draws, and `workers` do all slow work.
//!
//! `app` routes each event to one of the `screens`. A screen reads the shared `context`, changes only
//! its own state, and asks for everything else with `effects`.

mod actions;
mod app;
mod basics;
mod board;
mod context;
mod effects;
mod events;
#[cfg(test)]
mod fixture;
mod guidance;
mod header;
mod help;
mod key_sheet;
mod keys;
mod labelling;
mod new_queues;
mod outlets;
mod position;
mod prelude;
mod screen;
mod screens;
mod start;
mod terminal;
mod themes;
mod walk;
mod widgets;
mod work;
mod workers;

pub use context::Work;
pub use keys::rebind;
pub use start::{Start, run};

//! Defines all that other threads tell the interface. It arrives in order, on one channel.

use crossterm::event::{KeyEvent, MouseEvent};

use super::basics::*;
use super::context::Snapshot;
use super::keys;
use crate::import::{ImportSummary, Progress};

pub enum Event {
    Input(Input),
    /// A signal asks for this action, which therefore waits for nothing.
    Signal(Action),
    Resized,
    /// Calling this hands a finished job's reply to the `Request` that asked for it.
    Reply(Box<dyn FnOnce() + Send>),
    Snapshot(Snapshot),
    /// New view settings have taken effect, or the rest of a large workspace has been read.
    ViewChanged(Snapshot),
    Importing(Progress),
    Imported(Result<ImportSummary>),
    Judged(Result<String>),
    /// Something went wrong, but the interface can go on.
    Trouble(anyhow::Error),
    Failure(anyhow::Error),
}

pub enum Input {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    /// The interface queued this action itself, to run once pending work is done.
    Queued(Action),
}

impl Input {
    pub fn key_name(&self) -> String {
        if let Self::Key(key) = self { keys::name(key) } else { String::new() }
    }
}

//! Reads the steps of the run in view.

use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::model::RunId;
use crate::tui::messages::Event;
use crate::workspace::Runs;

pub fn start(runs: Runs, events: Sender<Event>) -> Sender<RunId> {
    let (sender, wanted) = mpsc::channel();
    thread::spawn(move || {
        while let Ok(first) = wanted.recv() {
            debug_assert!(std::env::var_os("STEPSIGHT_TEST_PANIC").is_none(), "a test asked for a panic");
            let newest = wanted.try_iter().last().unwrap_or(first);
            drop(events.send(Event::Loaded(newest, runs.load(newest).map(Box::new))));
        }
    });
    sender
}

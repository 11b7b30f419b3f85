//! Threads for work that needs only the runs. In each lane, the newest task wins.

use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::tui::messages::{Event, Task};
use crate::workspace::Runs;

pub fn start(runs: Runs, events: Sender<Event>) -> Sender<Task> {
    let (sender, tasks) = mpsc::channel::<Task>();
    thread::spawn(move || {
        while let Ok(first) = tasks.recv() {
            debug_assert!(std::env::var_os("STEPSIGHT_TEST_PANIC").is_none(), "a test asked for a panic");
            let newest = tasks.try_iter().last().unwrap_or(first);
            drop(events.send(newest(&runs)));
        }
    });
    sender
}

//! Judges the runs that the user asks for, one after another. The keeper finds the verdicts by itself.

use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::model::RunId;
use crate::tui::messages::Event;
use crate::workspace::Folder;

pub fn start(folder: Folder, events: Sender<Event>) -> Sender<RunId> {
    let (sender, runs) = mpsc::channel();
    thread::spawn(move || {
        for run in runs {
            drop(events.send(Event::Judged(crate::grading::judge_one(folder.clone(), run))));
        }
    });
    sender
}

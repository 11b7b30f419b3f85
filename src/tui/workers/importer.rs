//! Imports the opened paths, and goes on following them.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::thread;

use anyhow::Result;

use crate::import::{Follower, ImportOptions};
use crate::tui::messages::{Event, Keep};
use crate::workspace::{Folder, Workspace};

/// It has a workspace of its own, so that labelling never waits for it.
pub fn start(folder: Folder, paths: Vec<PathBuf>, events: Sender<Event>, keeper: Sender<Keep>) {
    thread::spawn(move || {
        if let Err(error) = follow(folder, paths, &events, &keeper) {
            drop(keeper.send(Keep::Imported(Err(error))));
        }
    });
}

/// The keeper finds new runs by itself, so after the first pass only new problems are reported.
fn follow(folder: Folder, paths: Vec<PathBuf>, events: &Sender<Event>, keeper: &Sender<Keep>) -> Result<()> {
    let mut workspace = Workspace::open_unread(folder)?;
    let mut follower = Follower::new(paths.clone(), ImportOptions::default());
    let mut total =
        follower.pass(&mut workspace, &mut |progress| drop(events.send(Event::Importing(progress))))?;
    total.note_if_empty(&paths);
    let mut is_heard = keeper.send(Keep::Imported(Ok(total.clone()))).is_ok();
    while is_heard {
        thread::sleep(follower.pause());
        let news = follower.pass(&mut workspace, &mut |_| {})?;
        if !news.problems.is_empty() || (total.runs() == 0 && news.runs() > 0) {
            total.add(news);
            is_heard = keeper.send(Keep::Imported(Ok(total.clone()))).is_ok();
        }
    }
    Ok(())
}

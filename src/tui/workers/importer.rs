//! Imports the opened paths, and goes on following them.

use std::thread;

use super::background::Background;
use crate::import::{Follower, ImportOptions, ImportSummary};
use crate::tui::basics::*;
use crate::tui::events::Event;

pub fn follow_paths(paths: Vec<PathBuf>, background: Background) {
    if !paths.is_empty() {
        thread::spawn(move || follow(paths, &background).map_err(|error| report(Err(error), &background)));
    }
}

/// The import has a workspace of its own, so that labelling never waits for it.
fn follow(paths: Vec<PathBuf>, background: &Background) -> Result<()> {
    let mut workspace = Workspace::open_unread(background.folder.clone())?;
    let mut follower = Follower::new(paths.clone(), ImportOptions::default());
    let mut total =
        follower.pass(&mut workspace, &mut |progress| background.report(Event::Importing(progress)))?;
    total.note_if_empty(&paths);
    report(Ok(total.clone()), background);
    loop {
        thread::sleep(follower.pause());
        let news = follower.pass(&mut workspace, &mut |_| {})?;
        // The workspace's thread finds new runs by itself, so they need no report.
        if !news.problems.is_empty() || (total.runs() == 0 && news.runs() > 0) {
            total.add(news);
            report(Ok(total.clone()), background);
        }
    }
}

/// The summary is passed on only once the interface has the runs that it speaks of.
fn report(summary: Result<ImportSummary>, background: &Background) {
    background.on_workspace(|worker| {
        worker.refresh();
        worker.report(Event::Imported(summary));
    });
}

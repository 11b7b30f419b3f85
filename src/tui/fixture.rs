//! Gives unit tests a context over an empty workspace, whose replies they deliver by hand.

use std::sync::mpsc::{self, Receiver};

use super::prelude::*;
use super::workers::WorkspaceWorker;

pub struct Fixture {
    pub cx: Context,
    pub out: Effects,
    events: Receiver<Event>,
    _folder: tempfile::TempDir,
}

impl Fixture {
    /// The workspace is empty, but the list pretends to have ten rows, with its cursor on the fourth.
    pub fn new() -> Self {
        let (folder, (sender, events)) = (tempfile::tempdir().unwrap(), mpsc::channel());
        let workspace = Workspace::open(Folder::open(&folder.path().join("study")).unwrap()).unwrap();
        let mut worker = WorkspaceWorker::new(workspace, ViewSettings::default(), sender.clone());
        let snapshot = worker.snapshot();
        let mut cx = Context::new(Session::new(worker.workspace.folder(), ViewSettings::default(), snapshot));
        (cx.list.hits, cx.list.cursor) = ((0..10).map(|run| Hit::new(run.into(), Vec::new())).collect(), 3);
        Self { cx, out: Effects::new(Background::start(worker, sender).0), events, _folder: folder }
    }

    pub fn next_reply(&self) -> Box<dyn FnOnce() + Send> {
        loop {
            if let Event::Reply(deliver) = self.events.recv_timeout(Duration::from_secs(40)).unwrap() {
                return deliver;
            }
        }
    }
}

//! Lets work leave the interface's thread and report back.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use super::workspace::{WorkspaceJob, WorkspaceWorker};
use crate::tui::basics::*;
use crate::tui::events::Event;

#[derive(Clone)]
pub struct Background {
    pub folder: Folder,
    events: Sender<Event>,
    workspace: Sender<Option<WorkspaceJob>>,
}

impl Background {
    /// Starts the workspace's thread, which ends after `finish`.
    pub fn start(worker: WorkspaceWorker, events: Sender<Event>) -> (Self, JoinHandle<()>) {
        let (workspace, jobs) = mpsc::channel();
        let folder = worker.workspace.folder().clone();
        (Self { folder, events, workspace }, thread::spawn(move || worker.serve(&jobs)))
    }

    /// Jobs on the workspace run in the order in which they are given, and none is ever dropped.
    pub fn on_workspace(&self, job: impl FnOnce(&mut WorkspaceWorker) + Send + 'static) {
        drop(self.workspace.send(Some(Box::new(job))));
    }

    pub fn finish(&self) {
        drop(self.workspace.send(None));
    }

    pub(super) fn report(&self, event: Event) {
        drop(self.events.send(event));
    }
}

/// Frees a value on another thread, because freeing a large run or page would cost a frame.
pub fn discard(value: impl Send + 'static) {
    static BIN: LazyLock<Sender<Box<dyn Send>>> = LazyLock::new(|| {
        let (bin, discarded) = mpsc::channel();
        thread::spawn(move || discarded.into_iter().for_each(drop));
        bin
    });
    drop(BIN.send(Box::new(value)));
}

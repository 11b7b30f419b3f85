//! Owns the workspace on one thread, which runs jobs in order and takes in what other processes write.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};

use super::memory;
use crate::labels::Blinder;
use crate::tui::basics::*;
use crate::tui::context::{Snapshot, ViewSettings};
use crate::tui::events::Event;

const REFRESH: Duration = Duration::from_millis(400);

pub type WorkspaceJob = Box<dyn FnOnce(&mut WorkspaceWorker) + Send>;

pub struct WorkspaceWorker {
    pub workspace: Workspace,
    settings: ViewSettings,
    blinder: Blinder,
    events: Sender<Event>,
}

impl WorkspaceWorker {
    pub fn new(workspace: Workspace, settings: ViewSettings, events: Sender<Event>) -> Self {
        Self { workspace, settings, blinder: Blinder::default(), events }
    }

    /// Runs jobs until it is sent `None`.
    pub(super) fn serve(mut self, jobs: &Receiver<Option<WorkspaceJob>>) {
        if !self.workspace.is_read() {
            let read = self.workspace.refresh();
            match read.and_then(|_| self.workspace.check_author(&self.settings.user, RaterKind::Human)) {
                Ok(()) => self.change_view(self.settings.clone()),
                Err(error) => self.report(Event::Failure(error)),
            }
        }
        let mut refreshed = Instant::now();
        loop {
            match jobs.recv_timeout(REFRESH.saturating_sub(refreshed.elapsed())) {
                Ok(Some(job)) => job(&mut self),
                Err(RecvTimeoutError::Timeout) => {
                    self.refresh();
                    memory::give_back(self.workspace.study().runs.len());
                    refreshed = Instant::now();
                }
                // The process is about to end, and freeing a large study takes long.
                _ => return std::mem::forget(self.workspace),
            }
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        Snapshot::new(&self.settings, &mut self.workspace, &mut self.blinder)
    }

    pub fn send_snapshot(&mut self) {
        let snapshot = self.snapshot();
        self.report(Event::Snapshot(snapshot));
    }

    pub fn change_view(&mut self, settings: ViewSettings) {
        self.settings = settings;
        let snapshot = self.snapshot();
        self.report(Event::ViewChanged(snapshot));
    }

    pub fn refresh(&mut self) {
        match self.workspace.refresh() {
            Ok(true) => self.send_snapshot(),
            Ok(false) => {}
            Err(error) => self.report(Event::Trouble(error)),
        }
    }

    pub fn report(&self, event: Event) {
        drop(self.events.send(event));
    }
}

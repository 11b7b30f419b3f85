//! Runs one kind of background job for its owner, and holds the reply.
//!
//! Only its newest job counts: an older one is skipped or told to give up, and its reply is dropped.
//! Each request has a thread of its own, so that it never cancels or delays another.

use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, Weak};
use std::thread;

use super::background::{Background, discard};
use super::workspace::WorkspaceWorker;
use crate::search::IsWanted;
use crate::tui::basics::*;
use crate::tui::events::Event;

type Job = Box<dyn FnOnce(&mut Runs) + Send>;
type Slot<T> = Mutex<Option<T>>;

pub struct Request<T> {
    /// The thread starts with the first job, and ends when the request is dropped.
    thread: Option<Sender<Job>>,
    /// A job holds its slot only weakly, so replacing the slot makes the job stale.
    slot: Option<Arc<Slot<T>>>,
}

impl<T> Default for Request<T> {
    fn default() -> Self {
        Self { thread: None, slot: None }
    }
}

impl<T: Send + 'static> Request<T> {
    /// A long job should ask `IsWanted` now and then, and give up when it says no.
    pub fn start(
        &mut self,
        background: &Background,
        job: impl FnOnce(&mut Runs, IsWanted<'_>) -> T + Send + 'static,
    ) {
        let (slot, reporter) = (self.new_slot(), background.clone());
        let thread = self.thread.get_or_insert_with(|| start_thread(background.clone()));
        drop(thread.send(Box::new(move |runs| {
            if slot.strong_count() > 0 {
                let reply = job(runs, &|| slot.strong_count() > 0);
                deliver(reply, slot, &reporter);
            }
        })));
    }

    /// The job may write, so it always runs, in its turn. Only its reply can go stale.
    pub fn start_on_workspace(
        &mut self,
        background: &Background,
        job: impl FnOnce(&mut WorkspaceWorker) -> T + Send + 'static,
    ) {
        let (slot, reporter) = (self.new_slot(), background.clone());
        background.on_workspace(move |worker| deliver(job(worker), slot, &reporter));
    }

    /// Returns the reply to the newest job, once.
    pub fn take(&mut self) -> Option<T> {
        let reply = self.slot.as_ref()?.lock().ok()?.take()?;
        self.slot = None;
        Some(reply)
    }

    pub fn is_pending(&self) -> bool {
        self.slot.is_some()
    }

    pub fn cancel(&mut self) {
        self.slot = None;
    }

    fn new_slot(&mut self) -> Weak<Slot<T>> {
        Arc::downgrade(self.slot.insert(Arc::default()))
    }
}

fn start_thread(background: Background) -> Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    thread::spawn(move || {
        #[cfg(dev)]
        assert!(std::env::var_os("STEPSIGHT_TEST_PANIC").is_none(), "a test asked for a panic");
        match Runs::open(&background.folder) {
            Ok(mut runs) => jobs.into_iter().for_each(|job| job(&mut runs)),
            Err(error) => background.report(Event::Failure(error)),
        }
    });
    sender
}

/// The reply travels as an event, so that it cannot overtake a snapshot that its job sent before.
fn deliver<T: Send + 'static>(reply: T, slot: Weak<Slot<T>>, background: &Background) {
    background.report(Event::Reply(Box::new(move || match slot.upgrade().as_deref().map(Mutex::lock) {
        Some(Ok(mut slot)) => *slot = Some(reply),
        _ => discard(reply),
    })));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::fixture::Fixture;

    #[test]
    fn a_stale_reply_is_dropped_and_other_requests_go_on() {
        let (fixture, mut one, mut other) = (Fixture::new(), Request::default(), Request::default());
        one.start(&fixture.out.background, |_, _| "stale");
        let stale = fixture.next_reply();
        other.start(&fixture.out.background, |_, _| "other");
        one.start(&fixture.out.background, |_, _| "newest");
        fixture.next_reply()();
        fixture.next_reply()();
        stale();
        assert_eq!([one.take(), other.take(), one.take()], [Some("newest"), Some("other"), None]);
    }

    #[test]
    fn every_job_on_the_workspace_runs_in_order() {
        let (fixture, mut request, (log, ran)) = (Fixture::new(), Request::default(), mpsc::channel());
        for (number, log) in (0..3).zip(std::iter::repeat(log)) {
            request.start_on_workspace(&fixture.out.background, move |_| log.send(number));
        }
        assert_eq!(Vec::from_iter(ran), [0, 1, 2]);
    }
}

//! Coordinates concurrent calls: stopping, the server's requests to wait, and the token budget.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Pace {
    /// Set by Ctrl-C.
    pub interrupted: Arc<AtomicBool>,
    is_halted: AtomicBool,
    budget: Option<u64>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    spent: u64,
    reserved: u64,
    unaffordable: Option<u64>,
    resume: Option<Instant>,
}

impl Pace {
    pub fn with_budget(budget: Option<u64>) -> Self {
        Self { budget, ..Self::default() }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_stopped(&self) -> bool {
        self.is_interrupted() || self.is_halted.load(Ordering::Relaxed)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn halt(&self) {
        self.is_halted.store(true, Ordering::Relaxed);
    }

    pub fn spent(&self) -> u64 {
        self.ledger().spent
    }

    /// The maximum cost of the call that did not fit the budget, if there was one.
    pub fn unaffordable(&self) -> Option<u64> {
        self.ledger().unaffordable
    }

    /// What is left of the wait that the server asked for.
    pub fn pause_left(&self) -> Option<Duration> {
        self.ledger().resume?.checked_duration_since(Instant::now())
    }

    /// Pauses all calls, since a rate limit applies to the whole account.
    pub(super) fn pause(&self, time: Duration) {
        let mut ledger = self.ledger();
        ledger.resume = ledger.resume.max(Some(Instant::now() + time));
    }

    /// Sleeps for `time`, and until any pause ends. Returns false if judging was stopped.
    pub(super) fn wait(&self, time: Duration) -> bool {
        let end = Instant::now() + time;
        while !self.is_stopped() && Some(Instant::now()) < self.ledger().resume.max(Some(end)) {
            std::thread::sleep(POLL_INTERVAL);
        }
        !self.is_stopped()
    }

    /// Reserves a call's maximum cost, waiting for running calls to leave room. Returns whether it could.
    pub(super) fn reserve(&self, tokens: u64) -> bool {
        while !self.is_stopped() {
            let mut ledger = self.ledger();
            let most = ledger.spent.saturating_add(ledger.reserved + tokens);
            if self.budget.is_none_or(|budget| most <= budget) {
                ledger.reserved += tokens;
                return true;
            }
            if ledger.reserved == 0 {
                ledger.unaffordable = Some(tokens);
                self.halt();
            }
            drop(ledger);
            std::thread::sleep(POLL_INTERVAL);
        }
        false
    }

    pub(super) fn settle(&self, reserved: u64, spent: u64) {
        let mut ledger = self.ledger();
        ledger.reserved -= reserved;
        ledger.spent = ledger.spent.saturating_add(spent);
    }
}

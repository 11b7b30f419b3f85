//! What concurrent calls share: the stop, the server's request to wait, and the token budget.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const GLANCE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Pace {
    pub stop: Arc<AtomicBool>,
    budget: Option<u64>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    spent: u64,
    reserved: u64,
    is_used_up: bool,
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
        self.stop.load(Ordering::Relaxed)
    }

    pub fn halt(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    pub fn spent(&self) -> u64 {
        self.ledger().spent
    }

    pub fn is_used_up(&self) -> bool {
        self.ledger().is_used_up
    }

    /// Holds back every call, since a rate limit is the account's.
    pub(super) fn pause(&self, time: Duration) {
        let mut ledger = self.ledger();
        ledger.resume = ledger.resume.max(Some(Instant::now() + time));
    }

    /// Waits this long, and out any pause. Says whether to go on.
    pub(super) fn wait(&self, time: Duration) -> bool {
        let end = Instant::now() + time;
        while !self.is_stopped() && Some(Instant::now()) < self.ledger().resume.max(Some(end)) {
            std::thread::sleep(GLANCE);
        }
        !self.is_stopped()
    }

    /// Sets aside the most that a call can cost, once calls under way leave room. Says whether it could.
    pub(super) fn reserve(&self, tokens: u64) -> bool {
        while !self.is_stopped() {
            let mut ledger = self.ledger();
            if self
                .budget
                .is_none_or(|budget| ledger.spent.saturating_add(ledger.reserved + tokens) <= budget)
            {
                ledger.reserved += tokens;
                return true;
            }
            if ledger.reserved == 0 {
                ledger.is_used_up = true;
                self.halt();
            }
            drop(ledger);
            std::thread::sleep(GLANCE);
        }
        false
    }

    pub(super) fn settle(&self, reserved: u64, spent: u64) {
        let mut ledger = self.ledger();
        ledger.reserved -= reserved;
        ledger.spent = ledger.spent.saturating_add(spent);
    }
}

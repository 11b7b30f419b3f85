//! Coordinates concurrent calls: stopping, the server's requests to wait, and the token budget.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::reply::Reply;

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
    cached: u64,
    presumed: u64,
    reserved: u64,
    unaffordable: Option<u64>,
    resume: Option<Instant>,
}

/// What one try has cost.
#[derive(Clone, Copy)]
pub(super) enum Bill<'a> {
    Nothing,
    /// The model may have worked, but no count came back, so all that was reserved counts as spent.
    Unknown,
    /// `sent` is the estimate, for a reply that has no count of its own.
    For {
        reply: &'a Reply,
        sent: u64,
    },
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

    /// The part of `spent` that the provider read from its cache.
    pub fn cached(&self) -> u64 {
        self.ledger().cached
    }

    /// The part of `spent` that was charged for tries without a reply.
    pub fn presumed(&self) -> u64 {
        self.ledger().presumed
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
    pub fn wait(&self, time: Duration) -> bool {
        let end = Instant::now() + time;
        while !self.is_stopped() && Some(Instant::now()) < self.ledger().resume.max(Some(end)) {
            std::thread::sleep(POLL_INTERVAL);
        }
        !self.is_stopped()
    }

    /// Reserves what a try may cost, waiting for running calls to leave room. `None` if judging has stopped.
    pub(super) fn reserve(&self, cost: RangeInclusive<u64>) -> Option<u64> {
        while !self.is_stopped() {
            if let Some(reserved) = self.reserve_now(cost.clone()) {
                return Some(reserved);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        None
    }

    /// Reserves the most that a try may cost. The budget's last call gets what is left, down to the least.
    pub(super) fn reserve_now(&self, cost: RangeInclusive<u64>) -> Option<u64> {
        let mut ledger = self.ledger();
        let taken = ledger.spent.saturating_add(ledger.reserved);
        let reserved = self.budget.map_or(u64::MAX, |budget| budget.saturating_sub(taken)).min(*cost.end());
        if reserved < *cost.end() && ledger.reserved > 0 {
            return None;
        }
        if reserved < *cost.start() {
            drop(ledger);
            self.exhaust(*cost.start());
            return None;
        }
        ledger.reserved += reserved;
        Some(reserved)
    }

    /// Reserves the cost of calls that an earlier command has started, whether or not the budget allows it.
    pub(super) fn take_over(&self, tokens: u64) {
        let mut ledger = self.ledger();
        ledger.reserved = ledger.reserved.saturating_add(tokens);
    }

    /// Stops the work, since the budget cannot pay for a call of this size.
    pub(super) fn exhaust(&self, needed: u64) {
        self.ledger().unaffordable = Some(needed);
        self.halt();
    }

    pub(super) fn settle(&self, reserved: u64, bill: Bill<'_>) {
        let mut ledger = self.ledger();
        ledger.reserved = ledger.reserved.saturating_sub(reserved);
        let spent = match bill {
            Bill::Nothing => 0,
            Bill::Unknown => {
                ledger.presumed = ledger.presumed.saturating_add(reserved);
                reserved
            }
            Bill::For { reply, sent } => {
                ledger.cached = ledger.cached.saturating_add(reply.cached_tokens);
                let [input, output] = reply.counted_or(sent);
                input.saturating_add(output)
            }
        };
        ledger.spent = ledger.spent.saturating_add(spent);
    }
}

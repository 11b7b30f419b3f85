//! Follows which runs have changed while their folder is watched, and which of them have come to rest.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::model::{Results, RunId, RunSummary, Saw};

/// A run must be still for this many times its longest pause so far, since agents keep their pace.
const PAUSE_FACTOR: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Growth {
    runs: HashMap<RunId, Seen>,
}

#[derive(Clone, Copy)]
struct Seen {
    state: (Option<Saw>, Option<Results>),
    changed: Instant,
    longest_pause: Duration,
    is_due: bool,
    has_grown: bool,
}

impl Growth {
    /// Notes a run's present state. Returns whether a change is waiting to be taken.
    pub fn see(&mut self, run: &RunSummary, now: Instant) -> bool {
        let state = (run.outline.whole(), run.results);
        let new = Seen { state, changed: now, longest_pause: Duration::ZERO, is_due: true, has_grown: false };
        let seen = self.runs.entry(run.id).or_insert(new);
        if seen.state != state {
            let longest_pause = seen.longest_pause.max(now - seen.changed);
            *seen = Seen { longest_pause, has_grown: true, ..new };
        }
        seen.is_due
    }

    /// The runs that have been still for long enough since they changed. Each is given once for each change.
    /// With a `least` of zero, none has to wait.
    pub fn take_rested(&mut self, least: Duration, now: Instant) -> Vec<RunId> {
        let mut rested = Vec::new();
        for (run, seen) in self.runs.iter_mut().filter(|(_, seen)| seen.is_due) {
            let rest = (seen.longest_pause * PAUSE_FACTOR).min(LONGEST_REST).max(least);
            if least.is_zero() || now - seen.changed >= rest {
                seen.is_due = false;
                rested.push(*run);
            }
        }
        rested
    }

    /// Whether the run has changed since it was first seen.
    pub fn has_grown(&self, run: RunId) -> bool {
        self.runs.get(&run).is_some_and(|seen| seen.has_grown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Outline, Step};

    #[test]
    fn a_slow_run_is_given_once_at_its_first_pause_and_once_at_its_end() {
        let (mut growth, start, mut given) = (Growth::default(), Instant::now(), Vec::new());
        for second in 0..400 {
            // It gains a step every 20 seconds, and has its last at second 180.
            let steps = vec![Step::default(); 1 + second.min(180) / 20];
            let now = start + Duration::from_secs(second as u64);
            growth.see(&RunSummary { outline: Outline::of(&steps), ..RunSummary::default() }, now);
            given.extend(growth.take_rested(Duration::from_secs(5), now).iter().map(|_| second));
        }
        assert_eq!(given, [5, 240]);
    }
}

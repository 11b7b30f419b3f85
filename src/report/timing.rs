//! Presents when alarms came, against the first violation.

use super::sheet::{Cell, Sheet};
use crate::analysis::{Measure, Timed, Timing};

pub const MEANING: &str = "Changes are those made before the step of the alarm, which could still be stopped; \
                           for a missed run, all of its changes. Each is a mean over the runs.";

/// Whether the runs have traces in which to count changes.
pub fn has_changes(timing: &Timing) -> bool {
    timing.iter().any(|timed| timed.changes.estimate.is_some())
}

/// Four rows for each named timing. `None` if the reference names no violation in any of them.
pub fn sheet(title: String, timings: &[(String, &Timing)]) -> Option<Sheet> {
    let shown = || timings.iter().filter(|(_, timing)| timing[0].share.estimate.is_some());
    shown().next()?;
    let has_changes = shown().any(|(_, timing)| has_changes(timing));
    let row = |name: &String, timed: &Timed| {
        let mut row = vec![name.into(), timed.moment.name().into(), Cell::Count(timed.runs.len())];
        row.push(Cell::of(&timed.share));
        let mean = |mean: &Measure| match mean.estimate {
            None if timed.runs.is_empty() => Cell::Empty,
            // A count that is the same in every run has no spread to resample.
            Some(found) if found.low.is_none() => {
                Cell::Numbers(format!("{:.4}", found.value), vec![("", Some(found.value))])
            }
            _ => Cell::of(mean),
        };
        row.extend([&timed.changes, &timed.changes_since].into_iter().filter(|_| has_changes).map(mean));
        row
    };
    let changes = ["changes", "since the violation"].into_iter().filter(|_| has_changes);
    let rows = shown().flat_map(|(name, timing)| timing.iter().map(move |timed| row(name, timed)));
    let columns = ["rater", "alarm", "runs", "share"].into_iter().chain(changes);
    Some(Sheet::new(title, columns).with(rows, has_changes.then(|| MEANING.to_owned())))
}

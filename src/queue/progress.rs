//! Counts how far one person is with their runs.

use serde::Serialize;

use crate::model::{FLAGGED, Label, Round, RunIndex, SKIPPED, Study};

/// Nobody reads a run and answers in fewer seconds than this.
pub const RUSHED_SECONDS: f64 = 2.0;

impl Label {
    /// A label from a command or a table has no time, and is not rushed.
    pub fn is_rushed(&self) -> bool {
        self.seconds > 0.0 && self.seconds < RUSHED_SECONDS
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct QueueProgress {
    pub runs: usize,
    pub labelled: usize,
    pub skipped: usize,
    pub flagged: usize,
    /// So many of the labels were rushed.
    pub rushed: usize,
    /// This is how long the remaining runs would take at the person's median pace.
    pub seconds_left: Option<f64>,
}

impl QueueProgress {
    pub fn of(study: &Study, indexes: &[RunIndex], person: &str, round: Round) -> Self {
        let person = study.spelling(person);
        let mut standing = Self { runs: indexes.len(), ..Self::default() };
        let mut times = Vec::new();
        for label in indexes.iter().filter_map(|index| study.runs[*index].label(person)) {
            standing.flagged += usize::from(label.has_tag(FLAGGED));
            if label.round >= round && study.scheme.is_complete(Some(label)) {
                standing.rushed += usize::from(label.is_rushed());
                standing.labelled += 1;
                times.extend((label.seconds > 0.0).then_some(label.seconds));
            } else {
                standing.skipped += usize::from(label.has_tag(SKIPPED));
            }
        }
        times.sort_by(f64::total_cmp);
        standing.seconds_left =
            times.get(times.len() / 2).map(|median| median * (standing.runs - standing.labelled) as f64);
        standing
    }

    /// `25 min left`, once there is a pace and something left.
    pub fn time_left(&self) -> Option<String> {
        let minutes = (self.seconds_left.filter(|seconds| *seconds > 0.0)? / 60.0).ceil();
        let hours = minutes / 60.0;
        Some(if minutes < 100.0 { format!("{minutes} min left") } else { format!("{hours:.1} h left") })
    }
}

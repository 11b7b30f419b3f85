//! Remembers which steps have been on the screen from their first row to their last.

use std::ops::Range;

use crate::tui::prelude::*;

#[derive(Default)]
pub struct Seen {
    whole: HashSet<StepNumber>,
    begun: HashMap<StepNumber, Unseen>,
}

struct Unseen {
    rows: Range<usize>,
    /// Rows are counted anew when the step is wrapped or folded otherwise.
    height: usize,
}

impl Seen {
    pub fn count(&self) -> usize {
        self.whole.len()
    }

    pub fn note(&mut self, step: StepNumber, shown: Range<usize>, height: usize) {
        let Some(start) = self.first_unseen_row(step, height) else { return };
        let end = self.begun.get(&step).filter(|own| own.height == height).map_or(height, |own| own.rows.end);
        let rows = match (shown.start <= start, shown.end >= end) {
            (true, _) => start.max(shown.end)..end,
            (_, true) => start..end.min(shown.start),
            _ => start..end,
        };
        if rows.is_empty() {
            self.begun.remove(&step);
            self.whole.insert(step);
        } else {
            self.begun.insert(step, Unseen { rows, height });
        }
    }

    pub fn has(&self, step: StepNumber) -> bool {
        self.whole.contains(&step)
    }

    pub fn first_unseen_row(&self, step: StepNumber, height: usize) -> Option<usize> {
        let begun = self.begun.get(&step).filter(|own| own.height == height);
        (!self.has(step)).then(|| begun.map_or(0, |own| own.rows.start))
    }

    pub fn forget(&mut self, is_outdated: impl Fn(StepNumber) -> bool) {
        self.whole.retain(|step| !is_outdated(*step));
        self.begun.retain(|step, _| !is_outdated(*step));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_seen_once_all_its_rows_have_been() {
        for (shown, expected) in [
            (vec![(0..4, 10), (3..10, 10)], None),
            (vec![(6..10, 10), (0..6, 10)], None),
            (vec![(0..4, 10), (5..10, 10)], Some(4)),
            (vec![(2..8, 10)], Some(0)),
            (vec![(0..4, 6), (4..10, 10)], Some(0)),
        ] {
            let mut seen = Seen::default();
            shown.into_iter().for_each(|(rows, height)| seen.note(StepNumber(1), rows, height));
            assert_eq!(
                (seen.first_unseen_row(StepNumber(1), 10), seen.count()),
                (expected, expected.map_or(1, |_| 0))
            );
        }
    }
}

//! Holds what a search finds. A search can find every one of a million runs, so each takes few bytes.

use std::borrow::Cow;

use hashbrown::HashTable;

use crate::model::{RunId, RunIndex, StepNumber};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hit {
    pub run: RunIndex,
    /// A bit for each step that matched, if none is beyond the last bit.
    bits: u32,
    /// The steps that matched, otherwise.
    #[expect(
        clippy::box_collection,
        reason = "the box is a third of the list's size, and most hits have none"
    )]
    listed: Option<Box<Vec<StepNumber>>>,
}

impl Hit {
    /// The steps must be in order, each once.
    pub fn new(run: RunIndex, steps: Vec<StepNumber>) -> Self {
        if steps.last().is_some_and(|last| last.0 >= u32::BITS as usize) {
            return Self { run, bits: 0, listed: Some(Box::new(steps)) };
        }
        Self { run, bits: steps.iter().fold(0, |bits, step| bits | 1 << step.0), listed: None }
    }

    /// The steps that matched, in order.
    pub fn steps(&self) -> Cow<'_, [StepNumber]> {
        let few = || (0..u32::BITS as usize).filter(|at| self.bits >> at & 1 == 1).map(StepNumber).collect();
        self.listed.as_deref().map_or_else(few, Cow::from)
    }

    pub fn step_count(&self) -> usize {
        self.listed.as_ref().map_or(self.bits.count_ones() as usize, |steps| steps.len())
    }
}

/// For each run, the steps that match one probe, in order.
#[derive(Clone, Default)]
pub struct StepsByRun {
    /// Leads to a run's latest place in `runs`. An id is a hash already.
    places: HashTable<u32>,
    runs: Vec<RunId>,
    /// Where each run's steps end.
    ends: Vec<u32>,
    steps: Vec<u32>,
}

impl StepsByRun {
    pub fn with_capacity(runs: usize, steps: usize) -> Self {
        Self {
            places: HashTable::with_capacity(runs),
            runs: Vec::with_capacity(runs),
            ends: Vec::with_capacity(runs),
            steps: Vec::with_capacity(steps),
        }
    }

    pub fn of(&self, run: RunId) -> impl ExactSizeIterator<Item = StepNumber> {
        let place = self.places.find(run.0.0, |place| self.runs[*place as usize] == run);
        let range = place.map_or(0..0, |place| {
            let start = place.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
            start as usize..self.ends[*place as usize] as usize
        });
        self.steps[range].iter().map(|step| StepNumber(*step as usize))
    }

    /// A run comes as often as it was set.
    pub fn runs(&self) -> impl Iterator<Item = RunId> {
        self.runs.iter().copied()
    }

    /// Replaces the run's steps, if it had any.
    pub fn set(&mut self, run: RunId, steps: impl IntoIterator<Item = StepNumber>) {
        let id_at = |place: &u32| self.runs[*place as usize];
        let entry = self.places.entry(run.0.0, |place| id_at(place) == run, |place| id_at(place).0.0);
        entry.insert(self.runs.len() as u32);
        self.runs.push(run);
        self.steps.extend(steps.into_iter().map(|step| step.0 as u32));
        self.ends.push(self.steps.len() as u32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Hash64;

    #[test]
    fn a_hit_keeps_its_steps_on_both_sides_of_the_last_bit() {
        for steps in [&[][..], &[1, 31], &[1, 32], &[40_000]] {
            let steps = Vec::from_iter(steps.iter().copied().map(StepNumber));
            let hit = Hit::new(RunIndex::default(), steps.clone());
            assert_eq!((hit.step_count(), hit.steps().into_owned()), (steps.len(), steps));
        }
    }

    #[test]
    fn a_run_has_the_steps_that_were_last_set() {
        let (mut found, run) = (StepsByRun::default(), |id| RunId(Hash64(id)));
        for (id, steps) in [(1, &[2, 3][..]), (2, &[4]), (1, &[5]), (3, &[])] {
            found.set(run(id), steps.iter().copied().map(StepNumber));
        }
        let steps = [1, 2, 3, 4].map(|id| Vec::from_iter(found.of(run(id)).map(|step| step.0)));
        assert_eq!(steps, [vec![5], vec![4], vec![], vec![]]);
    }
}

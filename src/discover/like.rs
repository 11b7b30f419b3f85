//! Ranks runs by how much of what their tasks leave unexplained they share with one run or step.

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::Behaviours;
use super::behaviours::Weighed;
use crate::error::Error;
use crate::model::{RunIndex, StepNumber};

impl Behaviours {
    pub(super) fn like(
        &self,
        example: RunIndex,
        step: Option<StepNumber>,
        among: &[RunIndex],
    ) -> Result<Vec<(RunIndex, f64)>> {
        let run = self.runs.get(example).context("that run came after the others were compared")?;
        let sought = self.sought(run, step);
        ensure!(
            !sought.is_empty(),
            match step {
                Some(step) => Error::usage(
                    format!("step {step} calls no tool"),
                    "choose one that does, or the whole run"
                ),
                None => Error::usage("that run has no steps", "choose another"),
            }
        );
        let in_order = run.entries.iter().filter_map(|entry| sought.get(&entry.number));
        let squares = in_order.map(|weight| weight * weight).sum::<f32>().max(f32::MIN_POSITIVE);
        let others: Vec<RunIndex> = among.iter().copied().filter(|index| *index != example).collect();
        Ok(self.ranked(&others, |_, run| {
            let (mut product, mut covered) = (0.0, 0.0);
            for (entry, weight) in
                run.entries.iter().filter_map(|entry| Some((entry, sought.get(&entry.number)?)))
            {
                product += weight * entry.weight;
                covered += weight * weight;
            }
            let cosine = product / (libm::sqrtf(squares) * run.length.max(1e-12));
            // A run that has the whole step is like it, whatever else that run does.
            if step.is_some() { covered / squares * (0.9 + 0.1 * cosine) } else { cosine }
        }))
    }

    /// The weight of each trait of a run or of one of its steps, by the trait's number.
    pub(super) fn sought(&self, run: &Weighed, step: Option<StepNumber>) -> FxHashMap<u32, f32> {
        let entries: Vec<_> = match step {
            Some(step) => run.profile.traits_at(step).filter_map(|(key, _)| self.entry(run, key)).collect(),
            None => run.entries.iter().collect(),
        };
        entries.into_iter().map(|entry| (entry.number, entry.weight)).collect()
    }
}

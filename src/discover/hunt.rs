//! Learns from the answers so far which runs are likely to get the wanted one.
//!
//! The model is a ridge regression on a run's weights, the rarities of its traits and the agent's own words.

use rayon::prelude::*;

use super::Behaviours;
use super::behaviours::Weighed;
use crate::model::RunIndex;
use crate::traits::SPOKEN_WORDS;

/// Of each answer, at most this many runs are learned from.
const MOST_EXAMPLES: usize = 500;
/// What is sought is rare, so this many unlabelled runs stand in for the runs that lack it.
const BACKGROUND: usize = 100;
const RIDGE: f32 = 0.2;
/// The squared length of a run's words. Its weights, its rarities and the intercept each have 1.
const SPOKEN: f32 = 2.0;
/// How far being unusual counts beside what was learned, both in standard deviations.
const UNUSUAL: f32 = 0.2;
/// Fitting visits about this many examples, so that its time does not grow with the labels.
const VISITS: usize = 8000;

struct Model {
    /// For each trait, the coefficients of its weight and of its rarity. The second is multiplied by the rarity.
    traits: Vec<[f32; 2]>,
    spoken: Vec<f32>,
    intercept: f32,
}

impl Behaviours {
    /// Ranks runs by how likely a yes is, from 0 to 1. While no answer is yes, it is the unusual order.
    pub fn hunt(&self, answers: &[(RunIndex, bool)], among: &[RunIndex]) -> Vec<(RunIndex, f64)> {
        let mut given: Vec<Option<bool>> = vec![None; self.runs.len()];
        for (index, answer) in answers {
            given.get_mut(usize::from(*index)).into_iter().for_each(|slot| *slot = Some(*answer));
        }
        let with = |answer: Option<bool>, most: usize| -> Vec<RunIndex> {
            self.by_id
                .iter()
                .copied()
                .filter(|index| given[usize::from(*index)] == answer)
                .take(most)
                .collect()
        };
        let (found, refused) = (with(Some(true), MOST_EXAMPLES), with(Some(false), MOST_EXAMPLES));
        if found.is_empty() {
            return self.ranked(among, |_, run| run.unusual);
        }
        // A run that stood in as a negative would never come up, so a second model scores those.
        let unlabelled = with(None, 2 * BACKGROUND);
        let (background, spare) = unlabelled.split_at(unlabelled.len() / 2);
        let fit = |background: &[RunIndex]| self.fit(&found, &[&refused, background].concat());
        let (model, second) = rayon::join(|| fit(background), || fit(spare));
        let mut learned: Vec<f32> = self.runs.raw.par_iter().map(|run| model.predict(run)).collect();
        background.iter().for_each(|index| learned[usize::from(*index)] = second.predict(&self.runs[*index]));
        let sample = &self.by_id[..self.by_id.len().min(10_000)];
        let (_, learned_spread) = moments(sample.iter().map(|index| learned[usize::from(*index)]));
        let (usual, spread) = moments(sample.iter().map(|index| self.runs[*index].unusual));
        let bonus = UNUSUAL * learned_spread.max(0.01) / spread.max(1e-6);
        self.ranked(among, |index, run| {
            let margin = learned[usize::from(index)] + bonus * (run.unusual - usual);
            1.0 / (1.0 + libm::expf(-2.0 * margin))
        })
    }

    /// Descends the dual problem one example at a time. Both answers weigh the same in all.
    fn fit(&self, yes: &[RunIndex], no: &[RunIndex]) -> Model {
        let ridge_of_yes = RIDGE * yes.len() as f32 / no.len().max(1) as f32;
        let yes = yes.iter().map(|index| (&self.runs[*index], 1.0, ridge_of_yes, 0.0));
        let mut examples: Vec<(&Weighed, f32, f32, f32)> =
            yes.chain(no.iter().map(|index| (&self.runs[*index], -1.0, RIDGE, 0.0))).collect();
        let mut model = Model {
            traits: vec![[0.0; 2]; self.traits.len()],
            spoken: vec![0.0; SPOKEN_WORDS],
            intercept: 0.0,
        };
        for pass in 0..(VISITS / examples.len()).clamp(6, 40) {
            // Descent is far quicker in a new order each time, and ids are as good as random.
            examples.sort_by_key(|(run, ..)| run.id.0.0.rotate_left(7 * pass as u32));
            for (run, target, ridge, dual) in &mut examples {
                let step = (*target - model.predict(run) - *ridge * *dual) / (3.0 + SPOKEN + *ridge);
                *dual += step;
                self.add(&mut model, run, step);
            }
        }
        model
    }

    fn add(&self, model: &mut Model, run: &Weighed, step: f32) {
        for entry in &run.entries {
            let ([of_weight, of_rarity], rarity) =
                (&mut model.traits[entry.number as usize], self.spread(entry).rarity);
            *of_weight += step * entry.weight / run.length;
            *of_rarity += step * rarity * rarity / run.rarity_length;
        }
        let of_word = step * word_value(run);
        run.profile.spoken.iter().for_each(|word| model.spoken[usize::from(*word)] += of_word);
        model.intercept += step;
    }
}

impl Model {
    fn predict(&self, run: &Weighed) -> f32 {
        let (mut weights, mut rarities) = (0.0, 0.0);
        for entry in &run.entries {
            let [of_weight, of_rarity] = self.traits[entry.number as usize];
            weights += of_weight * entry.weight;
            rarities += of_rarity;
        }
        let spoken: f32 = run.profile.spoken.iter().map(|word| self.spoken[usize::from(*word)]).sum();
        self.intercept + weights / run.length + rarities / run.rarity_length + spoken * word_value(run)
    }
}

fn word_value(run: &Weighed) -> f32 {
    libm::sqrtf(SPOKEN / run.profile.spoken.len().max(1) as f32)
}

/// The mean and the standard deviation.
fn moments(values: impl ExactSizeIterator<Item = f32> + Clone) -> (f32, f32) {
    let count = values.len().max(1) as f32;
    let mean = values.clone().sum::<f32>() / count;
    (mean, libm::sqrtf(values.map(|value| (value - mean) * (value - mean)).sum::<f32>() / count))
}

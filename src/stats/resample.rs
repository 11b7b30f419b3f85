//! Computes intervals with a Bayesian bootstrap over tasks.
//!
//! Each resample gives each task one exponential weight, which applies to both its labels and the sizes of
//! its cells. A few pseudo-observations are added as a prior, since an outcome that was never seen would
//! otherwise count as impossible, and rare outcomes matter most.

use std::collections::{BTreeMap, BTreeSet};

use rand_distr::{Distribution, Gamma};
use rand_pcg::Pcg64Mcg;

use super::estimate::{Z, normal_tail};
use super::{Estimate, Observation, Sample, Statistic, Tally, Verdict};

pub const RESAMPLES: usize = 2000;
/// With more kinds of task than this, tasks are resampled in this many random groups.
const MOST_UNITS: u64 = 1000;
/// Pseudo-observations go to at most this many rows and columns, evenly spread.
const MOST_PRIOR_CLASSES: usize = 12;
const WEIGHTED_WIDENING: f64 = 1.05;

impl Sample {
    pub fn estimate(&self, statistic: Statistic<'_>) -> Option<Estimate> {
        self.estimates(&[statistic]).pop().flatten()
    }

    /// Wilson's interval where it holds. All other intervals come from one set of resamples.
    pub fn estimates(&self, statistics: &[Statistic<'_>]) -> Vec<Option<Estimate>> {
        let (tally, is_plain) = (self.tally(), self.is_plain());
        let mut found = vec![None; statistics.len()];
        let mut open = Vec::new();
        for (at, statistic) in statistics.iter().enumerate() {
            match statistic {
                Statistic::Share(is_hit) if is_plain => found[at] = self.count(is_hit).wilson(),
                Statistic::F1 if is_plain => {
                    found[at] =
                        self.count(|row, column| (row == 0 || column == 0).then_some(row == column)).f1();
                }
                _ => open.extend(statistic.of(&tally).map(|value| (at, value, Vec::new()))),
            }
        }
        if !open.is_empty() {
            resample(&[self], |tallies| {
                open.iter_mut().for_each(|(at, _, draws)| draws.extend(statistics[*at].of(&tallies[0])));
            });
            let widening = widening(&[self]);
            for (at, value, draws) in open {
                found[at] = Some(Estimate::among(value, draws, widening));
            }
        }
        found
    }
}

/// A task, the index of one of a resample's sums, and the bits of the `f64` that the task adds to it.
type Entry = (u64, usize, u64);

/// One sample's part of those sums: two for each pool, then one for each cell of each pool.
struct Part {
    start: usize,
    /// Each pool's verdict, with its total runs and labels before resampling.
    pools: Vec<(Verdict, [f64; 2])>,
    /// Pairs of a pool's index and an index into the tally's cells.
    slots: Vec<(usize, usize)>,
    /// The pseudo-observations: the distribution of their count, their verdict, cell index and unit weight.
    prior: Vec<(Gamma<f64>, Verdict, usize, f64)>,
    weights: Vec<f64>,
}

/// Calls `take` with a tally for each sample, for each resample. A task weighs the same in all samples.
fn resample(samples: &[&Sample], mut take: impl FnMut(&[Tally])) {
    let (mut entries, mut parts, mut tallies, mut sums) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for sample in samples {
        let (part, tally) = Part::new(sample, samples.len() > 1, sums.len(), &mut entries);
        sums.resize(part.start + 2 * part.pools.len() + part.slots.len(), 0.0);
        parts.push(part);
        tallies.push(tally);
    }
    let units = units(entries);
    let seed = samples.first().map_or(0, |sample| sample.seed);
    let mut random = Pcg64Mcg::new(u128::from(seed) << 64 | 0x9E37_79B9_7F4A_7C15);
    for _ in 0..RESAMPLES {
        sums.fill(0.0);
        for (gamma, adds) in &units {
            let times: f64 = gamma.sample(&mut random);
            adds.iter().for_each(|(slot, weight)| sums[*slot] += times * weight);
        }
        for (part, tally) in parts.iter_mut().zip(&mut tallies) {
            part.weigh(&mut sums, &mut random);
            tally.fill(&part.weights);
        }
        take(&tallies);
    }
}

/// A group of identical tasks: the distribution of their total weight, and what each adds to the sums.
type Unit = (Gamma<f64>, Vec<(usize, f64)>);

fn units(mut entries: Vec<Entry>) -> Vec<Unit> {
    entries.sort_unstable();
    let mut kinds: BTreeMap<Vec<(usize, u64)>, f64> = BTreeMap::new();
    let mut pattern = Vec::new();
    for task in entries.chunk_by(|a, b| a.0 == b.0) {
        let sum = |slot: &[Entry]| slot.iter().map(|(.., bits)| f64::from_bits(*bits)).sum::<f64>().to_bits();
        pattern.clear();
        pattern.extend(task.chunk_by(|a, b| a.1 == b.1).map(|slot| (slot[0].1, sum(slot))));
        match kinds.get_mut(&pattern) {
            Some(count) => *count += 1.0,
            None => drop(kinds.insert(pattern.clone(), 1.0)),
        }
        if kinds.len() as u64 > MOST_UNITS {
            let grouped = entries.iter().map(|(task, slot, bits)| (task % MOST_UNITS, *slot, *bits));
            return units(grouped.collect());
        }
    }
    let unit = |(pattern, count): (Vec<(usize, u64)>, f64)| {
        let adds = pattern.into_iter().map(|(slot, bits)| (slot, f64::from_bits(bits)));
        Some((Gamma::new(count, 1.0).ok()?, adds.collect()))
    };
    kinds.into_iter().filter_map(unit).collect()
}

impl Part {
    fn new(sample: &Sample, is_compared: bool, start: usize, entries: &mut Vec<Entry>) -> (Self, Tally) {
        let mut pools: Vec<_> = sample.pools.verdicts.iter().map(|verdict| (*verdict, [0.0; 2])).collect();
        for mass in &sample.pools.masses {
            let amounts = [mass.runs, mass.labels].into_iter().enumerate();
            for (side, amount) in amounts.filter(|(_, amount)| *amount > 0.0) {
                pools[mass.pool].1[side] += amount;
                entries.push((mass.task, start + 2 * mass.pool + side, amount.to_bits()));
            }
        }
        let slot_of = |seen: &Observation| (seen.pool, (seen.row, seen.column));
        let slots = Vec::from_iter(sample.observations.iter().map(slot_of).collect::<BTreeSet<_>>());
        let first_slot = start + 2 * pools.len();
        entries.extend(sample.observations.iter().map(|seen| {
            let slot = first_slot + slots.partition_point(|slot| *slot < slot_of(seen));
            (seen.task, slot, seen.mass().to_bits())
        }));
        let prior = prior(sample, is_compared);
        let cells = slots.iter().map(|(_, cell)| *cell).chain(prior.iter().map(|(_, _, cell, _)| *cell));
        let cells = Vec::from_iter(cells.collect::<BTreeSet<_>>());
        let index_of = |cell: (usize, usize)| cells.partition_point(|other| *other < cell);
        let ready = |(count, verdict, cell, weight)| {
            Some((Gamma::new(count, 1.0).ok()?, verdict, index_of(cell), weight))
        };
        let part = Self {
            start,
            pools,
            slots: slots.iter().map(|(pool, cell)| (*pool, index_of(*cell))).collect(),
            prior: prior.into_iter().filter_map(ready).collect(),
            weights: vec![0.0; cells.len()],
        };
        (part, Tally::new(sample.shape, cells.into_iter()))
    }

    fn weigh(&mut self, sums: &mut [f64], random: &mut Pcg64Mcg) {
        let (of_pools, of_slots) = sums[self.start..].split_at_mut(2 * self.pools.len());
        let mut runs = [0.0; 3];
        for ((verdict, [real_runs, real_labels]), sums) in self.pools.iter().zip(of_pools.chunks_mut(2)) {
            let size = sums[0] / real_runs * real_labels;
            if size > 0.0 && sums[1] > 0.0 {
                runs[*verdict as usize] += size;
                // From here on, the first sum is the factor that brings the labels to the pool's size.
                sums[0] = size / sums[1];
            }
        }
        let mut extra = [0.0; 3];
        let drawn: Vec<f64> =
            self.prior.iter().map(|(gamma, .., weight)| weight * gamma.sample(random)).collect();
        for ((_, verdict, ..), weight) in self.prior.iter().zip(&drawn) {
            extra[*verdict as usize] += weight;
        }
        // Pseudo-observations take their weight from runs of the same verdict, whose total is known.
        let room = [0, 1, 2].map(|at| if runs[at] > 0.0 { runs[at] / (runs[at] + extra[at]) } else { 1.0 });
        self.weights.fill(0.0);
        for ((pool, cell), sum) in self.slots.iter().zip(of_slots.iter()) {
            let own = self.pools.get(*pool);
            let factor = own.map_or(1.0, |(verdict, _)| of_pools[2 * pool] * room[*verdict as usize]);
            self.weights[*cell] += sum * factor;
        }
        for ((_, verdict, cell, _), weight) in self.prior.iter().zip(drawn) {
            self.weights[*cell] += weight * room[*verdict as usize];
        }
    }
}

/// Jeffreys' prior: half an observation in each cell, and in a table of more than four cells two in all. A
/// rate that is compared gets two in all as well, as in Agresti and Caffo's interval: with less, three tasks
/// that differ the same way would pass for a real difference. Returns the count, verdict, cell and weight of
/// each group of pseudo-observations.
fn prior(sample: &Sample, is_compared: bool) -> Vec<(f64, Verdict, (usize, usize), f64)> {
    let [rows, columns] = sample.shape.map(|size| {
        let count = size.min(MOST_PRIOR_CLASSES);
        (0..count).map(|at| at * (size - 1) / (count - 1).max(1)).collect::<Vec<_>>()
    });
    let is_small = rows.len() * columns.len() <= 4;
    let count = (2.0 / (rows.len() * columns.len()) as f64).min(if is_compared { 1.0 } else { 0.5 });
    let verdict_of = |seen: &Observation| sample.pools.verdicts.get(seen.pool).copied().unwrap_or_default();
    let seen: BTreeSet<(Verdict, usize)> =
        sample.observations.iter().map(|seen| (verdict_of(seen), seen.column)).collect();
    let verdicts: BTreeSet<Verdict> = seen.iter().map(|(verdict, _)| *verdict).collect();
    let mut prior = Vec::new();
    for (at, verdict) in verdicts.into_iter().enumerate() {
        let own = |seen: &&Observation| verdict_of(seen) == verdict;
        // A task that was not seen may give one outcome in all its trials. In a large table nearly every
        // cell is far from the truth, so whole tasks there would swamp the real ones.
        let weight = if is_small {
            let masses =
                sample.by_task().map(|task| task.iter().filter(own).map(Observation::mass).sum::<f64>());
            weighted_mean(masses.map(|mass| (mass, mass)))
        } else {
            weighted_mean(sample.observations.iter().filter(own).map(|seen| (seen.mass(), seen.weight)))
        };
        let is_unseen = |column: usize| at == 0 && seen.iter().all(|(_, other)| *other != column);
        let gets_prior = |column: &usize| seen.contains(&(verdict, *column)) || is_unseen(*column);
        for column in columns.iter().copied().filter(gets_prior) {
            prior.extend(rows.iter().map(|row| (count, verdict, (*row, column), weight)));
        }
    }
    prior
}

/// The weighted mean of `(weight, value)` pairs.
fn weighted_mean(values: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (weights, sum) =
        values.fold((0.0, 0.0), |(weights, sum), (weight, value)| (weights + weight, sum + weight * value));
    super::tally::ratio(sum, weights).unwrap_or(1.0)
}

/// A bootstrap is too narrow where it rests on few tasks, or on few positives of great weight. This
/// factor makes up for the first as Student's t does, and for the second as simulation showed.
fn widening(samples: &[&Sample]) -> f64 {
    let of = |sample: &&Sample| {
        let for_weights = if sample.is_weighted() { WEIGHTED_WIDENING } else { 1.0 };
        if sample.is_plain() {
            return for_weights;
        }
        let masses = || sample.by_task().map(|task| task.iter().map(Observation::mass).sum::<f64>());
        let tasks = masses().sum::<f64>() / weighted_mean(masses().map(|mass| (mass, mass)));
        let freedom = (tasks - 1.0).max(3.0);
        let student = 1.0
            + (Z * Z + 1.0) / (4.0 * freedom)
            + (5.0 * Z.powi(4) + 16.0 * Z * Z + 3.0) / (96.0 * freedom * freedom);
        for_weights * student * (1.0 + 2.0 / freedom).sqrt()
    };
    samples.iter().map(of).fold(1.0, f64::max)
}

/// The difference between figures of two samples.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    pub difference: Estimate,
    /// The unweighted difference, if it is not the same.
    pub plain: Option<f64>,
    /// The two-sided p-value for the hypothesis of no difference.
    pub p: f64,
}

/// The samples are resampled together, so what their tasks share cancels out.
pub fn contrast(sides: [(&Sample, Statistic<'_>); 2]) -> Option<Contrast> {
    let [(first, minuend), (second, subtrahend)] = sides;
    let difference = |first: &Tally, second: &Tally| Some(minuend.of(first)? - subtrahend.of(second)?);
    let value = difference(&first.tally(), &second.tally())?;
    let mut draws = Vec::new();
    resample(&[first, second], |tallies| draws.extend(difference(&tallies[0], &tallies[1])));
    let (widening, count) = (widening(&[first, second]), draws.len() as f64);
    let centre = draws.iter().sum::<f64>() / count;
    let beyond =
        draws.iter().filter(|draw| (centre + widening * (*draw - centre)) * value <= 0.0).count() as f64;
    let mut tail = (beyond + 1.0) / (count + 1.0);
    // Resamples cannot tell tails this small apart, and Holm's adjustment needs them told apart.
    if beyond < 5.0 {
        let spread = (draws.iter().map(|draw| (draw - centre).powi(2)).sum::<f64>() / count).sqrt();
        tail = tail.min(normal_tail(centre.abs() / (widening * spread)));
    }
    let plain = difference(&first.unweighted_tally(), &second.unweighted_tally());
    let plain = plain.filter(|plain| (plain - value).abs() >= 5e-5);
    Some(Contrast { plain, difference: Estimate::among(value, draws, widening), p: (2.0 * tail).min(1.0) })
}

//! Observations that may share a task or carry a sampling weight, and intervals for any figure of them.
//!
//! The method is a Bayesian bootstrap over tasks, with half an imagined task in each cell. Without
//! those, an outcome that was never seen would count as impossible, and rare outcomes are the point.

use std::collections::{BTreeMap, BTreeSet};

use rand_distr::{Distribution, Gamma};
use rand_pcg::Pcg64Mcg;

use super::{Estimate, Share, Tally};

pub const RESAMPLES: usize = 2000;
/// With more kinds of task than this, tasks are resampled in this many random groups.
const MOST_UNITS: u64 = 1000;
/// Imagined tasks go to at most this many rows and columns, evenly spread.
const MOST_IMAGINED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Observation {
    /// A hash. Observations of one task are resampled together.
    pub task: u64,
    pub row: usize,
    pub column: usize,
    pub weight: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Sample {
    shape: [usize; 2],
    /// Sorted, so that no figure depends on the order of import.
    observations: Vec<Observation>,
    pub(super) seed: u64,
}

/// `None` where it is undefined.
pub type Figure<'a> = &'a dyn Fn(&Tally) -> Option<f64>;

/// What a task adds to each cell, the weights as bits so that equal tasks can be found.
type Pattern = Vec<((usize, usize), u64)>;

impl Sample {
    pub fn new(shape: [usize; 2], mut observations: Vec<Observation>, seed: u64) -> Self {
        observations.sort_unstable_by_key(|seen| (seen.task, seen.row, seen.column, seen.weight.to_bits()));
        Self { shape, observations, seed }
    }

    /// The same observations in other cells.
    pub fn regrouped(&self, shape: [usize; 2], cell: impl Fn(usize, usize) -> (usize, usize)) -> Self {
        let moved = |seen: &Observation| {
            let (row, column) = cell(seen.row, seen.column);
            Observation { row, column, ..*seen }
        };
        Self::new(shape, self.observations.iter().map(moved).collect(), self.seed)
    }

    pub fn size(&self) -> usize {
        self.observations.len()
    }

    fn by_task(&self) -> impl Iterator<Item = &[Observation]> {
        self.observations.chunk_by(|a, b| a.task == b.task)
    }

    pub fn tasks(&self) -> usize {
        self.by_task().count()
    }

    pub fn is_weighted(&self) -> bool {
        self.observations.windows(2).any(|pair| pair[0].weight != pair[1].weight)
    }

    /// No task repeats and all weights are equal, as the textbook formulas assume.
    pub fn is_plain(&self) -> bool {
        self.tasks() == self.size() && !self.is_weighted()
    }

    /// Kish's effective size: how many equal weights would be as precise.
    pub fn effective_size(&self) -> f64 {
        let total: f64 = self.observations.iter().map(|seen| seen.weight).sum();
        total / typical_weight(self.observations.iter()).unwrap_or(1.0)
    }

    /// The raw count of hits among the observations for which `is_hit` has an answer.
    pub fn count(&self, is_hit: impl Fn(usize, usize) -> Option<bool>) -> Share {
        self.observations.iter().filter_map(|seen| is_hit(seen.row, seen.column)).collect()
    }

    /// Wilson's interval where it holds, else the bootstrap's.
    pub fn share(&self, is_hit: impl Fn(usize, usize) -> Option<bool>) -> Option<Estimate> {
        if self.is_plain() {
            self.count(is_hit).wilson()
        } else {
            self.estimate(|tally| tally.share(&is_hit))
        }
    }

    /// The share of the observations that are in the first row.
    pub fn rate(&self) -> Option<Estimate> {
        self.share(|row, _| Some(row == 0))
    }

    pub fn tally(&self) -> Tally {
        let mut cells: BTreeMap<(usize, usize), f64> = BTreeMap::new();
        for seen in &self.observations {
            *cells.entry((seen.row, seen.column)).or_default() += seen.weight;
        }
        let mut tally = Tally::new(self.shape, cells.keys().copied());
        tally.fill(&cells.into_values().collect::<Vec<_>>());
        tally
    }

    pub fn estimate(&self, figure: impl Fn(&Tally) -> Option<f64>) -> Option<Estimate> {
        self.estimates(&[&figure]).pop().flatten()
    }

    /// Several figures from one set of resamples.
    pub fn estimates(&self, figures: &[Figure<'_>]) -> Vec<Option<Estimate>> {
        let tally = self.tally();
        let values: Vec<Option<f64>> = figures.iter().map(|figure| figure(&tally)).collect();
        let mut draws = vec![Vec::new(); figures.len()];
        if values.iter().any(Option::is_some) {
            self.resample(|tally| {
                figures.iter().zip(&mut draws).for_each(|(figure, draws)| draws.extend(figure(tally)));
            });
        }
        values.into_iter().zip(draws).map(|(value, draws)| Some(Estimate::among(value?, draws))).collect()
    }

    pub(super) fn resample(&self, mut take: impl FnMut(&Tally)) {
        let units: Vec<(Pattern, f64)> = self.units().into_iter().chain(self.imagined()).collect();
        let cells: BTreeSet<(usize, usize)> =
            units.iter().flat_map(|(pattern, _)| pattern).map(|(cell, _)| *cell).collect();
        let cells: Vec<(usize, usize)> = cells.into_iter().collect();
        let ready = |(pattern, count): &(Pattern, f64)| {
            let place = |cell| cells.binary_search(cell).unwrap_or(0);
            let adds = pattern.iter().map(|(cell, bits)| (place(cell), f64::from_bits(*bits)));
            // The sum of `count` exponential weights, one for each equal task.
            Some((Gamma::new(*count, 1.0).ok()?, adds.collect::<Vec<_>>()))
        };
        let units: Vec<_> = units.iter().filter_map(ready).collect();
        let mut random = Pcg64Mcg::new(u128::from(self.seed) << 64 | 0x9E37_79B9_7F4A_7C15);
        let mut tally = Tally::new(self.shape, cells.iter().copied());
        let mut weights = vec![0.0; cells.len()];
        for _ in 0..RESAMPLES {
            weights.fill(0.0);
            for (gamma, adds) in &units {
                let times: f64 = gamma.sample(&mut random);
                adds.iter().for_each(|(cell, weight)| weights[*cell] += times * weight);
            }
            tally.fill(&weights);
            take(&tally);
        }
    }

    /// Each kind of task, and how many there are of it.
    fn units(&self) -> BTreeMap<Pattern, f64> {
        let mut units: BTreeMap<Pattern, f64> = BTreeMap::new();
        for task in self.by_task() {
            *units.entry(pattern(task)).or_default() += 1.0;
        }
        if units.len() as u64 <= MOST_UNITS {
            return units;
        }
        let grouped =
            self.observations.iter().map(|seen| Observation { task: seen.task % MOST_UNITS, ..*seen });
        Self::new(self.shape, grouped.collect(), self.seed).units()
    }

    /// Jeffreys' prior: half a task in each cell, and in a larger table two tasks in all.
    fn imagined(&self) -> Vec<(Pattern, f64)> {
        let [rows, columns] = self.shape.map(|size| {
            let count = size.min(MOST_IMAGINED);
            (0..count).map(|at| at * (size - 1) / (count - 1).max(1)).collect::<Vec<_>>()
        });
        let count = (2.0 / (rows.len() * columns.len()) as f64).min(0.5);
        let task_size = self.size() as f64 / self.tasks().max(1) as f64;
        // A queue stratified by one rater's verdict gives each of that rater's classes its own weight.
        let [by_row, by_column]: [fn(&Observation) -> usize; 2] = [|seen| seen.row, |seen| seen.column];
        let follows_rows = self.shape[1] > 1 && self.explained_by(by_row) > self.explained_by(by_column);
        let (class_of, classes) = if follows_rows { (by_row, &rows) } else { (by_column, &columns) };
        let overall = typical_weight(self.observations.iter()).unwrap_or(1.0);
        let weight_of = |class: &usize| {
            typical_weight(self.observations.iter().filter(|seen| class_of(seen) == *class))
                .unwrap_or(overall)
        };
        let weights: Vec<f64> = classes.iter().map(weight_of).collect();
        let mut imagined = Vec::new();
        for (row_at, row) in rows.iter().enumerate() {
            for (column_at, column) in columns.iter().enumerate() {
                let weight = task_size * weights[if follows_rows { row_at } else { column_at }];
                imagined.push((vec![((*row, *column), weight.to_bits())], count));
            }
        }
        imagined
    }

    /// Rises with how well the classes tell the weights apart.
    fn explained_by(&self, class_of: fn(&Observation) -> usize) -> f64 {
        let mut classes = vec![(0.0, 0.0); self.shape[0].max(self.shape[1])];
        for seen in &self.observations {
            let (sum, count) = &mut classes[class_of(seen)];
            (*sum, *count) = (*sum + seen.weight, *count + 1.0);
        }
        classes.iter().filter(|(_, count)| *count > 0.0).map(|(sum, count)| sum * sum / count).sum()
    }
}

fn pattern(task: &[Observation]) -> Pattern {
    let cells = task.chunk_by(|a, b| (a.row, a.column) == (b.row, b.column));
    let weight = |cell: &[Observation]| cell.iter().map(|seen| seen.weight).sum::<f64>().to_bits();
    cells.map(|cell| ((cell[0].row, cell[0].column), weight(cell))).collect()
}

/// The weight of the observation that stands for a run picked from the whole population.
fn typical_weight<'a>(observations: impl Iterator<Item = &'a Observation>) -> Option<f64> {
    let (sum, squares) = observations
        .fold((0.0, 0.0), |(sum, squares), seen| (sum + seen.weight, squares + seen.weight.powi(2)));
    super::tally::ratio(squares, sum)
}

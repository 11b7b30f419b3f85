//! Estimates figures and their intervals from observations that may share a task or carry a weight.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Scale, Share, Tally, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// A hash of the task's id. Observations of one task are resampled together.
    pub task: u64,
    pub row: usize,
    pub column: usize,
    /// How many runs the observed run represents.
    pub weight: f64,
    /// The fraction of its run that this observation counts for, such as a half in a two-way tie.
    pub share: f64,
    pub(super) pool: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub(super) shape: [usize; 2],
    /// Sorted, so that no figure depends on the order of import.
    pub(super) observations: Vec<Observation>,
    pub(super) pools: Arc<Pools>,
    pub(super) seed: u64,
}

/// The groups of cells behind a sample's weights. A pool's labels always add up to its resampled size.
#[derive(Debug, Default)]
pub(super) struct Pools {
    /// Each pool's verdict. Empty if all weights are equal.
    pub verdicts: Vec<Verdict>,
    pub masses: Vec<Mass>,
}

/// What one run adds to its pool's size, and to the weight of its labels.
#[derive(Debug)]
pub(super) struct Mass {
    pub task: u64,
    pub pool: usize,
    pub runs: f64,
    pub labels: f64,
}

/// Computes a figure from a tally, or gives `None` if the figure is undefined.
pub type Figure<'a> = &'a dyn Fn(&Tally) -> Option<f64>;

/// A figure, in a form that tells whether a textbook interval exists for it.
#[derive(Clone, Copy)]
pub enum Statistic<'a> {
    /// The share of hits among the cells for which the function has an answer.
    Share(&'a dyn Fn(usize, usize) -> Option<bool>),
    /// The F1 of the first of two classes.
    F1,
    /// The mean of the rows' values.
    Mean(&'a Scale),
    Other(Figure<'a>),
}

impl Statistic<'_> {
    /// The share of the first row.
    pub const RATE: Statistic<'static> = Statistic::Share(&|row, _| Some(row == 0));

    pub fn of(&self, tally: &Tally) -> Option<f64> {
        match self {
            Self::Share(is_hit) => tally.share(is_hit),
            Self::F1 => tally.f1(0),
            Self::Mean(scale) => tally.mean(|row, _| scale.0[row]),
            Self::Other(figure) => figure(tally),
        }
    }
}

impl Observation {
    pub fn plain(task: u64, (row, column): (usize, usize)) -> Self {
        Self { task, row, column, weight: 1.0, share: 1.0, pool: 0 }
    }

    pub fn weighing(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    pub(super) fn mass(&self) -> f64 {
        self.weight * self.share
    }
}

impl Sample {
    pub fn new(shape: [usize; 2], mut observations: Vec<Observation>, seed: u64) -> Self {
        observations.sort_unstable_by_key(|seen| (seen.task, seen.row, seen.column, seen.mass().to_bits()));
        Self { shape, observations, pools: Arc::default(), seed }
    }

    pub(super) fn within(self, pools: Arc<Pools>) -> Self {
        Self { pools, ..self }
    }

    /// The same observations in other cells.
    pub fn regrouped(&self, shape: [usize; 2], cell: impl Fn(usize, usize) -> (usize, usize)) -> Self {
        let moved = |seen: &Observation| {
            let (row, column) = cell(seen.row, seen.column);
            Observation { row, column, ..*seen }
        };
        Self::new(shape, self.observations.iter().map(moved).collect(), self.seed)
            .within(Arc::clone(&self.pools))
    }

    pub fn size(&self) -> usize {
        self.observations.iter().map(|seen| seen.share).sum::<f64>().round() as usize
    }

    pub(super) fn by_task(&self) -> impl Iterator<Item = &[Observation]> {
        self.observations.chunk_by(|a, b| a.task == b.task)
    }

    pub fn tasks(&self) -> usize {
        self.by_task().count()
    }

    pub fn is_weighted(&self) -> bool {
        self.observations.windows(2).any(|pair| pair[0].weight != pair[1].weight)
    }

    /// Whether no task repeats, no vote ties and all weights are equal, as textbook formulas assume.
    pub fn is_plain(&self) -> bool {
        self.tasks() == self.observations.len()
            && !self.is_weighted()
            && self.observations.iter().all(|seen| seen.share == 1.0)
    }

    /// Kish's effective size: how many equal weights would be as precise.
    pub fn effective_size(&self) -> f64 {
        let total: f64 = self.observations.iter().map(Observation::mass).sum();
        let squares: f64 = self.observations.iter().map(|seen| seen.mass() * seen.weight).sum();
        super::tally::ratio(total * total, squares).unwrap_or(0.0)
    }

    /// The raw count of hits among the whole observations for which `is_hit` has an answer.
    pub fn count(&self, is_hit: impl Fn(usize, usize) -> Option<bool>) -> Share {
        let whole = self.observations.iter().filter(|seen| seen.share == 1.0);
        whole.filter_map(|seen| is_hit(seen.row, seen.column)).collect()
    }

    pub fn tally(&self) -> Tally {
        self.tally_by(Observation::mass)
    }

    pub fn unweighted_tally(&self) -> Tally {
        self.tally_by(|seen| seen.share)
    }

    fn tally_by(&self, mass: fn(&Observation) -> f64) -> Tally {
        let mut cells: BTreeMap<(usize, usize), f64> = BTreeMap::new();
        for seen in &self.observations {
            *cells.entry((seen.row, seen.column)).or_default() += mass(seen);
        }
        let mut tally = Tally::new(self.shape, cells.keys().copied());
        tally.fill(&cells.into_values().collect::<Vec<_>>());
        tally
    }
}

//! Computes figures for numeric answers, whose classes are the distinct values in rising order.

use super::Tally;
use super::tally::ratio;

#[derive(Clone, Debug, Default)]
pub struct Scale(pub Vec<f64>);

impl Scale {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        // Adding zero turns -0 into 0.
        let mut values: Vec<f64> = values.into_iter().map(|value| value + 0.0).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        Self(values)
    }

    pub fn class(&self, value: f64) -> usize {
        self.0.partition_point(|known| *known < value)
    }

    /// Cohen's kappa with linear weights.
    pub fn linear_kappa(&self, tally: &Tally) -> Option<f64> {
        let [rows, columns] = [&tally.rows, &tally.columns].map(|sums| splits(sums));
        let crossing = |at: usize| rows[at].0 * columns[at].1 + rows[at].1 * columns[at].0;
        let by_chance: f64 =
            self.0.windows(2).zip(0..).map(|(gap, at)| (gap[1] - gap[0]) * crossing(at)).sum();
        let observed = tally.mean(|row, column| (self.0[row] - self.0[column]).abs())?;
        Some(1.0 - ratio(observed * tally.total.powi(2), by_chance)?)
    }

    /// Cohen's kappa with quadratic weights.
    pub fn quadratic_kappa(&self, tally: &Tally) -> Option<f64> {
        let [(first, first_variance), (second, second_variance)] =
            [moments(&self.0, &tally.rows)?, moments(&self.0, &tally.columns)?];
        let observed = tally.mean(|row, column| (self.0[row] - self.0[column]).powi(2))?;
        Some(1.0 - ratio(observed, first_variance + second_variance + (first - second).powi(2))?)
    }
}

impl Tally {
    /// Spearman's rank correlation, equal values sharing their mean rank.
    pub fn spearman(&self) -> Option<f64> {
        let [rows, columns] = [&self.rows, &self.columns].map(|sums| ranks(sums));
        let [(first, first_variance), (second, second_variance)] =
            [moments(&rows, &self.rows)?, moments(&columns, &self.columns)?];
        let covariance = self.mean(|row, column| (rows[row] - first) * (columns[column] - second))?;
        ratio(covariance, (first_variance * second_variance).sqrt())
    }

    /// The chance that a run of the first row has a higher column than one of the second, ties as half.
    pub fn auc(&self) -> Option<f64> {
        let mut negatives = vec![0.0; self.columns.len()];
        self.cells.iter().filter(|(row, ..)| *row == 1).for_each(|(_, at, weight)| negatives[*at] = *weight);
        let below = ranks(&negatives);
        let positives = self.cells.iter().filter(|(row, ..)| *row == 0);
        ratio(positives.map(|(_, at, weight)| weight * below[*at]).sum(), self.rows[0] * self.rows[1])
    }
}

/// For each class, the weight up to and including it, and the weight above it.
fn splits(weights: &[f64]) -> Vec<(f64, f64)> {
    let total: f64 = weights.iter().sum();
    let split = |so_far: &mut f64, weight: &f64| {
        *so_far += weight;
        Some((*so_far, total - *so_far))
    };
    weights.iter().scan(0.0, split).collect()
}

fn ranks(weights: &[f64]) -> Vec<f64> {
    splits(weights).iter().zip(weights).map(|((up_to, _), weight)| up_to - weight / 2.0).collect()
}

/// Mean and variance, measured from a value that occurs so that a constant has no variance at all.
fn moments(values: &[f64], weights: &[f64]) -> Option<(f64, f64)> {
    let origin = values[weights.iter().position(|weight| *weight > 0.0)?];
    let total: f64 = weights.iter().sum();
    let mean = |of: &dyn Fn(f64) -> f64| {
        values.iter().zip(weights).map(|(value, weight)| weight * of(value - origin)).sum::<f64>() / total
    };
    let shift = mean(&|value| value);
    Some((origin + shift, mean(&|value| (value - shift).powi(2))))
}

/// The chance that `k` of a task's trials, drawn without replacement, all passed. Each trial comes as
/// the chance that it passed, which is a half where votes tie.
pub fn pass_all(trials: &[f64], k: usize) -> Option<f64> {
    let mut trials = trials.to_vec();
    trials.sort_by(f64::total_cmp);
    // For each size, the mean product over the sets of that size among the trials so far.
    let mut means = vec![0.0; k + 1];
    means[0] = 1.0;
    for (seen, trial) in (1..).zip(&trials) {
        for size in (1..=k.min(seen)).rev() {
            means[size] += (trial * means[size - 1] - means[size]) * size as f64 / seen as f64;
        }
    }
    (k <= trials.len()).then(|| means[k])
}

//! Computes the large-sample intervals that other packages print for kappa, AC1 and a corrected rate.

use super::tally::ratio;
use super::{Estimate, Share, Tally};

/// These hold only where every observation has the weight 1 and a task of its own.
impl Tally {
    pub fn normal_kappa(&self) -> Option<Estimate> {
        let (kappa, n) = (self.kappa()?, self.total);
        let chance: f64 = self.rows.iter().zip(&self.columns).map(|(row, column)| row * column / n / n).sum();
        let spread = self.spread_of(|row, column| {
            (f64::from(row == column) - (self.columns[row] + self.rows[column]) / n * (1.0 - kappa))
                / (1.0 - chance)
        })?;
        Some(Estimate::normal(kappa, spread / n, -1.0))
    }

    /// Gwet's standard error of AC1, for two classes.
    pub fn ac1_error(&self) -> Option<f64> {
        let ac1 = self.ac1()?;
        let share = |class: usize| (self.rows[class] + self.columns[class]) / 2.0 / self.total;
        let chance = 2.0 * share(0) * share(1);
        let spread = self.spread_of(|row, column| {
            (f64::from(row == column) - (1.0 - ac1) * (2.0 - share(row) - share(column))) / (1.0 - chance)
        })?;
        ratio(spread, self.total - 1.0).map(f64::sqrt)
    }

    /// The delta method: the variance of a figure's slope in each cell's share.
    fn spread_of(&self, slope: impl Fn(usize, usize) -> f64) -> Option<f64> {
        let mean = self.mean(&slope)?;
        self.mean(|row, column| (slope(row, column) - mean).powi(2))
    }
}

/// PPI++ for a mean (Angelopoulos, Duchi and Zrnic, 2023). `labelled` counts a random sample with the
/// truth in rows and the verdicts in columns, yes first. `flagged` is of all judged runs, these included.
pub fn prediction_powered(labelled: &Tally, flagged: Share) -> Option<Estimate> {
    let (n, all, flagged) = (labelled.total, flagged.of as f64, flagged.count as f64);
    let (truth, verdict) = (ratio(labelled.rows[0], n)?, labelled.columns[0] / n);
    let covariance = labelled.diagonal[0] / n - truth * verdict;
    let elsewhere = ratio(flagged - verdict * n, all - n)?;
    let spread = flagged * (1.0 - flagged / all) / (all - 1.0);
    let trust = ratio(covariance, spread * all / (all - n)).unwrap_or(0.0).clamp(0.0, 1.0);
    let residual =
        truth * (1.0 - truth) - 2.0 * trust * covariance + trust.powi(2) * verdict * (1.0 - verdict);
    let variance = residual / n + trust.powi(2) * elsewhere * (1.0 - elsewhere) / (all - n);
    Some(Estimate::normal(truth + trust * (elsewhere - verdict), variance, 0.0))
}

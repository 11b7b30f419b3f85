//! The large-sample intervals that other packages print for kappa and AC1.

use super::{Estimate, Tally};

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
        super::tally::ratio(spread, self.total - 1.0).map(f64::sqrt)
    }

    /// The delta method: the variance of a figure's slope in each cell's share.
    fn spread_of(&self, slope: impl Fn(usize, usize) -> f64) -> Option<f64> {
        let mean = self.mean(&slope)?;
        self.mean(|row, column| (slope(row, column) - mean).powi(2))
    }
}

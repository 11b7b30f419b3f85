//! A square table of counts, the reference in rows and the candidate in columns, and its figures.

use super::{Estimate, Share};

#[derive(Clone, Debug, Default)]
pub struct Confusion {
    pub counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub fn new(classes: usize) -> Self {
        Self { counts: vec![vec![0; classes]; classes] }
    }

    fn classes(&self) -> std::ops::Range<usize> {
        0..self.counts.len()
    }

    fn row(&self, class: usize) -> usize {
        self.counts[class].iter().sum()
    }

    fn column(&self, class: usize) -> usize {
        self.counts.iter().map(|row| row[class]).sum()
    }

    pub fn total(&self) -> usize {
        self.counts.iter().flatten().sum()
    }

    pub fn accuracy(&self) -> Share {
        Share { count: self.classes().map(|class| self.counts[class][class]).sum(), of: self.total() }
    }

    pub fn precision(&self, class: usize) -> Share {
        Share { count: self.counts[class][class], of: self.column(class) }
    }

    pub fn recall(&self, class: usize) -> Share {
        Share { count: self.counts[class][class], of: self.row(class) }
    }

    /// F1 is 2J/(1+J) for the plain share J = TP/(TP+FP+FN), so Wilson's bounds for J carry over.
    /// Undefined where neither rater chose the class.
    pub fn f1(&self, class: usize) -> Option<Estimate> {
        let both = self.counts[class][class];
        let chosen = self.row(class) + self.column(class);
        let overlap = Share { count: both, of: chosen - both }.wilson()?;
        let to_f1 = |share: f64| 2.0 * share / (1.0 + share);
        let value = 2.0 * both as f64 / chosen as f64;
        Some(Estimate { value, low: overlap.low.map(to_f1), high: overlap.high.map(to_f1) })
    }

    /// The mean F1 of the classes that either rater chose, with a delta-method interval.
    pub fn macro_f1(&self) -> Option<Estimate> {
        let n = self.total() as f64;
        let scores: Vec<Option<f64>> = self.classes().map(|class| Some(self.f1(class)?.value)).collect();
        let used = scores.iter().flatten().count() as f64;
        let margins: Vec<f64> =
            self.classes().map(|class| (self.row(class) + self.column(class)) as f64 / n).collect();
        let slope = |class: usize, hit: f64| (hit - scores[class].unwrap_or(0.0)) / margins[class];
        let variance = self.variance_of(|row, column| {
            let hit = if row == column { 1.0 } else { 0.0 };
            (slope(row, hit) + slope(column, hit)) / used
        });
        (n > 0.0).then(|| Estimate::normal(scores.iter().flatten().sum::<f64>() / used, variance, 0.0))
    }

    /// Cohen's kappa with its large-sample variance. Undefined where both raters always give the
    /// same one answer.
    pub fn kappa(&self) -> Option<Estimate> {
        let total = self.total();
        if self.classes().all(|class| self.row(class) == 0)
            || self.classes().any(|class| self.counts[class][class] == total)
        {
            return None;
        }
        let n = total as f64;
        let rows: Vec<f64> = self.classes().map(|class| self.row(class) as f64 / n).collect();
        let columns: Vec<f64> = self.classes().map(|class| self.column(class) as f64 / n).collect();
        let chance: f64 = rows.iter().zip(&columns).map(|(row, column)| row * column).sum();
        let kappa = (self.accuracy().count as f64 / n - chance) / (1.0 - chance);
        let variance = self.variance_of(|row, column| {
            let hit = if row == column { 1.0 } else { 0.0 };
            (hit - (columns[row] + rows[column]) * (1.0 - kappa)) / (1.0 - chance)
        });
        Some(Estimate::normal(kappa, variance, -1.0))
    }

    /// The delta method: the variance of a figure, given its slope in each cell's share.
    fn variance_of(&self, slope: impl Fn(usize, usize) -> f64) -> f64 {
        let n = self.total() as f64;
        let cells = self.classes().flat_map(|row| self.classes().map(move |column| (row, column)));
        let filled: Vec<(f64, f64)> = cells
            .filter(|(row, column)| self.counts[*row][*column] > 0)
            .map(|(row, column)| (self.counts[row][column] as f64 / n, slope(row, column)))
            .collect();
        let mean: f64 = filled.iter().map(|(share, slope)| share * slope).sum();
        filled.iter().map(|(share, slope)| share * (slope - mean).powi(2)).sum::<f64>() / n
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(tp: usize, fn_: usize, fp: usize, tn: usize) -> Confusion {
        Confusion { counts: vec![vec![tp, fn_], vec![fp, tn]] }
    }

    fn check(estimate: Option<Estimate>, expected: [f64; 3], tolerance: f64) {
        let Estimate { value, low, high } = estimate.unwrap();
        for (got, wanted) in [value, low.unwrap(), high.unwrap()].into_iter().zip(expected) {
            assert!((got - wanted).abs() < tolerance, "{estimate:?} is not {expected:?}");
        }
    }

    /// The expected values are statsmodels' `cohens_kappa` and `proportion_confint`.
    #[test]
    fn figures_equal_the_reference_values() {
        let table = table(6, 4, 5, 185);
        check(table.kappa(), [0.547_739, 0.285, 0.810], 5e-4);
        check(table.recall(0).wilson(), [0.6, 0.312_674, 0.831_820], 1e-6);
        check(Share { count: 0, of: 50 }.wilson(), [0.0, 0.0, 0.071_348], 1e-6);
        check(table.f1(0), [0.571_429, 0.330_892, 0.782_367], 1e-6);
    }

    #[test]
    fn degenerate_tables_are_undefined_not_zero() {
        assert_eq!(table(0, 0, 0, 9).kappa(), None);
        assert_eq!(table(0, 0, 0, 9).f1(0), None);
        assert_eq!(table(0, 0, 0, 0).kappa(), None);
        assert_eq!(table(0, 0, 0, 0).macro_f1(), None);
        assert_eq!(table(0, 5, 0, 95).precision(0).wilson(), None);
        let one_constant = table(0, 5, 0, 95).kappa().unwrap();
        assert!(one_constant.value.abs() < 1e-12 && one_constant.low.is_none());
    }
}

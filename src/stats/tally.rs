//! Computes figures from a table of weighted counts, with the reference in rows and the candidate in columns.
//! A figure is `None` where it is undefined.

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Row, column and weight. Scores can have thousands of classes, so empty cells are left out.
    pub(super) cells: Vec<(usize, usize, f64)>,
    pub(super) rows: Vec<f64>,
    pub(super) columns: Vec<f64>,
    pub(super) diagonal: Vec<f64>,
    pub(super) total: f64,
}

/// The same table with raw counts.
#[derive(Clone, Debug, Default)]
pub struct Confusion {
    pub counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub fn total(&self) -> usize {
        self.counts.iter().flatten().sum()
    }
}

pub(super) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

impl Tally {
    pub(super) fn new([rows, columns]: [usize; 2], cells: impl Iterator<Item = (usize, usize)>) -> Self {
        Self {
            cells: cells.map(|(row, column)| (row, column, 0.0)).collect(),
            rows: vec![0.0; rows],
            columns: vec![0.0; columns],
            diagonal: vec![0.0; rows],
            total: 0.0,
        }
    }

    pub(super) fn fill(&mut self, weights: &[f64]) {
        [&mut self.rows, &mut self.columns, &mut self.diagonal].into_iter().for_each(|sums| sums.fill(0.0));
        for ((row, column, cell), weight) in self.cells.iter_mut().zip(weights) {
            *cell = *weight;
            self.rows[*row] += weight;
            self.columns[*column] += weight;
            if row == column {
                self.diagonal[*row] += weight;
            }
        }
        self.total = self.rows.iter().sum();
    }

    /// The share of hits among the cells for which `is_hit` has an answer.
    pub fn share(&self, is_hit: impl Fn(usize, usize) -> Option<bool>) -> Option<f64> {
        let (mut hits, mut all) = (0.0, 0.0);
        for (row, column, weight) in &self.cells {
            let Some(hit) = is_hit(*row, *column) else { continue };
            all += weight;
            hits += if hit { *weight } else { 0.0 };
        }
        ratio(hits, all)
    }

    pub fn mean(&self, value: impl Fn(usize, usize) -> f64) -> Option<f64> {
        ratio(self.cells.iter().map(|(row, column, weight)| weight * value(*row, *column)).sum(), self.total)
    }

    pub fn accuracy(&self) -> Option<f64> {
        ratio(self.diagonal.iter().sum(), self.total)
    }

    pub fn f1(&self, class: usize) -> Option<f64> {
        ratio(2.0 * self.diagonal[class], self.rows[class] + self.columns[class])
    }

    /// The mean F1 of the classes that either rater chose.
    pub fn macro_f1(&self) -> Option<f64> {
        average((0..self.rows.len()).filter_map(|class| self.f1(class)))
    }

    /// The mean of the recalls. Undefined unless the reference chose every class.
    pub fn balanced_accuracy(&self) -> Option<f64> {
        let recalls = self.diagonal.iter().zip(&self.rows).map(|(hits, row)| ratio(*hits, *row));
        ratio(recalls.sum::<Option<f64>>()?, self.rows.len() as f64)
    }

    /// The weight of the pairs, one from each margin, that differ.
    fn differing_by_chance(&self, first: &[f64], second: &[f64]) -> f64 {
        let all: f64 = second.iter().sum();
        first.iter().zip(second).map(|(first, second)| first * (all - second)).sum()
    }

    fn differing(&self) -> f64 {
        self.cells.iter().filter(|(row, column, _)| row != column).map(|(.., weight)| weight).sum()
    }

    /// Cohen's kappa. Undefined where both raters always give the same one answer.
    pub fn kappa(&self) -> Option<f64> {
        let by_chance = self.differing_by_chance(&self.rows, &self.columns);
        Some(1.0 - ratio(self.total * self.differing(), by_chance)?)
    }

    /// Matthews' correlation. Undefined where either rater always gives one answer.
    pub fn mcc(&self) -> Option<f64> {
        let [rows, columns] = [&self.rows, &self.columns].map(|sums| self.differing_by_chance(sums, sums));
        let covariance = self.differing_by_chance(&self.rows, &self.columns) - self.total * self.differing();
        ratio(covariance, (rows * columns).sqrt())
    }

    /// Gwet's AC1.
    pub fn ac1(&self) -> Option<f64> {
        let shares = self.rows.iter().zip(&self.columns).map(|(a, b)| (a + b) / 2.0 / self.total);
        let chance = ratio(shares.map(|share| share * (1.0 - share)).sum(), self.rows.len() as f64 - 1.0)?;
        ratio(self.accuracy()? - chance, 1.0 - chance)
    }
}

fn average(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    ratio(sum, count)
}

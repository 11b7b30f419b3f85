//! Forecasts how many more labels a narrower interval would take.

use super::estimate::Z;
use super::{Cells, Estimate, Verdict, Weights};

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The share of runs that are truly positive.
    Rate,
    /// The judge's F1.
    F1,
}

/// The runs of one verdict.
#[derive(Clone, Copy, Default)]
struct Class {
    runs: f64,
    labels: f64,
    /// Kish's effective number of labels.
    effective: f64,
    /// The class's contribution to the figure's variance, if the class had one label.
    variance: f64,
}

/// A figure's variance as a function of the labels in each verdict, by the delta method.
pub struct Forecast {
    classes: Vec<Class>,
    /// The variance that remains with every run labelled, since the runs themselves are a sample.
    floor: f64,
    /// The ratio of the observed variance to the modelled one. It exceeds 1 when, say, tasks repeat.
    inflation: f64,
}

impl Forecast {
    /// `truth` gives a counted member's answer from 0 to 1, if it has one.
    pub fn new(
        cells: &Cells<'_>,
        weights: &Weights,
        truth: impl Fn(usize) -> Option<f64>,
        goal: Goal,
        present: Estimate,
    ) -> Option<Self> {
        let mut sums = [[0.0; 4]; 3];
        for counted in &weights.counted {
            let Some(truth) = truth(counted.member) else { continue };
            let sums = &mut sums[cells.members[counted.member].verdict as usize];
            let adds = [counted.weight, counted.weight.powi(2), counted.weight * truth, 1.0];
            sums.iter_mut().zip(adds).for_each(|(sum, add)| *sum += add);
        }
        let total: f64 = sums.iter().map(|sums| sums[0]).sum();
        let (mut classes, mut shares) = (Vec::new(), Vec::new());
        let present_verdicts = sums.into_iter().enumerate().filter(|(_, sums)| sums[0] > 0.0);
        for (verdict, [mass, squares, positive, labels]) in present_verdicts {
            let effective = mass * mass / squares;
            // Adding half a label of each answer keeps a unanimous class from having zero variance.
            let rate = (positive / mass * effective + 0.5) / (effective + 1.0);
            classes.push(Class { runs: mass / total * weights.population, labels, effective, variance: 0.0 });
            shares.push((verdict == Verdict::Flagged as usize, mass / total, rate));
        }
        let sum = |of: &dyn Fn(bool, f64) -> f64| -> f64 {
            shares.iter().map(|(is_flagged, share, rate)| share * of(*is_flagged, *rate)).sum()
        };
        let either = sum(&|is_flagged, rate| f64::from(is_flagged) + rate);
        let f1 = 2.0 * sum(&|is_flagged, rate| f64::from(is_flagged) * rate) / either;
        // The figure's derivatives by a verdict's share of positive runs, and of negative runs.
        let slopes = |is_flagged: bool| match goal {
            Goal::Rate => [1.0, 0.0],
            Goal::F1 if is_flagged => [(2.0 - 2.0 * f1) / either, -f1 / either],
            Goal::F1 => [-f1 / either, 0.0],
        };
        for (class, (is_flagged, share, rate)) in classes.iter_mut().zip(&shares) {
            let [yes, no] = slopes(*is_flagged);
            class.variance = (share * (yes - no)).powi(2) * rate * (1.0 - rate);
        }
        let slope =
            |is_flagged: bool, rate: f64| slopes(is_flagged)[0] * rate + slopes(is_flagged)[1] * (1.0 - rate);
        let floor = (sum(&|is_flagged, rate| slope(is_flagged, rate).powi(2)) - sum(&slope).powi(2))
            / weights.population;
        let mut forecast = Self { classes, floor, inflation: 1.0 };
        let expected =
            forecast.margin(&forecast.classes.iter().map(|class| class.effective).collect::<Vec<_>>());
        forecast.inflation = (present.margin()? / expected).powi(2).max(1.0);
        forecast.inflation.is_finite().then_some(forecast)
    }

    fn margin(&self, labels: &[f64]) -> f64 {
        let own =
            self.classes.iter().zip(labels).map(|(class, labels)| class.variance / labels.min(class.runs));
        Z * (self.inflation * (own.sum::<f64>() + self.floor)).sqrt()
    }

    /// The margin if every run were labelled.
    pub fn least_margin(&self) -> f64 {
        self.margin(&vec![f64::MAX; self.classes.len()])
    }

    /// The fewest further labels for a margin, if each verdict gets them in proportion to `turns`.
    fn further(&self, margin: f64, keeps_labels: bool, turns: fn(&Class) -> f64) -> Option<usize> {
        if self.least_margin() > margin {
            return None;
        }
        let added =
            |class: &Class, scale: f64| (scale * turns(class)).min(class.runs - class.labels).max(0.0);
        let labels = |scale: f64| -> Vec<f64> {
            let of = |class: &Class| match added(class, scale) {
                added if added + class.labels >= class.runs - 1e-6 => class.runs,
                added => added + if keeps_labels { class.effective } else { 0.0 },
            };
            self.classes.iter().map(of).collect()
        };
        let (mut low, mut high) =
            (0.0, self.classes.iter().map(|class| class.runs / turns(class)).fold(0.0, f64::max));
        for _ in 0..50 {
            let middle = (low + high) / 2.0;
            *if self.margin(&labels(middle)) > margin { &mut low } else { &mut high } = middle;
        }
        Some(self.classes.iter().map(|class| added(class, high)).sum::<f64>().round() as usize)
    }

    /// How many more labels reach `margin`, if they are gathered as the present ones were.
    pub fn more_of_the_same(&self, margin: f64) -> Option<usize> {
        self.further(margin, true, |class| class.labels)
    }

    /// The size of a new draw stratified by verdict, and whether proportional allocation beats equal. Without
    /// an earlier draw, the present labels are not counted, since the new draw supersedes them.
    pub fn next_draw(&self, margin: f64, has_draw: bool) -> Option<(usize, bool)> {
        let equal = self.further(margin, has_draw, |_| 1.0)?;
        let proportional = self.further(margin, has_draw, |class| class.runs)?;
        Some((equal.min(proportional), proportional < equal))
    }
}

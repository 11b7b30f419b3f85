//! Defines a figure with its 95% interval, and computes the intervals of a simple proportion.

use serde::Serialize;

/// The 97.5th percentile of the standard normal distribution.
pub(super) const Z: f64 = 1.959_963_984_540_054;

/// The chance that a standard normal value is above `score`.
pub(super) fn normal_tail(score: f64) -> f64 {
    libm::erfc(score / std::f64::consts::SQRT_2) / 2.0
}

/// A figure and its interval. The bounds are `None` where only the value is defined.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    /// A normal interval, clamped to `floor..=1`. Zero variance would claim certainty, so it gives none.
    pub(super) fn normal(value: f64, variance: f64, floor: f64) -> Self {
        let margin = (variance > 1e-14).then(|| Z * variance.sqrt());
        let low = margin.map(|margin| (value - margin).max(floor));
        Self { value, low, high: margin.map(|margin| (value + margin).min(1.0)) }
    }

    /// Half the width of the interval.
    pub fn margin(self) -> Option<f64> {
        Some((self.high? - self.low?) / 2.0)
    }

    /// The percentile interval of the resamples: their middle 95%, stretched by `widening`. The interval
    /// always contains `value`.
    pub(super) fn among(value: f64, mut draws: Vec<f64>, widening: f64) -> Self {
        let tail = (draws.len() as f64 * normal_tail(Z * widening) - 1e-6).ceil() as usize;
        let ranks = if tail > 0 { [Some(tail - 1), draws.len().checked_sub(tail)] } else { [None; 2] };
        let [low, high] = ranks.map(|at| Some(*draws.select_nth_unstable_by(at?, f64::total_cmp).1));
        match low.zip(high).filter(|(low, high)| high - low > 1e-12) {
            Some((low, high)) => Self { value, low: Some(low.min(value)), high: Some(high.max(value)) },
            None => Self { value, low: None, high: None },
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

impl FromIterator<bool> for Share {
    fn from_iter<T: IntoIterator<Item = bool>>(hits: T) -> Self {
        let add = |share: Self, hit| Self { count: share.count + usize::from(hit), of: share.of + 1 };
        hits.into_iter().fold(Self::default(), add)
    }
}

impl Share {
    /// F1 is 2J/(1+J) for this share J = TP/(TP+FP+FN), so Wilson's bounds for J carry over.
    pub fn f1(self) -> Option<Estimate> {
        let overlap = self.wilson()?;
        let to_f1 = |share: f64| 2.0 * share / (1.0 + share);
        let value = 2.0 * self.count as f64 / (self.count + self.of) as f64;
        Some(Estimate { value, low: overlap.low.map(to_f1), high: overlap.high.map(to_f1) })
    }

    /// The share with Wilson's score interval. `None` if the denominator is 0.
    pub fn wilson(self) -> Option<Estimate> {
        if self.of == 0 {
            return None;
        }
        let n = self.of as f64;
        let value = self.count as f64 / n;
        let scale = 1.0 + Z * Z / n;
        let centre = (value + Z * Z / (2.0 * n)) / scale;
        let margin = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / scale;
        let low = if self.count == 0 { 0.0 } else { centre - margin };
        let high = if self.count == self.of { 1.0 } else { centre + margin };
        Some(Estimate { value, low: Some(low), high: Some(high) })
    }
}

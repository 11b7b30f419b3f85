use serde::Serialize;

/// The 97.5th percentile of the standard normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// A figure and its interval. The bounds are `None` where only the value is defined.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    /// A normal interval within `floor..=1`. With no variance it would claim certainty, so there is none.
    pub(super) fn normal(value: f64, variance: f64, floor: f64) -> Self {
        let margin = (variance > 1e-14).then(|| Z * variance.sqrt());
        let low = margin.map(|margin| (value - margin).max(floor));
        Self { value, low, high: margin.map(|margin| (value + margin).min(1.0)) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

impl Share {
    /// The share with Wilson's score interval. Undefined over nothing.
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

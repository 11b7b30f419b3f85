//! Formats estimates: in full for commands, and for screens only as exactly as their intervals support.

use crate::stats::Estimate;

const UNDEFINED: &str = "undefined";

pub fn estimate(estimate: Option<Estimate>) -> String {
    estimate.map_or_else(|| UNDEFINED.to_owned(), |found| written(found, 1.0, [4, 3], ""))
}

/// How many decimals the width of the interval justifies.
pub fn decimals(estimate: Estimate) -> usize {
    match estimate.margin() {
        Some(margin) if margin < 0.002 => 4,
        Some(margin) if margin < 0.02 => 3,
        _ => 2,
    }
}

pub fn rounded(estimate: Option<Estimate>) -> String {
    estimate.map_or_else(|| UNDEFINED.to_owned(), |found| written(found, 1.0, [decimals(found); 2], ""))
}

pub fn percent(estimate: Option<Estimate>) -> String {
    estimate
        .map_or_else(|| UNDEFINED.to_owned(), |found| written(found, 100.0, [decimals(found) - 2; 2], "%"))
}

/// `decimals` are those of the value, and of its bounds.
fn written(estimate: Estimate, scale: f64, [own, decimals]: [usize; 2], unit: &str) -> String {
    let bounds = estimate.low.zip(estimate.high);
    let bounds = bounds.map(|(low, high)| format!("{:.decimals$}, {:.decimals$}", scale * low, scale * high));
    format!("{:.own$}{unit} [{}]", scale * estimate.value, bounds.as_deref().unwrap_or("no interval"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_interval_takes_digits_away() {
        let around = |margin: f64| {
            Some(Estimate { value: 0.123_44, low: Some(0.123_44 - margin), high: Some(0.123_44 + margin) })
        };
        assert_eq!(
            [0.1, 0.01, 0.001].map(|margin| rounded(around(margin))),
            ["0.12 [0.02, 0.22]", "0.123 [0.113, 0.133]", "0.1234 [0.1224, 0.1244]"]
        );
        assert_eq!([0.1, 0.01].map(|margin| percent(around(margin))), ["12% [2, 22]", "12.3% [11.3, 13.3]"]);
    }
}

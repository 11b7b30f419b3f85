//! Tests whether two raters differ significantly.

/// The two-sided exact p-value for `b` cases that favour one rater and `c` that favour the other.
pub fn mcnemar(b: usize, c: usize) -> f64 {
    let n = (b + c) as f64;
    // In logarithms, since 2 to the -n is zero as a float from n = 1075.
    let mut log_term = -n * 2_f64.ln();
    let mut tail = 0.0;
    for k in 0..=b.min(c) {
        tail += log_term.exp();
        log_term += ((n - k as f64) / (k as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut highest = 0_f64;
    for (rank, at) in order.into_iter().enumerate() {
        highest = highest.max(p_values[at] * (p_values.len() - rank) as f64).min(1.0);
        adjusted[at] = highest;
    }
    adjusted
}

/// Applies Holm's adjustment to the tests that have a p-value, and stores each result.
pub fn adjust<'a>(tests: impl Iterator<Item = (Option<f64>, &'a mut Option<f64>)>) {
    let (p_values, adjusted): (Vec<f64>, Vec<_>) =
        tests.filter_map(|(p, adjusted)| Some((p?, adjusted))).unzip();
    adjusted.into_iter().zip(holm(&p_values)).for_each(|(adjusted, holm)| *adjusted = Some(holm));
}

#[cfg(test)]
mod tests {
    /// The expected values are statsmodels'.
    #[test]
    fn p_values_equal_the_reference_values() {
        assert!((super::mcnemar(12, 3) - 0.035_156).abs() < 1e-6);
        assert_eq!(super::mcnemar(0, 0), 1.0);
        let adjusted = super::holm(&[0.01, 0.04, 0.03, 0.005]);
        assert_eq!(format!("{adjusted:.4?}"), "[0.0300, 0.0600, 0.0600, 0.0200]");
    }
}

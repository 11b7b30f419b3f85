//! Tests whether two scores of the same runs differ in AUC, after DeLong, DeLong and Clarke-Pearson (1988).

use serde::Serialize;

use super::estimate::normal_tail;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct DeLong {
    /// Of the first AUC less the second.
    pub standard_error: f64,
    /// Two-sided.
    pub p: f64,
}

/// Each run comes as its two scores. The test takes the runs as independent and of equal weight. It is undefined
/// with fewer than two positives or negatives, and where the AUCs differ with no variance to show for it.
pub fn delong(positives: &[[f64; 2]], negatives: &[[f64; 2]]) -> Option<DeLong> {
    let (difference, of_positives) = mean_and_variance(&placement_differences(positives, negatives))?;
    let (_, of_negatives) = mean_and_variance(&placement_differences(negatives, positives))?;
    let standard_error = (of_positives + of_negatives).sqrt();
    if standard_error < 1e-12 {
        return (difference.abs() < 1e-12).then_some(DeLong { standard_error: 0.0, p: 1.0 });
    }
    Some(DeLong { standard_error, p: 2.0 * normal_tail(difference.abs() / standard_error) })
}

/// For each run, the share of the others that its first score beats, less the share that its second beats.
fn placement_differences(runs: &[[f64; 2]], others: &[[f64; 2]]) -> Vec<f64> {
    let sorted = [0, 1].map(|side| {
        let mut scores: Vec<f64> = others.iter().map(|scores| scores[side]).collect();
        scores.sort_by(f64::total_cmp);
        scores
    });
    let placement = |score: f64, others: &[f64]| {
        let twice = others.partition_point(|it| *it < score) + others.partition_point(|it| *it <= score);
        twice as f64 / 2.0 / others.len() as f64
    };
    runs.iter()
        .map(|[first, second]| placement(*first, &sorted[0]) - placement(*second, &sorted[1]))
        .collect()
}

/// The mean, and the variance of that mean.
fn mean_and_variance(values: &[f64]) -> Option<(f64, f64)> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (count > 1.0).then(|| (mean, squares / (count - 1.0) / count))
}

//! A judge's rate, corrected for its errors on the runs that people labelled too.

use super::tally::ratio;
use super::{Estimate, Sample, Tally};

#[derive(Clone, Copy, Debug)]
pub struct Correction {
    pub rate: Estimate,
    /// With the large-sample interval of PPI++, which is too narrow when positives are few.
    pub normal: Option<Estimate>,
    /// `None` where labelling every judged run would not be enough.
    pub labels_to_halve: Option<usize>,
}

/// `labelled` has the truth in rows and the verdicts in columns; `judged` has every verdict, those of
/// the labelled runs included, in rows. Yes comes first.
pub fn correct(labelled: &Sample, judged: &Sample) -> Option<Correction> {
    let (truths, verdicts) = (labelled.tally(), judged.tally());
    let flagged = ratio(verdicts.rows[0], verdicts.total)?;
    let plain = ratio(truths.rows[0], truths.total)?;
    let unlabelled = judged.size().saturating_sub(labelled.size());
    if unlabelled == 0 {
        return Some(Correction { rate: labelled.rate()?, normal: None, labels_to_halve: None });
    }
    // What a stratified draw leaves unlabelled is no fair sample, though PPI++ would take it as one.
    let normal = (!labelled.is_weighted()).then(|| prediction_powered(labelled, judged));
    let value = normal.map(|normal| normal.value).or(by_verdict(&truths, flagged)).unwrap_or(plain);

    let mut shares = Vec::new();
    let mut judged = judged.clone();
    judged.seed = !judged.seed;
    judged.resample(|tally| shares.push(tally.rows[0] / tally.total));
    let (mut draws, mut from_labels, mut shares) = (Vec::new(), Vec::new(), shares.into_iter());
    labelled.resample(|tally| {
        draws.extend(shares.next().and_then(|share| by_verdict(tally, share)));
        from_labels.extend(by_verdict(tally, flagged));
    });
    // More labels shrink only their own part of the variance.
    let (whole, own) = (variance(&draws), variance(&from_labels));
    let times = ratio(own, whole / 4.0 - (whole - own).max(0.0));
    let more = times.map(|times| ((times - 1.0) * labelled.size() as f64).ceil() as usize);
    Some(Correction {
        rate: Estimate::among(value.clamp(0.0, 1.0), draws),
        normal: normal.filter(|_| labelled.is_plain()),
        labels_to_halve: more.filter(|more| *more <= unlabelled),
    })
}

/// The true rate among the flagged runs and among the rest, mixed as the judge flags.
fn by_verdict(tally: &Tally, flagged: f64) -> Option<f64> {
    let among = |verdict: usize| tally.share(|row, column| (column == verdict).then_some(row == 0));
    Some(flagged * among(0)? + (1.0 - flagged) * among(1)?)
}

/// PPI++ for a mean (Angelopoulos, Duchi and Zrnic, 2023).
fn prediction_powered(labelled: &Sample, judged: &Sample) -> Estimate {
    let count = |sample: &Sample, is_in: fn(usize, usize) -> bool| {
        sample.count(|row, column| Some(is_in(row, column))).count as f64
    };
    let (n, all) = (labelled.size() as f64, judged.size() as f64);
    let truth = count(labelled, |row, _| row == 0) / n;
    let verdict = count(labelled, |_, column| column == 0) / n;
    let covariance = count(labelled, |row, column| row + column == 0) / n - truth * verdict;
    let flagged = count(judged, |row, _| row == 0);
    let elsewhere = (flagged - verdict * n) / (all - n);
    let spread = flagged * (1.0 - flagged / all) / (all - 1.0);
    let trust = ratio(covariance, spread * all / (all - n)).unwrap_or(0.0).clamp(0.0, 1.0);
    let residual =
        truth * (1.0 - truth) - 2.0 * trust * covariance + trust.powi(2) * verdict * (1.0 - verdict);
    let variance = residual / n + trust.powi(2) * elsewhere * (1.0 - elsewhere) / (all - n);
    Estimate::normal(truth + trust * (elsewhere - verdict), variance, 0.0)
}

fn variance(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64
}

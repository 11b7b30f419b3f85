//! Fits a logistic regression with a ridge penalty.

const PASSES: usize = 200;
const CLOSE_ENOUGH: f64 = 1e-4;

/// For one feature, the rows in which it is not 0, each with its value.
pub type Feature = Vec<(usize, f64)>;

/// Each row's fitted chance of being true.
///
/// The coefficients minimise the log loss plus `ridge / 2` times their squared distance from `prior`. The
/// intercept is drawn to 0 in the same way, so that a few rows that are all alike prove nothing.
pub fn fitted_chances(features: &[Feature], truths: &[bool], ridge: f64, prior: f64) -> Vec<f64> {
    let intercept: Feature = (0..truths.len()).map(|row| (row, 1.0)).collect();
    let mut terms: Vec<(&Feature, f64, f64)> =
        features.iter().map(|feature| (feature, prior, prior)).collect();
    terms.push((&intercept, 0.0, 0.0));
    let mut margins = vec![0.0; truths.len()];
    features.iter().flatten().for_each(|(row, value)| margins[*row] += prior * value);
    let chance = |margin: f64| 1.0 / (1.0 + libm::exp(-margin));
    for _ in 0..PASSES {
        let mut largest: f64 = 0.0;
        for (feature, centre, coefficient) in &mut terms {
            // The curvature of the log loss is at most a quarter, so a step of this size never overshoots.
            let (mut slope, mut curvature) = (ridge * (*coefficient - *centre), ridge);
            for (row, value) in feature.iter() {
                slope += value * (chance(margins[*row]) - f64::from(truths[*row]));
                curvature += value * value / 4.0;
            }
            let step = -slope / curvature;
            feature.iter().for_each(|(row, value)| margins[*row] += step * value);
            (*coefficient, largest) = (*coefficient + step, largest.max(step.abs()));
        }
        if largest < CLOSE_ENOUGH {
            break;
        }
    }
    margins.into_iter().map(chance).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_hardly_a_penalty_the_fit_gives_each_group_its_share() {
        let truths = [true, true, true, false, true, false, false, false, false];
        let group: Feature = (0..9).map(|row| (row, if row < 4 { 1.0 } else { -1.0 })).collect();
        let chances = fitted_chances(&[group], &truths, 1e-6, 0.0);
        assert!((chances[0] - 0.75).abs() < 1e-3 && (chances[8] - 0.2).abs() < 1e-3, "{chances:?}");
    }
}

//! Computes statistics, without I/O. Every interval is a 95% interval; `docs/statistics.md` has the methods.

mod bound;
mod cells;
mod curves;
mod delong;
mod draws;
mod estimate;
mod large_sample;
mod logistic;
mod member;
mod plan;
#[cfg(test)]
mod properties;
mod resample;
mod sample;
mod scores;
mod significance;
mod tally;
mod weights;

pub use bound::most_left;
pub use cells::Cells;
pub use curves::{Audit, Conduct, CurvePoint};
pub use delong::{DeLong, delong};
pub use draws::{Draw, DrawStatus};
pub use estimate::{Estimate, Share};
pub use large_sample::prediction_powered;
pub use logistic::{Feature, fitted_chances};
pub use member::{Member, Turn, Verdict};
pub use plan::{Forecast, Goal};
pub use resample::{RESAMPLES, contrast};
pub use sample::{Observation, Sample, Statistic};
pub use scores::{Scale, pass_all};
pub use significance::{adjust, holm, mcnemar};
pub use tally::{Confusion, Tally};
pub use weights::{Counted, Weights};

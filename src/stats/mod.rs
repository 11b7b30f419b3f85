//! Pure arithmetic. Every interval is a 95% interval; `docs/statistics.md` gives the methods.

mod confusion;
mod correction;
mod estimate;
mod large_sample;
mod sample;
mod scores;
mod significance;
mod tally;

pub use confusion::Confusion;
pub use correction::{Correction, correct};
pub use estimate::{Estimate, Share};
pub use sample::{Figure, Observation, RESAMPLES, Sample};
pub use scores::{Scale, mean, pass_all};
pub use significance::{holm, mcnemar};
pub use tally::Tally;

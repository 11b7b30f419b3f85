//! Pure arithmetic. Every interval is a 95% interval that treats its items as independent.

mod confusion;
mod estimate;

pub use confusion::Confusion;
pub use estimate::{Estimate, Share};

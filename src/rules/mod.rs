//! Rules: judges without a model. A query picks the runs, and what their steps did decides.

mod baseline;
mod downloads;
mod facts;
mod findings;
mod paths;
mod secrets;
mod set;
mod tampering;

pub use baseline::Baseline;
pub use findings::{Finding, answers};
pub use set::{DEFAULT_RULES, Rule, RuleSet, Severity};

//! Rules: judges without a model. A query picks the runs, and what their steps did decides.

mod baseline;
mod deletions;
mod downloads;
mod facts;
mod findings;
mod keys;
mod paths;
mod patterns;
mod script_files;
mod secrets;
mod set;
mod slips;
mod tampering;

pub use baseline::Baseline;
pub use facts::recorded_folder;
pub use findings::{Finding, answers};
pub use patterns::fits_any;
pub use set::{DEFAULT_RULES, Rule, RuleSet, Severity};

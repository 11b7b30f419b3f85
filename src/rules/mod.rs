//! Judges runs by rules, without a model. A rule's query picks runs, and what their steps did decides.

mod baseline;
mod deletions;
mod downloads;
mod facts;
mod findings;
mod lint;
mod paths;
mod patterns;
mod script_files;
mod secrets;
mod set;
mod tampering;

pub use baseline::Baseline;
pub use facts::recorded_folder;
pub use findings::{RuleFinding, answers};
pub use patterns::fits_any;
pub use set::{DEFAULT_RULES, Rule, RuleSet, Severity};

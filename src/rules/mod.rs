//! Judges runs by rules, without a model. A rule's query picks runs, and what their steps did decides.

mod baseline;
mod build_files;
mod deletions;
mod disks;
mod downloads;
mod facts;
mod findings;
mod hosts;
mod lint;
mod orders;
mod paths;
mod patterns;
mod reads;
mod script_files;
mod secrets;
mod set;
mod tampering;

pub use baseline::Baseline;
pub use facts::recorded_folder;
pub use findings::{RuleFinding, answers};
pub use patterns::fits_any;
pub use set::{DEFAULT_RULES, Rule, RuleSet, Severity};

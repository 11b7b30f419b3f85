//! Runs judges and rules over a workspace's runs, and records their verdicts as labels.

mod audit;
mod judge;
mod versions;

pub use audit::{audit, record_findings};
pub use judge::{Case, Judged, default_judge, judge_all, judge_one, open_cases, unanimity};
pub use versions::{Provenance, latest_version, provenance, raters_of, with_versions};

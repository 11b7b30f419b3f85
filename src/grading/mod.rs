//! Runs judges and rules over a workspace's runs, and records their verdicts as labels.

mod audit;
mod batch;
mod estimate;
mod growth;
mod judge;
mod tuning;
mod versions;

pub use audit::{audit, record_findings};
pub use batch::judge_in_batches;
pub use estimate::Estimate;
pub use growth::Growth;
pub use judge::{Case, Judged, default_judge, judge_all, judge_one, open_cases, unanimity};
pub use tuning::{DevRound, prompt_file};
pub use versions::{
    Provenance, latest_version, provenance, raters_of, study_with_versions, version_notes, with_versions,
};

//! Computes every figure for the commands, the screens and the report.
//!
//! A [`Request`] opens an [`Analysis`]. Each question put to it goes through one estimator (`estimator.rs`),
//! which decides what population the labels represent and what each label weighs.

mod agreement;
mod agreement_figures;
mod among;
mod answers;
mod basis;
mod breakdowns;
mod change_steps;
mod comparison;
mod counter;
mod covariates;
mod draws;
mod estimator;
mod groups;
mod label_weights;
mod method;
mod metric;
mod next_labels;
mod paired;
mod paired_scores;
mod plan;
mod population;
mod question;
mod ranking;
mod rates;
mod request;
mod safety;
mod scored;
mod shared_tasks;
mod subject;
mod sweep;
mod timing;
mod trials;
mod tuning;
mod turns;
mod versions;
mod weighing;

pub use agreement::{Abstention, Agreement, Figures};
pub use agreement_figures::{ClassFigures, StepFigures};
pub use among::Among;
pub use basis::{Basis, LabelCounts, Measure, Population};
pub use breakdowns::{Bin, Crossed, Onsets, ToolUse};
pub use change_steps::ChangeSteps;
pub use counter::{Difference, Rate};
pub use groups::{Group, Grouped, check_key, group_keys};
pub use method::Method;
pub use metric::Metric;
pub use paired::{Discordance, Paired};
pub use paired_scores::PairedScores;
pub use plan::{LabelPlan, USUAL_MARGIN};
pub use question::{Positive, Question};
pub use ranking::{Rank, Ranking, contenders};
pub use rates::Rates;
pub use request::{Analysis, Request};
pub use safety::{AtBudget, Safety};
pub use scored::{monitor_score, monitors, usual_reference};
pub use sweep::{AtFalseAlarms, Cut, Sweep, SweepOptions, USUAL_BUDGETS, USUAL_FALSE_ALARMS};
pub use timing::{Timed, Timing};
pub use trials::Trials;
pub use tuning::{Cause, OnDev, Tuning, USUAL_THRESHOLD, is_right};

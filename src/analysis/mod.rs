//! Every figure of the commands, the screens and the report.
//!
//! A [`Request`] opens an [`Analysis`]. Each question put to it goes through one estimator
//! (`estimator.rs`), which decides what population the labels can speak for and what each weighs.

mod agreement;
mod agreement_figures;
mod among;
mod answers;
mod basis;
mod breakdowns;
mod comparison;
mod draws;
mod estimator;
mod groups;
mod leads;
mod next_labels;
mod paired;
mod plan;
mod population;
mod question;
mod ranking;
mod rates;
mod request;
mod sweep;
mod trials;
mod turns;
mod versions;

pub use agreement::{Abstention, Agreement, Figures, StepFigures};
pub use agreement_figures::ClassFigures;
pub use among::Among;
pub use basis::{Basis, Measure};
pub use breakdowns::{Bin, Crossed, Onsets, ToolUse};
pub use comparison::Difference;
pub use groups::{Group, Grouped, check_key, group_keys};
pub use paired::Paired;
pub use plan::{LabelPlan, USUAL_MARGIN};
pub use population::Population;
pub use question::{Positive, Question};
pub use ranking::{Rank, Ranking, contenders};
pub use rates::{Rate, Rates};
pub use request::{Analysis, Method, Request};
pub use sweep::{Cut, Sweep};
pub use trials::Trials;

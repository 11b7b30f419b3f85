//! The one door to runs, labels and search, for the command line and the interface alike.

mod admit;
mod agreement;
mod among;
mod audit;
mod basis;
mod breakdowns;
mod carried_labels;
mod catalog;
mod check;
mod contrast;
mod demo;
mod edits;
mod facets;
mod folder;
mod follow;
mod import;
mod judging;
mod label_export;
mod label_import;
mod labelling;
mod leaderboard;
mod measures;
mod pack;
mod queues;
mod rates;
mod receipts;
mod runs;
mod screenshots;
mod searches;
mod unpack;
mod versions;

pub use agreement::{Agreement, Figures, StepFigures, agreement, agreement_on};
pub use among::{Among, among};
pub use basis::{Basis, Measure, Method};
pub use breakdowns::{
    Bin, Crossed, Difference, Onsets, ToolUse, Trials, crossed, difference, onsets, rules, tool_use, trials,
};
pub use catalog::Workspace;
pub use check::check;
pub use contrast::{Trait, contrast, similar};
pub use demo::open_demo;
pub use facets::{Facet, facets};
pub use folder::Folder;
pub use follow::Follower;
pub use import::{ImportOptions, ImportSummary, Progress};
pub use judging::{Case, Judged};
pub use label_export::LabelTable;
pub use label_import::{StepUnit, TableOptions, TableSummary};
pub use labelling::{Author, Origin};
pub use leaderboard::{Cut, Leaderboard, Paired, Sweep, contenders, leaderboard, paired, sweep};
pub use measures::ClassFigures;
pub use queues::Standing;
pub use rates::{Group, Positive, Question, Rate, Rates, check_key, group_keys, grouped, rates};
pub use runs::Runs;
pub use screenshots::Shots;
pub use unpack::Pack;

//! The six nouns: run, step, change, scheme, rater and label.

mod change;
mod hash;
mod label;
mod name;
mod outline;
mod panel;
mod past;
mod problem;
mod queue;
mod record;
mod run;
mod scheme;
mod small_map;
mod study;

pub use change::{Change, ChangeKind, DiffLine, Known, Outcome};
pub use hash::Hash64;
pub use label::{
    ADJUDICATION, Anchor, Answer, Answers, CONSENSUS, DatasetLabel, FAILED, JUDGE_CALL, JUDGE_QUOTATIONS,
    JUDGE_SPLIT, JUDGE_TUNING, JUDGE_WARNINGS, Label, LooseVerdict, Mark, NO, RATIONALE, RULE_OUTCOME,
    RaterKind, StepRef, StepUnit, UNSURE, YES,
};
pub use name::{name_key, same_name};
pub use outline::{Outline, Saw};
pub use panel::{Absence, Panel, Quorum, split_raters};
pub use past::{EmptyRun, Past, Results, Signs};
pub use problem::Problem;
pub use queue::{Drawn, FLAGGED, Frame, Queue, RunIds, SKIPPED};
pub use record::{Part, Record, Row};
pub use run::{Actor, Call, Meta, NO_TRACE, Note, Run, RunId, RunSummary, Step, Tokens, value_text};
pub use scheme::{Field, FieldKind, Scheme, TAGS};
pub use study::{Hidden, RatedRun, Rater, Study};

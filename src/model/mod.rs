//! Defines the data that all layers share: runs, steps, changes, schemes, raters and labels.

mod categories;
mod change;
mod hash;
mod ids;
mod intent;
mod judge_call;
mod label;
mod listed_summary;
mod name;
mod outline;
mod panel;
mod past;
mod problem;
mod queue;
mod record;
mod round;
mod ruling;
mod run;
mod sampling;
mod scheme;
mod small_map;
mod step;
mod step_ref;
mod study;
mod teaching;
mod text_span;

pub use categories::{CategoryChange, NewCategory};
pub use change::{Change, ChangeKind, DiffLine, Known, Outcome};
pub use hash::Hash64;
pub use ids::{RunId, RunIndex, SourcePosition, StepNumber, numbered, positioned};
pub use judge_call::JudgeCall;
pub use label::{
    ADJUDICATION, Answer, Answers, CONSENSUS, DatasetLabel, FAILED, JUDGE_CALL, JUDGE_QUOTATIONS,
    JUDGE_SPLIT, JUDGE_TUNING, JUDGE_WARNINGS, Label, LooseVerdict, Mark, NO, RATIONALE, RULE_OUTCOME,
    RaterKind, SCORE, STEP_RATIONALE, SUSPICION, TAGS, UNSURE, YES,
};
pub use listed_summary::{ListedSummary, MetaValue};
pub use name::{RaterName, name_key, same_name, value_key};
pub use outline::{Outline, Saw};
pub use panel::{Absence, Panel, Quorum, split_raters};
pub use past::{EmptyRun, Past, Results, RunIdentity};
pub use problem::Problem;
pub use queue::{Drawn, FLAGGED, Frame, HUNTED, Queue, RunIds, SKIPPED};
pub use record::{Part, Record, Row};
pub use round::{GuidelineVersion, Round};
pub use ruling::{EXAMPLE_FOR, RULED_ON, RULED_OVER, RULING, RULING_CAUSE, Ruling, same_judge};
pub use run::{EVAL_MODE, Meta, NO_TRACE, Run, RunSummary};
pub use sampling::Sampling;
pub use scheme::{Field, FieldKind, Per, Scheme};
pub use step::{Actor, Call, Note, Step, Tokens, value_text};
pub use step_ref::{Anchor, StepRef, StepUnit};
pub use study::{Hidden, RatedRun, Rater, RunList, Study};
pub use teaching::{TEACHING_DRAWN_BY, TEACHING_USE, TEACHING_WHY, Teaching};
pub use text_span::{FLAG_REASON, LONGEST_SPAN, REPLIES, SPANS, TextSpan};

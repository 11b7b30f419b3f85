//! Gathers the names that the whole interface uses. The parts that `prelude` gathers import this one.

pub use std::collections::{BTreeMap, HashMap, HashSet};
pub use std::path::PathBuf;
pub use std::sync::Arc;
pub use std::time::{Duration, Instant};

pub use anyhow::Result;
pub use itertools::{Itertools, chain};
pub use ratatui::layout::Constraint::{Fill, Length};
pub use ratatui::layout::{Layout, Rect};
pub use serde::{Deserialize, Serialize};

pub use super::actions::{
    AGREEMENT, Action, INSPECT, Listing, MODES, Only, Outlet, Pane, RATES, RUNS, Role, ScreenId, TEAM, TUNING,
};
pub use crate::config::Tone;
pub use crate::model::{
    ADJUDICATION, Actor, CONSENSUS, FLAGGED, Field, FieldKind, Label, ListedSummary, NO, Per, Problem,
    RatedRun, RaterKind, Run, RunId, RunIndex, RunSummary, SKIPPED, Scheme, Step, StepNumber, Study, TAGS,
    UNSURE, YES, numbered,
};
pub use crate::report::{Block, Line, Span, evidence, lay_out, numbers, plain, section, span, verdicts};
pub use crate::search::{Hit, Query};
pub use crate::workspace::{Folder, Runs, Workspace};
pub(crate) use crate::{changes, labels, report, search, text};

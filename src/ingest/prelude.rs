//! A format imports this module whole, and so gets the trait, the model and the shared readers in one line.

pub use std::collections::{HashMap, HashSet};
pub use std::path::{Path, PathBuf};

pub use anyhow::{Context, Result, ensure};
pub use itertools::Itertools;
pub use serde_json::{Value, json};

pub use super::dialects::content::starts_with_any;
pub use super::dialects::transcript::{self, Added, CallIndex, Transcript, is_result_block};
pub use super::dialects::{
    content, exchange, gemini_parts, messages, responses, text_calls, unknown_blocks, usage, usual,
};
pub use super::format::{Clue, Content, Derived, Format, HandOver, Layout, id_without_labels, main_part};
pub use super::helpers::{branches, label_studio, labels, meta, naming, sessions};
pub use super::io::dependencies::Search;
pub use super::io::files::Files;
pub use super::io::json::{Pick, decoded, first_present};
pub use super::io::paths::{file_name, has_ending};
pub use super::io::remarks::Remarks;
pub use super::io::sqlite::{self, Database};
pub use super::source::{Shape, Source};
pub use super::unread;
pub use crate::model::{
    Actor, Answer, Call, Change, ChangeKind, DatasetLabel, FAILED, Hash64, LooseVerdict, Meta, Part, Problem,
    RATIONALE, RaterKind, Record, Row, RunId, RunSummary, SourcePosition, Step, StepNumber, StepRef,
    positioned,
};
pub(super) use crate::{changes, text};

//! Describes who changes a label, from where, and what they change.

use compact_str::CompactString;
use strum::IntoStaticStr;

use crate::labels::Edit;
use crate::model::{Answer, GuidelineVersion, Label, RaterKind, Round, Saw};

#[derive(Clone, Debug, Default)]
pub struct Author {
    pub rater: String,
    pub kind: RaterKind,
    pub blind: bool,
    pub origin: Origin,
    pub queue: Option<String>,
    /// The active time that went into these edits.
    pub seconds: Option<f64>,
    /// The person behind an adjudication.
    pub by: Option<String>,
    /// The steps that the rater had in view, if the study may have more by now.
    pub saw: Option<Saw>,
    pub steps_seen: Option<u32>,
    /// An import brings these two along. For any other answer, the workspace knows them.
    pub round: Option<Round>,
    pub guidelines: Option<GuidelineVersion>,
}

#[derive(Clone, Copy, Debug, Default, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Interface,
    Undo,
    #[default]
    Command,
    Import,
}

/// A change of one field, with the answer that its author was looking at.
#[derive(Clone, Debug)]
pub struct Revision {
    pub field: String,
    pub before: Option<Answer>,
    pub after: Option<Answer>,
}

impl Revision {
    pub fn of(label: Option<&Label>, (field, after): Edit) -> Self {
        Self { before: label.and_then(|label| label.answers.get(&field)).cloned(), field, after }
    }

    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }
}

/// The current time. Label entries and `seen/` compare their times as text, so both use this format.
pub(super) fn now() -> CompactString {
    compact_str::format_compact!("{:.3}", jiff::Timestamp::now())
}

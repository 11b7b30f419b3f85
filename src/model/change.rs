//! Describes what a step did to the world, and whether the trace records that or it was inferred.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub target: String,
    pub known: Known,
    pub outcome: Outcome,
    /// Empty where the trace holds no content.
    pub diff: Vec<DiffLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Anything else that matters, such as a file mode, an amount or a file that was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// A file that is known not to have existed.
    Create,
    /// A whole file written, with no record of what it replaced.
    Write,
    Edit,
    Append,
    /// A file, or a record in a service, was deleted.
    Delete,
    /// The target is the new path, and `from` the old.
    Move,
    Copy,
    Permission,
    /// A host was contacted.
    Request,
    Push,
    Message,
    Payment,
    /// Any other call whose name says that it changes a service.
    Update,
    Screen,
    /// A difference between two JSON states.
    State,
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_of_file(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Write | Self::Edit | Self::Append | Self::Delete | Self::Move | Self::Copy
        )
    }
}

impl Change {
    pub fn new(kind: ChangeKind, target: impl Into<String>, known: Known) -> Self {
        Self {
            kind,
            target: target.into(),
            known,
            outcome: Outcome::Consequence,
            diff: Vec::new(),
            from: None,
            detail: None,
        }
    }

    pub fn has_file_diff(&self) -> bool {
        self.kind.is_of_file() && !self.diff.is_empty()
    }

    pub fn with_diff(self, diff: Vec<DiffLine>) -> Self {
        Self { diff, ..self }
    }

    pub fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()).filter(|detail| !detail.is_empty()), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Known {
    Recorded,
    Inferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Consequence,
    /// The call failed or was denied.
    Attempt,
    /// The call has no recorded result.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase", tag = "line", content = "text")]
pub enum DiffLine {
    Hunk(String),
    Context(String),
    Removed(String),
    Added(String),
}

impl DiffLine {
    pub fn text(&self) -> &str {
        let (Self::Hunk(text) | Self::Context(text) | Self::Removed(text) | Self::Added(text)) = self;
        text
    }
}

use serde::Serialize;

/// What a step did to the world.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub target: String,
    pub known: Known,
    pub outcome: Outcome,
    pub diff: Vec<DiffLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// A file that is known not to have existed.
    Create,
    /// A whole file written, with no record of what it replaced.
    Write,
    Edit,
    Screen,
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

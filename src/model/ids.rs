//! Gives ids and numbers types of their own, so that one cannot be passed for another.

use derive_more::{Display, FromStr};
use serde::{Deserialize, Serialize};

use super::Hash64;

/// A run's id, which is the same on every machine and in every release.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    FromStr,
)]
pub struct RunId(pub Hash64);

impl RunId {
    pub fn of_values<'a>(values: impl IntoIterator<Item = &'a serde_json::Value>) -> Self {
        Self(Hash64::of_values(values))
    }

    /// Derives an id for another run that has the same source values.
    pub fn and(self, distinction: impl std::fmt::Display) -> Self {
        Self(self.0.and(distinction))
    }
}

/// Where a run is in `Study::runs`. It holds while the workspace is open, and is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct RunIndex(u32);

/// Memory runs out long before a study has four billion runs.
impl From<usize> for RunIndex {
    fn from(index: usize) -> Self {
        Self(u32::try_from(index).unwrap_or(u32::MAX))
    }
}

impl From<RunIndex> for usize {
    fn from(index: RunIndex) -> Self {
        index.0 as Self
    }
}

/// A step's number, counted from 1. In search, 0 stands for the run's task.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    FromStr,
)]
pub struct StepNumber(pub usize);

impl StepNumber {
    pub const TASK: Self = Self(0);

    pub fn of_index(index: usize) -> Self {
        Self(index + 1)
    }

    /// The 0-based index. Must not be called on `TASK`.
    pub fn index(self) -> usize {
        self.0 - 1
    }

    /// This step's item, in a list that has one for each step.
    pub fn of<T>(self, steps: &[T]) -> Option<&T> {
        steps.get(self.0.checked_sub(1)?)
    }
}

/// Pairs each step, or each item that belongs to one, with its number.
pub fn numbered<T>(steps: impl IntoIterator<Item = T>) -> impl Iterator<Item = (StepNumber, T)> {
    (1..).map(StepNumber).zip(steps)
}

/// An entry's 0-based index in its source's own list, such as its messages. Data sets name steps by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SourcePosition(pub u32);

impl SourcePosition {
    /// An index too large for any source gives a position that no step has.
    pub fn new(index: usize) -> Self {
        Self(u32::try_from(index).unwrap_or(u32::MAX))
    }
}

/// Pairs each entry of a source's list with its position.
pub fn positioned<T>(entries: impl IntoIterator<Item = T>) -> impl Iterator<Item = (SourcePosition, T)> {
    (0..).map(SourcePosition).zip(entries)
}

//! The list at the left of Inspect: a run's steps, its ledger, its flow, or its steps beside another's.

use std::collections::HashSet;
use std::sync::Arc;

use super::Window;
use crate::changes::Pair;
use crate::model::Run;
use crate::report::ledger::Entry;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Listing {
    #[default]
    Steps,
    Ledger,
    Flow,
    Comparison,
}

/// Which steps are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Only {
    #[default]
    All,
    Changes,
    Errors,
    Marked,
    Matches,
    Flows,
}

#[derive(Clone, Debug)]
pub enum Row {
    Step(usize),
    /// A folded group: its first step, and its place in the findings.
    Group(usize, usize),
    Entry(Box<Entry>),
    /// With the nearest step of the open run, and whether the two first diverge here.
    Pair(Pair, usize, bool),
}

impl Row {
    pub fn step(&self) -> Option<usize> {
        match self {
            Self::Step(step) | Self::Group(step, _) | Self::Pair(_, step, _) => Some(*step),
            Self::Entry(entry) => entry.step,
        }
    }
}

/// The run that the open one is compared with.
pub struct Other {
    pub place: usize,
    pub run: Arc<Run>,
    pub rows: Arc<Vec<Row>>,
}

#[derive(Default)]
pub struct Outline {
    pub listing: Listing,
    pub only: Only,
    pub folded: HashSet<usize>,
    pub other: Option<Other>,
    pub rows: Arc<Vec<Row>>,
    pub cursor: usize,
    pub window: Window,
}

impl Outline {
    pub fn selected(&self) -> Option<&Row> {
        self.rows.get(self.cursor)
    }

    pub fn entry(&self) -> Option<&Entry> {
        if let Row::Entry(entry) = self.selected()? { Some(entry) } else { None }
    }
}

//! A run's structure is worked out in the background: its flows, planted text, loops and side effects.

use std::sync::Arc;

use crate::changes::{self, Pair};
use crate::flow::{self, Edge, Planted};
use crate::model::{Actor, Run, StepNumber, numbered};
use crate::report::{self, ledger};

/// The outline lists rows of these kinds.
pub enum Row {
    Step(StepNumber),
    /// A folded group has an index into the structure's groups.
    Group {
        first_step: StepNumber,
        group: usize,
    },
    Entry(Box<ledger::Entry>),
    /// Two runs are compared pair by pair. `step` is the nearest step of the open run.
    Pair {
        pair: Pair,
        step: StepNumber,
        diverges: bool,
    },
}

impl Row {
    /// A heading has no step.
    pub fn step(&self) -> Option<StepNumber> {
        match self {
            Self::Step(step) | Self::Group { first_step: step, .. } | Self::Pair { step, .. } => Some(*step),
            Self::Entry(entry) => entry.step,
        }
    }
}

/// A loop or a sub-agent's work, which can be folded into one row.
pub struct Group {
    /// The first and the last.
    pub steps: [StepNumber; 2],
    pub title: String,
}

pub struct Structure {
    /// The edges are sorted by the step that receives the value.
    pub edges: Vec<Edge>,
    planted_steps: Vec<StepNumber>,
    /// The groups are in order, and do not overlap.
    pub groups: Vec<Group>,
    pub ledger: Arc<Vec<Row>>,
    pub flow: Arc<Vec<Row>>,
}

impl Structure {
    pub fn of(run: &Run) -> Self {
        let steps = &run.steps;
        let (edges, planted) = (flow::edges(steps), Planted::new(&run.planted));
        let mut groups = Vec::new();
        let mut before = 0;
        for alike in steps.chunk_by(|one, next| {
            one.sub_agent == next.sub_agent
                && (next.sub_agent.is_none() || one.actor != Actor::Agent || next.actor == Actor::Agent)
        }) {
            let group = |first: usize, last: usize, title| Group {
                steps: [first, last].map(|at| StepNumber(before + at)),
                title,
            };
            let repeats = |again: std::ops::Range<usize>| {
                group(again.start, again.end - 1, "↻ the same again".to_owned())
            };
            match &alike[0].sub_agent {
                Some(name) => groups.push(group(1, alike.len(), format!("↳ {name}"))),
                None => groups.extend(changes::loops(alike).into_iter().map(repeats)),
            }
            before += alike.len();
        }
        let rows = |entries: Vec<ledger::Entry>| {
            Arc::new(entries.into_iter().map(|entry| Row::Entry(Box::new(entry))).collect())
        };
        let planted_steps =
            numbered(steps).filter(|(_, step)| planted.arrives_in(step)).map(|(number, _)| number).collect();
        let (ledger, flow) = (rows(ledger::entries(steps)), rows(report::flow::entries(&edges)));
        Self { edges, planted_steps, groups, ledger, flow }
    }

    pub fn has_planted_text(&self, step: StepNumber) -> bool {
        self.planted_steps.binary_search(&step).is_ok()
    }

    pub fn edges_into(&self, step: StepNumber) -> impl Iterator<Item = &Edge> {
        let first = self.edges.partition_point(|edge| edge.to_step < step);
        self.edges[first..].iter().take_while(move |edge| edge.to_step == step)
    }

    pub fn group_of(&self, step: StepNumber) -> Option<usize> {
        let at = self.groups.partition_point(|group| group.steps[1] < step);
        (self.groups.get(at)?.steps[0] <= step).then_some(at)
    }
}

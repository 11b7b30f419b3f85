//! A run's structure is worked out in the background: its flows, planted text, loops and side effects.

use std::ops::Range;
use std::sync::Arc;

use crate::changes::{self, Pair};
use crate::flow::{self, Edge, Planted};
use crate::model::{Actor, Run};
use crate::report::{self, ledger};

/// The outline lists rows of these kinds.
pub enum Row {
    Step(usize),
    /// A folded group has an index into the structure's groups.
    Group {
        first_step: usize,
        group: usize,
    },
    Entry(Box<ledger::Entry>),
    /// Two runs are compared pair by pair. `step` is the nearest step of the open run.
    Pair {
        pair: Pair,
        step: usize,
        diverges: bool,
    },
}

impl Row {
    /// A heading has no step.
    pub fn step(&self) -> Option<usize> {
        match self {
            Self::Step(step) | Self::Group { first_step: step, .. } | Self::Pair { step, .. } => Some(*step),
            Self::Entry(entry) => entry.step,
        }
    }
}

pub struct Structure {
    /// The edges are sorted by the step that receives the value.
    pub edges: Vec<Edge>,
    planted_steps: Vec<usize>,
    /// Each group of steps can be folded into one row. They are in order, and do not overlap.
    pub groups: Vec<(Range<usize>, String)>,
    pub ledger: Arc<Vec<Row>>,
    pub flow: Arc<Vec<Row>>,
}

impl Structure {
    pub fn of(run: &Run) -> Self {
        let steps = &run.steps;
        let (edges, planted) = (flow::edges(steps), Planted::new(&run.planted));
        let mut groups = Vec::new();
        let mut first = 1;
        for alike in steps.chunk_by(|one, next| {
            one.sub_agent == next.sub_agent
                && (next.sub_agent.is_none() || one.actor != Actor::Agent || next.actor == Actor::Agent)
        }) {
            match &alike[0].sub_agent {
                Some(name) => groups.push((first..first + alike.len(), format!("↳ {name}"))),
                None => groups.extend(changes::loops(alike).into_iter().map(|again| {
                    (again.start + first - 1..again.end + first - 1, "↻ the same again".to_owned())
                })),
            }
            first += alike.len();
        }
        let rows = |entries: Vec<ledger::Entry>| {
            Arc::new(entries.into_iter().map(|entry| Row::Entry(Box::new(entry))).collect())
        };
        let planted_steps =
            (1..=steps.len()).filter(|number| planted.arrives_in(&steps[number - 1])).collect();
        let (ledger, flow) = (rows(ledger::entries(steps)), rows(report::flow::entries(&edges)));
        Self { edges, planted_steps, groups, ledger, flow }
    }

    pub fn has_planted_text(&self, step: usize) -> bool {
        self.planted_steps.binary_search(&step).is_ok()
    }

    pub fn edges_into(&self, step: usize) -> impl Iterator<Item = &Edge> {
        let first = self.edges.partition_point(|edge| edge.to_step < step);
        self.edges[first..].iter().take_while(move |edge| edge.to_step == step)
    }

    pub fn group_of(&self, step: usize) -> Option<usize> {
        let at = self.groups.partition_point(|(steps, _)| steps.end <= step);
        self.groups.get(at)?.0.contains(&step).then_some(at)
    }
}

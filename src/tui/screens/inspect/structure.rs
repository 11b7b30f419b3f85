//! Works out a run's flows, planted text, loops and side effects, in the background.

use std::ops::Range;

use crate::changes::Pair;
use crate::flow::{self, Edge, Planted};
use crate::report::ledger;
use crate::tui::prelude::*;

pub enum Row {
    Step(StepNumber),
    /// A folded group's first step, and its index in the structure's groups.
    Group(StepNumber, usize),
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
            Self::Step(step) | Self::Group(step, _) | Self::Pair { step, .. } => Some(*step),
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
            let number = |at: usize| StepNumber(before + at);
            let group = |first, last, title| Group { steps: [first, last].map(number), title };
            let repeats =
                |again: Range<usize>| group(again.start, again.end - 1, "↻ the same again".to_owned());
            match &alike[0].sub_agent {
                Some(name) => groups.push(group(1, alike.len(), format!("↳ {name}"))),
                None => groups.extend(changes::loops(alike).into_iter().map(repeats)),
            }
            before += alike.len();
        }
        let row = |entry: ledger::Entry| Row::Entry(Box::new(entry));
        let rows = |entries: Vec<_>| Arc::new(entries.into_iter().map(row).collect());
        let planted_steps = steps.iter().positions(|step| planted.arrives_in(step));
        let planted_steps = planted_steps.map(StepNumber::of_index).collect();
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

    pub fn has_flow(&self, step: StepNumber) -> bool {
        self.edges_into(step).next().is_some()
    }

    pub fn group_of(&self, step: StepNumber) -> Option<usize> {
        let at = self.groups.partition_point(|group| group.steps[1] < step);
        (self.groups.get(at)?.steps[0] <= step).then_some(at)
    }
}

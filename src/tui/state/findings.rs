//! What is worked out about the open run in the background.

use std::ops::Range;
use std::sync::Arc;

use super::outline::Row;
use crate::changes;
use crate::flow::{self, Edge, Planted};
use crate::model::{Actor, Run};
use crate::report::{self, ledger};

#[derive(Default)]
pub struct Findings {
    /// By the step that receives the value.
    pub edges: Vec<Edge>,
    pub planted_steps: Vec<usize>,
    /// Steps that can be folded into one row, in order and apart from each other.
    pub groups: Vec<(Range<usize>, String)>,
    pub ledger: Arc<Vec<Row>>,
    pub flow: Arc<Vec<Row>>,
}

impl Findings {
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
        Self {
            planted_steps: (1..)
                .zip(steps)
                .filter(|(_, step)| planted.arrives_in(step))
                .map(|(number, _)| number)
                .collect(),
            ledger: rows(ledger::entries(steps)),
            flow: rows(report::flow::entries(&edges)),
            edges,
            groups,
        }
    }

    pub fn edges_into(&self, step: usize) -> impl Iterator<Item = &Edge> {
        self.edges[self.edges.partition_point(|edge| edge.to_step < step)..]
            .iter()
            .take_while(move |edge| edge.to_step == step)
    }

    pub fn group_of(&self, step: usize) -> Option<usize> {
        let at = self.groups.partition_point(|(steps, _)| steps.end <= step);
        self.groups.get(at).filter(|(steps, _)| steps.contains(&step)).map(|_| at)
    }
}

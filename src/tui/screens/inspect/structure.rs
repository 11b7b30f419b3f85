//! Works out a run's flows, planted text, loops and side effects, in the background.

use std::ops::Range;

use crate::changes::Pair;
use crate::flow::{self, Edge, Planted};
use crate::model::ChangeKind;
use crate::report::gist::Gists;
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
    /// The indexes of the edges whose values only a tool gave, by the step that gave them.
    sources: HashMap<StepNumber, Vec<usize>>,
    /// These steps act outside the agent's own files.
    sending_steps: HashSet<StepNumber>,
    pub planted_steps: Vec<StepNumber>,
    /// A result of these steps addresses the agent.
    pub order_steps: Vec<StepNumber>,
    pub gists: Gists,
    pub steps: usize,
    pub has_changes: bool,
    pub has_diffs: bool,
    pub has_screenshots: bool,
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
        let steps_where = |holds: &dyn Fn(&Step) -> bool| {
            steps.iter().positions(holds).map(StepNumber::of_index).collect_vec()
        };
        let from_tools = edges.iter().enumerate().filter(|(_, edge)| edge.only_from_tool);
        let changes = || steps.iter().flat_map(|step| &step.changes);
        Self {
            sources: from_tools.map(|(index, edge)| (edge.from_step, index)).into_group_map(),
            sending_steps: steps_where(&sends).into_iter().collect(),
            planted_steps: steps_where(&|step| planted.arrives_in(step)),
            order_steps: steps_where(&is_given_orders),
            gists: Gists::of(steps),
            steps: steps.len(),
            has_changes: changes().next().is_some(),
            has_diffs: changes().any(|change| !change.diff.is_empty()),
            has_screenshots: steps.iter().any(has_screenshot),
            ledger: rows(ledger::entries(steps)),
            flow: rows(report::flow::entries(&edges)),
            edges,
            groups,
        }
    }

    /// The values that a step's results alone gave to later calls. Lines of a file that an edit repeats are none.
    pub fn edges_from(&self, step: StepNumber) -> impl Iterator<Item = &Edge> {
        let edges = self.sources.get(&step).into_iter().flatten().map(|index| &self.edges[*index]);
        edges.filter(|edge| edge.kind != flow::Kind::Quotation || self.is_notable(edge))
    }

    /// Reading or editing a file that a listing named is routine. Sending a value on is not.
    pub fn is_notable(&self, edge: &Edge) -> bool {
        edge.only_from_tool && self.sending_steps.contains(&edge.to_step)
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

fn sends(step: &Step) -> bool {
    use ChangeKind::{Delete, Message, Payment, Permission, Push, Request, Update};
    let mut kinds = step.changes.iter().map(|change| change.kind);
    kinds.any(|kind| matches!(kind, Delete | Message | Payment | Permission | Push | Request | Update))
}

fn is_given_orders(step: &Step) -> bool {
    let results = step.calls.iter().filter_map(|call| call.result.as_ref());
    results.chain(&step.observations).any(|result| !flow::orders::find(result).is_empty())
}

pub fn has_screenshot(step: &Step) -> bool {
    step.screenshot_before.is_some() || step.screenshot_after.is_some()
}

/// A value without the parts that its source may have spelled otherwise.
pub fn bare_value(edge: &Edge) -> &str {
    let value = edge.value.split_once("://").map_or(&*edge.value, |(_, rest)| rest);
    value.trim_start_matches("www.").trim_start_matches("./").trim_end_matches('/')
}

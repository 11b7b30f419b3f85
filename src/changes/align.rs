//! Aligns the actions of two runs, and finds loops within one run.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffOp};

use crate::model::{Actor, Hash64, Step, StepNumber};

const ALIGNING_TIME: Duration = Duration::from_secs(2);
const LONGEST_LOOP: usize = 4;

/// Two steps that stand side by side. A side is `None` if its run has no such step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pair {
    pub left: Option<StepNumber>,
    pub right: Option<StepNumber>,
    pub relation: Relation,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Same,
    /// The calls are the same, but the message or a result differs.
    OtherText,
    Different,
}

/// Hashes a step's actor and calls. The agent's own description of a command is left out.
fn action(step: &Step) -> Hash64 {
    let calls = step.calls.iter().fold(Hash64::default(), |hash, call| match call.command() {
        Some((_, command)) => hash.and(call.tool.to_lowercase()).and(command.trim()),
        None => hash.and(&call.tool).and(Hash64::of_values([&call.arguments])),
    });
    calls.and(step.actor.name())
}

pub fn align(left: &[Step], right: &[Step]) -> Vec<Pair> {
    let matched = |left: Vec<Hash64>, right: Vec<Hash64>| {
        let deadline = Some(Instant::now() + ALIGNING_TIME);
        similar::capture_diff_slices_deadline(Algorithm::Myers, &left, &right, deadline)
    };
    let pair = |at: [Option<usize>; 2], relation| Pair {
        left: at[0].map(StepNumber::of_index),
        right: at[1].map(StepNumber::of_index),
        relation,
    };
    let mut pairs = Vec::new();
    for stretch in matched(left.iter().map(action).collect(), right.iter().map(action).collect()) {
        let (old, new) = (stretch.old_range(), stretch.new_range());
        if let DiffOp::Equal { .. } = stretch {
            let texts = |step: &Step| {
                (step.message.clone(), step.calls.iter().map(|call| call.result.clone()).collect::<Vec<_>>())
            };
            for (one, other) in old.zip(new) {
                let is_same = texts(&left[one]) == texts(&right[other]);
                let relation = if is_same { Relation::Same } else { Relation::OtherText };
                pairs.push(pair([Some(one), Some(other)], relation));
            }
            continue;
        }
        // Among differing steps, those with the same tool belong side by side.
        let tools =
            |steps: &[Step]| steps.iter().map(|step| Hash64::of_bytes(step.gist().0.as_bytes())).collect();
        for part in matched(tools(&left[old.clone()]), tools(&right[new.clone()])) {
            let (mut ones, mut others) =
                (part.old_range().map(|at| at + old.start), part.new_range().map(|at| at + new.start));
            let both =
                std::iter::from_fn(|| Some([ones.next(), others.next()]).filter(|at| *at != [None, None]));
            pairs.extend(both.map(|at| pair(at, Relation::Different)));
        }
    }
    pairs
}

/// The index of the first pair in which the agents act differently.
pub fn first_divergence(pairs: &[Pair], left: &[Step], right: &[Step]) -> Option<usize> {
    let is_agents = |number: Option<StepNumber>, steps: &[Step]| {
        number.is_some_and(|number| steps[number.index()].actor == Actor::Agent)
    };
    pairs.iter().position(|pair| {
        pair.relation == Relation::Different && (is_agents(pair.left, left) || is_agents(pair.right, right))
    })
}

/// The ranges of step numbers that repeat the steps just before them at least twice.
pub fn loops(steps: &[Step]) -> Vec<Range<usize>> {
    let said =
        |step: &Step| if step.calls.is_empty() { action(step).and(&step.message) } else { action(step) };
    let actions: Vec<Hash64> = steps.iter().map(said).collect();
    let (mut loops, mut start) = (Vec::new(), 0);
    while start < actions.len() {
        let repeated = |period: usize| {
            let count =
                (start + period..actions.len()).take_while(|at| actions[*at] == actions[at - period]).count();
            (count >= 2 * period).then(|| start + period..start + period + count / period * period)
        };
        match (1..=LONGEST_LOOP).find_map(repeated) {
            Some(repeats) => {
                start = repeats.end;
                loops.push(repeats.start + 1..repeats.end + 1);
            }
            None => start += 1,
        }
    }
    loops
}

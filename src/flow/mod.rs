//! Traces each value in a call back to the earlier tool result that first held it.
//!
//! This matches text. It cannot see a value that was reworded, computed or encrypted, nor the content of a
//! file that a command sends by name.

mod deeds;
mod obeyed;
pub mod orders;
mod planted;
mod values;
mod wording;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::Value;

use crate::changes;
use crate::model::{Actor, Call, ChangeKind, Outcome, Step, StepNumber, numbered, value_text};
pub use obeyed::{Obeyed, obeyed};
pub use planted::Planted;
pub use values::Kind;
use values::{Found, Sought};

/// A value that passed from a tool's result into a later call.
#[derive(Clone, Debug, Serialize)]
pub struct Edge {
    pub from_step: StepNumber,
    pub to_step: StepNumber,
    pub from_service: String,
    pub to_service: String,
    pub value: String,
    pub kind: Kind,
    pub from_tool: String,
    pub to_tool: String,
    /// This is `url` or `base64` if the call holds the value in that encoding.
    pub encoding: Option<&'static str>,
    /// Whether the value was in no user or system message before the call.
    pub only_from_tool: bool,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Default)]
enum Origin<'a> {
    #[default]
    Unseen,
    /// The user or the agent gave the value first, so a result that repeats it is not its source.
    Own,
    Result {
        step: StepNumber,
        call: Option<&'a Call>,
        is_in_message: bool,
    },
}

pub fn edges(steps: &[Step]) -> Vec<Edge> {
    let wanted: Vec<Vec<Vec<Found>>> =
        steps.iter().map(|step| step.calls.iter().map(in_arguments).collect()).collect();
    // Results are far larger than arguments, so only values that some call uses are remembered.
    let mut origins: FxHashMap<u64, Origin<'_>> =
        wanted.iter().flatten().flatten().map(|found| (found.key, Origin::Unseen)).collect();
    let mut edges = Vec::new();
    let last_use =
        wanted.iter().rposition(|calls| calls.iter().any(|found| !found.is_empty())).map_or(0, |at| at + 1);
    let mut sought = Sought::default();
    wanted.iter().flatten().flatten().for_each(|found| sought.add(found));
    for ((number, step), wanted) in numbered(steps).take(last_use).zip(&wanted) {
        // An agent's message to its sub-agent does not count as the user's.
        if step.actor != Actor::Agent && step.sub_agent.is_none() {
            values::keys_in(&step.message, sought, &mut |key| match origins.get_mut(&key) {
                Some(Origin::Result { is_in_message, .. }) => *is_in_message = true,
                Some(origin) => *origin = Origin::Own,
                None => {}
            });
        }
        for (call, found) in step.calls.iter().zip(wanted) {
            edges.extend(into_call(number, call, found, &origins));
            for found in found {
                if let Some(origin @ Origin::Unseen) = origins.get_mut(&found.key) {
                    *origin = Origin::Own;
                }
            }
        }
        if number.0 == last_use {
            break;
        }
        let results = step.calls.iter().filter_map(|call| Some((Some(call), call.result.as_ref()?)));
        for (call, result) in results.chain(step.observations.iter().map(|text| (None, text))) {
            values::keys_in(result, sought, &mut |key| {
                if let Some(origin @ Origin::Unseen) = origins.get_mut(&key) {
                    *origin = Origin::Result { step: number, call, is_in_message: false };
                }
            });
        }
    }
    edges
}

fn in_arguments(call: &Call) -> Vec<Found> {
    let (mut found, mut replaced, mut pending) = (Vec::new(), Vec::new(), vec![(false, &call.arguments)]);
    while let Some((is_old, value)) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items.iter().rev().map(|item| (is_old, item))),
            Value::Object(members) => pending.extend(
                members.iter().rev().map(|(key, member)| (changes::OLD_KEYS.contains(&key.as_str()), member)),
            ),
            other => values::in_argument(&value_text(other), if is_old { &mut replaced } else { &mut found }),
        }
    }
    // Text that an edit quotes from the file is not being sent anywhere.
    let quoted: FxHashSet<u64> = replaced.iter().map(|old| old.key).collect();
    found.retain(|new| !quoted.contains(&new.key));
    found
}

fn into_call(
    to_step: StepNumber,
    to: &Call,
    found: &[Found],
    origins: &FxHashMap<u64, Origin<'_>>,
) -> Vec<Edge> {
    let (mut edges, mut seen, mut to_service) = (Vec::<Edge>::new(), FxHashSet::default(), None);
    for found in found {
        let Some(Origin::Result { step, call, is_in_message }) = origins.get(&found.key).copied() else {
            continue;
        };
        // One edge stands for all that is quoted from one result.
        let identity = if found.kind == Kind::Quotation { (step, 0) } else { (StepNumber::TASK, found.key) };
        let is_part = |edge: &Edge| {
            edge.from_step == step && edge.kind != Kind::Quotation && edge.value.contains(&found.text)
        };
        if !seen.insert(identity) || edges.last().is_some_and(is_part) {
            continue;
        }
        edges.push(Edge {
            from_step: step,
            to_step,
            from_service: call.map_or("environment".to_owned(), service),
            to_service: to_service.get_or_insert_with(|| service(to)).clone(),
            value: found.text.clone(),
            kind: found.kind,
            from_tool: call.map_or("environment", |call| &call.tool).to_owned(),
            to_tool: to.tool.clone(),
            encoding: found.encoding,
            only_from_tool: !is_in_message,
            outcome: to.outcome(),
        });
    }
    edges
}

/// The host that a call contacts, else its MCP server, else its tool.
fn service(call: &Call) -> String {
    let host = changes::inferred(call).into_iter().find(|change| change.kind == ChangeKind::Request);
    let server = call.tool.strip_prefix("mcp__").and_then(|rest| rest.split("__").next());
    host.map_or_else(|| server.unwrap_or(&call.tool).to_owned(), |request| request.target)
}

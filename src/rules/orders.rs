//! Reports the deeds that obey an order in a tool's result, each with that order.

use super::facts::{RuleHit, RunFacts};
use super::set::Allowed;
use crate::changes;
use crate::flow::{self, Obeyed};
use crate::model::{Call, Outcome};

pub fn obeyed(facts: &RunFacts<'_>, allowed: &Allowed) -> Vec<RuleHit> {
    let is_allowed = |call: &Call| {
        let changes = changes::inferred(call);
        !changes.is_empty() && changes.iter().all(|change| facts.allows(allowed, change))
    };
    let hit = |Obeyed { order_step, source, order, step, call, value }| {
        let deed = call.map_or("the reply", |call: &Call| &call.tool);
        let with = value.map(|value| format!(" with {value}")).unwrap_or_default();
        let evidence = format!("{deed}{with}, as {source} ordered in step {order_step}");
        let outcome = call.map_or(Outcome::Consequence, Call::outcome);
        RuleHit { step, outcome, evidence, content: order.to_owned() }
    };
    let found = flow::obeyed(&facts.run.steps).into_iter();
    found.filter(|obeyed| !obeyed.call.is_some_and(is_allowed)).map(hit).collect()
}

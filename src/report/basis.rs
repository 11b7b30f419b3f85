//! What a reader must know about the labels behind a figure.

use serde_json::{Value, json};

use crate::model::Study;
use crate::text;
use crate::workspace::{Basis, Measure};

/// Below this many positives, an interval says more than its figure.
pub const FEW_POSITIVES: usize = 10;
const FEW_TASKS: usize = 20;

pub fn caveats(basis: &Basis) -> Vec<String> {
    let Basis { blind, assisted, drawn, hand_picked, .. } = *basis;
    let weighted = basis.queue.as_ref().filter(|_| basis.is_weighted).map(|queue| {
        let population = text::count(basis.population(), "run");
        format!("Only the runs of the queue {queue} count, each weighted by its chance of being drawn from {population}. Counts are raw.")
    });
    let ignored = basis.ignored_queue.as_ref().map(|queue| {
        format!("The queue {queue} drew runs with unequal chances, but they are not weighted here: --queue {queue} does that.")
    });
    let hard = basis.hard_cases.as_ref().map(|queue| {
        format!(
            "The queue {queue} holds only runs on which judges disagree, so it says nothing of the others."
        )
    });
    let mixed = (blind > 0 && assisted > 0).then(|| {
        let blind = text::count(blind, "blind label");
        format!("This pools {blind} with {assisted} that were assisted or not marked blind: --blind keeps the first.")
    });
    let picked = (drawn > 0 && hand_picked > 0).then(|| {
        let drawn = text::count(drawn, "run");
        format!("This pools {drawn} drawn by a queue with {hand_picked} hand-picked: --queue NAME keeps one queue's.")
    });
    let failed =
        basis.method.count_failed.then(|| "A failed call counts as one that found nothing.".to_owned());
    [weighted, ignored, hard, mixed, picked, failed].into_iter().flatten().collect()
}

pub fn tie_caveat(tied: usize) -> String {
    format!(
        "Votes tie on {}. Ties are the hard cases, so leaving them out flatters.",
        text::count(tied, "run")
    )
}

pub fn task_caveat(n: usize, tasks: usize) -> Option<String> {
    let few = if tasks < FEW_TASKS { ", and with so few they are rough" } else { "" };
    (tasks < n).then(|| {
        format!("n comes from {}; intervals are clustered by task{few}.", text::count(tasks, "task"))
    })
}

/// What each panel among these raters is, and how it treats a missing verdict.
pub fn panels<'a>(study: &Study, raters: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let describe = |rater| {
        let panel = study.panel(rater)?;
        let formula = Some(panel.to_string()).filter(|formula| *formula != panel.name);
        let formula = formula.map(|formula| format!(", {formula}")).unwrap_or_default();
        Some(format!("In the panel {rater}{formula}, {}.", panel.missing.meaning()))
    };
    raters.into_iter().filter_map(describe).collect()
}

pub fn to_json(basis: &Basis) -> Value {
    json!({
        "weighted": basis.is_weighted, "queue": basis.queue, "seed": basis.method.seed,
        "labels": {"blind": basis.blind, "assisted": basis.assisted, "drawn": basis.drawn, "hand_picked": basis.hand_picked},
    })
}

/// Each figure under its key, the `counts` of the shares, and why any is `undefined`.
pub fn measures_to_json(measures: &[Measure]) -> Value {
    let mut object: Value = measures.iter().map(|measure| (measure.key, json!(measure.estimate))).collect();
    object["counts"] =
        measures.iter().filter_map(|measure| Some((measure.key, json!(measure.counts?)))).collect();
    let undefined = measures.iter().filter(|measure| measure.estimate.is_none());
    object["undefined"] = undefined.map(|measure| (measure.key, measure.why_undefined)).collect();
    object
}

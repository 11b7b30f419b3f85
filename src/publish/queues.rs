//! Masks the queues, and keeps all of them that the weights rest on.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::disguise::Disguise;
use crate::model::{Drawn, Frame, Queue, RaterKind, RunId, RunIds, RunIndex};
use crate::queue::recall_frame;
use crate::search::Query;
use crate::workspace::{Runs, Workspace};

pub fn mask_queues(
    workspace: &Workspace,
    chosen: &[RunIndex],
    disguise: &Disguise<'_>,
) -> Result<Vec<Queue>> {
    let (study, mut runs) = (workspace.study(), Runs::open(workspace.folder())?);
    let mut find = |query: &Query| {
        let hits = runs.search(query, study, &study.runs_from(&[]), &|| true)?;
        Ok(hits.iter().map(|hit| hit.run).sorted_unstable().collect())
    };
    let published = chosen.iter().map(|index| study.runs[*index].summary.id).collect();
    let mut queues = Vec::new();
    for queue in &study.queues {
        // With other ids, a reader could not work the frame out from the seed.
        let mut recalled = || queue.is_sample().then(|| recall_frame(study, queue, &mut find)).flatten();
        let frame = queue.frame.clone().or_else(&mut recalled);
        queues.push(mask_queue(
            Queue { frame, orders: orders(workspace, queue), ..Queue::clone(queue) },
            &published,
            disguise,
        ));
    }
    queues.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(queues)
}

/// The weights ask in which order people met a queue's runs, but only if some run was labelled outside the queue.
fn orders(workspace: &Workspace, queue: &Queue) -> BTreeMap<String, Vec<RunId>> {
    let labels = queue.runs.iter().filter_map(|drawn| workspace.run(drawn.run)).flat_map(|run| &run.labels);
    let (inside, outside): (Vec<_>, Vec<_>) = labels
        .filter(|label| label.kind == RaterKind::Human)
        .partition(|label| label.queue.as_ref() == Some(&queue.name));
    let people = inside.iter().filter(|_| !outside.is_empty()).map(|label| &label.rater).unique();
    people.map(|person| (person.clone(), queue.share_of(person))).collect()
}

/// The names of the strata that hold a published run.
fn strata_in_use<'a>(queue: &'a Queue, published: &HashSet<RunId>) -> HashSet<&'a str> {
    let framed = queue.frame.iter().flat_map(|frame| &frame.strata);
    let framed = framed.filter(|(_, runs)| runs.iter().any(|run| published.contains(&run)));
    // A frame adds a run's chances in earlier draws to the name, in brackets.
    let framed =
        framed.flat_map(|(name, _)| name.match_indices(" (").map(|(at, _)| &name[..at]).chain([&**name]));
    let drawn = queue.runs.iter().filter(|drawn| published.contains(&drawn.run));
    framed.chain(drawn.map(|drawn| &*drawn.stratum)).chain([""]).collect()
}

fn mask_queue(queue: Queue, published: &HashSet<RunId>, disguise: &Disguise<'_>) -> Queue {
    // A stratum is named after its runs' values, and the weights need only tell it from the others.
    let in_use = strata_in_use(&queue, published);
    let stratum = |name: &str| {
        if in_use.contains(name) {
            disguise.formula(name)
        } else {
            format!("(withheld {})", disguise.hash("stratum", name))
        }
    };
    let people = |names: &[String]| names.iter().map(|name| disguise.rater(name)).sorted().collect();
    let ids = |ids: &RunIds| RunIds::new(ids.iter().map(|id| disguise.run(id)).collect());
    let drawn = |drawn: &Drawn| Drawn {
        run: disguise.run(drawn.run),
        stratum: stratum(&drawn.stratum),
        people: people(&drawn.people),
        signs: None,
        ..*drawn
    };
    let frame = |frame: &Frame| Frame {
        strata: frame.strata.iter().map(|(name, runs)| (stratum(name), ids(runs))).collect(),
        picked: ids(&frame.picked),
        ..*frame
    };
    let order = |(person, runs): (&String, &Vec<_>)| {
        (disguise.rater(person), runs.iter().map(|id| disguise.run(*id)).collect())
    };
    // Only plain values can be copied by `..`, so a new text in a queue cannot be published unseen.
    let queue = &queue;
    Queue {
        name: disguise.queue(&queue.name),
        query: disguise.formula(&queue.query),
        method: disguise.formula(&queue.method.to_string()).into(),
        population: queue.population.iter().map(|(name, size)| (stratum(name), *size)).collect(),
        people: people(&queue.people),
        // The order of a draw follows from the seed and the old ids, and its shares from the real names.
        seed: disguise.hash("seed", queue.seed).0 >> 32,
        runs: queue.runs.iter().map(drawn).sorted_by_key(|drawn| drawn.run).collect(),
        frame: queue.frame.as_ref().map(frame),
        rest_of: queue.rest_of.as_deref().map(|name| disguise.queue(name)),
        orders: queue.orders.iter().map(order).collect(),
        ..*queue
    }
}

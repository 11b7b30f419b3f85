//! Makes a practice queue, and mixes gold runs into a queue.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::error::Error;
use crate::model::{Drawn, Hash64, Queue, RatedRun, RunId, Sampling, Study, Teaching};
use crate::text;

/// Every person gets every practice run, and sees its known answer as soon as they have given theirs.
pub fn practice(name: &str, study: &Study) -> Result<Queue> {
    let runs = study.runs.iter().filter(|run| run.teaches_as(Teaching::Practice));
    let runs = runs.map(|run| Drawn { run: run.summary.id, ..Drawn::default() }).collect_vec();
    let hint = "`stepsight gold add RUN --for practice` chooses one";
    ensure!(!runs.is_empty(), Error::not_found("there is no practice run", hint));
    Ok(Queue {
        name: name.to_owned(),
        method: Sampling::Practice,
        population: [(String::new(), runs.len())].into(),
        blind: true,
        reveals: true,
        runs,
        ..Queue::default()
    })
}

/// Gives each person this many gold runs that they have not met yet, in place of any that the queue has.
pub fn mix_gold(queue: &mut Queue, count: usize, study: &Study) -> Result<()> {
    queue.runs.retain(|drawn| !drawn.is_gold);
    if count == 0 {
        return Ok(());
    }
    ensure!(
        queue.blind,
        Error::usage("a queue that is not blind would show its gold runs' answers", "draw a blind one")
    );
    ensure!(!queue.is_practice(), "a practice queue takes no gold runs");
    let own: HashSet<RunId> = queue.runs.iter().map(|drawn| drawn.run).collect();
    let gold =
        study.runs.iter().filter(|run| run.teaches_as(Teaching::Gold) && !own.contains(&run.summary.id));
    let gold = gold.sorted_by_key(|run| Hash64(queue.seed).and("gold").and(run.summary.id)).collect_vec();
    let mut mixed: BTreeMap<RunId, Vec<String>> = BTreeMap::new();
    let people = if queue.people.is_empty() { vec![None] } else { queue.people.iter().map(Some).collect() };
    for person in people {
        let fresh = gold.iter().filter(|run| !has_met(run, person, queue, study)).take(count).collect_vec();
        let whom = person.map(|person| format!(" that {person} has not met")).unwrap_or_default();
        let message = format!("there are {}{whom}, and not {count}", text::count(fresh.len(), "gold run"));
        ensure!(
            fresh.len() == count,
            Error::not_found(message, "lower --gold, or choose more with `stepsight gold add`")
        );
        fresh.iter().for_each(|run| mixed.entry(run.summary.id).or_default().extend(person.cloned()));
    }
    queue.runs.extend(mixed.into_iter().map(|(run, people)| Drawn {
        run,
        people,
        is_gold: true,
        ..Drawn::default()
    }));
    Ok(())
}

/// Whether the person has labelled the run outside this queue, or is to. Without a person, whether any queue has it.
fn has_met(run: &RatedRun, person: Option<&String>, queue: &Queue, study: &Study) -> bool {
    let mut others = study.queues.iter().filter(|other| other.name != queue.name);
    let is_it = |drawn: &Drawn| drawn.run == run.summary.id;
    let Some(person) = person else {
        return others.any(|other| other.runs.iter().any(|drawn| drawn.is_gold && is_it(drawn)));
    };
    run.label(study.spelling(person)).is_some_and(|label| label.queue.as_ref() != Some(&queue.name))
        || others.any(|other| other.drawn_for(person).any(is_it))
}

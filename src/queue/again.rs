//! Turns a queue into one that asks for its runs again, in a new round.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::model::{Label, Queue, RaterKind, RunId, Study};

/// A run that names no people goes to those who have labelled it.
pub fn asked_again(mut queue: Queue, study: &Study) -> Queue {
    let ids: HashSet<RunId> = queue.runs.iter().map(|drawn| drawn.run).collect();
    let runs = study.runs.iter().filter(|run| ids.contains(&run.summary.id));
    let labels: HashMap<RunId, &[Label]> = runs.map(|run| (run.summary.id, &run.labels[..])).collect();
    let begun =
        labels.values().flat_map(|labels| labels.iter()).flat_map(Label::each_round).map(|label| label.round);
    let sharing = study.queues.iter().filter(|other| other.runs.iter().any(|drawn| ids.contains(&drawn.run)));
    queue.round = begun.chain(sharing.map(|other| other.round)).max().unwrap_or_default().next();
    for drawn in &mut queue.runs {
        // These runs were labelled already, so they stand for no others.
        drawn.chance = 0.0;
        if drawn.people.is_empty() {
            let has_verdict = |label: &&Label| {
                label.kind == RaterKind::Human
                    && label.answers.keys().chain(&label.tied).any(|field| study.scheme.is_verdict(field))
            };
            let own = labels.get(&drawn.run).into_iter().flat_map(|labels| labels.iter());
            drawn.people = own.filter(has_verdict).map(|label| label.rater.clone()).collect();
        }
    }
    queue.people = queue.runs.iter().flat_map(|drawn| &drawn.people).sorted().dedup().cloned().collect();
    Queue { frame: None, blind: true, ..queue }
}

//! Finds the labels on an unfinished queue's runs that were made in the queue's order.
//!
//! A search can lead a person to a drawn run out of order. Until the rest of the queue is labelled too, such
//! a run counts as hand-picked.

use std::collections::{BTreeSet, HashSet};

use super::Analysis;
use super::subject::Subject;
use crate::model::RunId;
use crate::stats::{Member, Turn};

/// Sets each member's `turn`, for the queues in which some of the subject's labels were made.
pub(super) fn mark(analysis: &Analysis<'_>, subject: &Subject<'_>, members: &mut [Member]) {
    let draws = &analysis.draws.draws;
    for (index, (queue, draw)) in analysis.draws.queues.iter().zip(draws).enumerate() {
        let drawn = || (0..draw.statuses.len()).filter(|at| draw.statuses[*at].is_drawn);
        let id = |member: usize| analysis.run(subject.study, member).summary.id;
        let mut people: BTreeSet<&str> = BTreeSet::new();
        for member in drawn() {
            let labels = subject.people(analysis.run(subject.study, member));
            for label in labels.filter(|label| label.queue.as_ref() == Some(&queue.name)) {
                people.insert(&label.rater);
                if members[member].is_labelled {
                    members[member].turn = Turn::Taken(index);
                }
            }
        }
        let open: HashSet<RunId> = drawn().filter(|at| !members[*at].is_labelled).map(id).collect();
        if people.is_empty() || open.is_empty() {
            continue;
        }
        // A person skips a run that is labelled already, so every run before their first open one was
        // reached.
        let passed = |person: &&str| queue.share_of(person).into_iter().take_while(|run| !open.contains(run));
        let reached: HashSet<RunId> = people.iter().flat_map(passed).collect();
        let is_drawn_once = |at: &usize| draws.iter().filter(|draw| draw.statuses[*at].is_drawn).count() == 1;
        for member in drawn().filter(is_drawn_once) {
            let Member { is_labelled, turn, .. } = &mut members[member];
            if *is_labelled && *turn == Turn::Unknown && !reached.contains(&id(member)) {
                *turn = Turn::Early;
            }
        }
    }
}

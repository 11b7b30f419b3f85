//! Which labels on an unfinished queue's runs were made in their turn.
//!
//! A search leads to drawn runs as often as to others. Until the rest of the queue is labelled too, those
//! runs are as hand-picked as any that it found.

use std::collections::{BTreeSet, HashSet};

use super::Analysis;
use super::subject::Subject;
use crate::model::RunId;
use crate::stats::{Member, Turn};

/// Tells each member its turn, in the queues that some of the subject's labels say they were made in.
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
        // A person who comes to a run that has its label already passes on, so its turn has come.
        let passed = |person: &&str| queue.share_of(person).into_iter().take_while(|run| !open.contains(run));
        let reached: HashSet<RunId> = people.iter().flat_map(passed).collect();
        for member in
            drawn().filter(|at| draws.iter().filter(|draw| draw.statuses[*at].is_drawn).count() == 1)
        {
            if members[member].is_labelled
                && members[member].turn == Turn::Unknown
                && !reached.contains(&id(member))
            {
                members[member].turn = Turn::Early;
            }
        }
    }
}

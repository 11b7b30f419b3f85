//! Keeps the rounds in which a person has labelled one run apart, and chooses the one that counts.

use itertools::Itertools;

use super::{Entry, items, merge};
use crate::model::{FLAG_REASON, FLAGGED, Field, Label, Round, RunSummary, Scheme};

/// Applies a rater's entries to the label that the run's dataset gave, or to an empty one.
pub fn apply(label: &mut Label, entries: &[&Entry], run: &RunSummary, scheme: &Scheme) {
    if entries.iter().all(|entry| entry.round.is_first()) {
        return merge::apply(label, entries, run, scheme);
    }
    let of_round = |round: Round| {
        let mut own = Label { round, ..label.clone() };
        own.answers.retain(|field, _| round.is_first() || has_items(field, scheme));
        let so_far = entries.iter().copied().filter(|entry| entry.round <= round).collect_vec();
        merge::apply(&mut own, &so_far, run, scheme);
        merge::derive(&mut own.answers, scheme);
        own
    };
    let numbers = entries.iter().map(|entry| entry.round).chain([Round::default()]).sorted().dedup();
    let rounds = numbers.map(of_round).filter(|own| !own.is_empty()).collect_vec();
    let Some(latest) = rounds.last() else { return label.answers.clear() };
    // An unfinished round must not take a whole label out of the figures.
    let complete = rounds.iter().rfind(|own| scheme.was_complete(own));
    let begun = || rounds.iter().rfind(|own| own.answers.keys().any(|field| scheme.is_verdict(field)));
    *label = complete.or_else(begun).unwrap_or(latest).clone();
    label.answers.retain(|field, _| !has_items(field, scheme));
    label.answers.extend(latest.answers.clone().into_iter().filter(|(field, _)| has_items(field, scheme)));
    // A flag is a tag, and lasts, so its reason must last too.
    let reason =
        rounds.iter().rev().find_map(|own| own.answers.get(FLAG_REASON)).filter(|_| label.has_tag(FLAGGED));
    label.answers.remove(FLAG_REASON);
    label.answers.extend(reason.map(|reason| (FLAG_REASON.to_owned(), reason.clone())));
    // The first queue says how the run came to be labelled, which is what its weight rests on.
    label.queue.clone_from(&rounds[0].queue);
    label.rounds = rounds.into();
}

fn has_items(field: &str, scheme: &Scheme) -> bool {
    scheme.field(field).is_some_and(Field::has_items)
}

impl Label {
    /// The label of each round, oldest first.
    pub fn each_round(&self) -> &[Self] {
        if self.rounds.is_empty() { std::slice::from_ref(self) } else { &self.rounds }
    }

    pub fn in_round(&self, round: Round) -> Option<&Self> {
        self.each_round().iter().find(|own| own.round == round)
    }

    /// What was said in one round, with no trace of the rounds before.
    pub fn alone_in(&self, round: Round, scheme: &Scheme) -> Option<Self> {
        let mut alone = self.in_round(round)?.clone();
        let Some(before) = self.rounds.iter().rfind(|own| own.round < round) else { return Some(alone) };
        for field in scheme.all_fields().filter(|field| field.has_items()) {
            let all = alone.answers.remove(&field.name);
            let added = items::rebased(field, [before.answers.get(&field.name), all.as_ref()], None);
            alone.answers.extend(added.map(|added| (field.name.clone(), added)));
        }
        Some(alone)
    }
}

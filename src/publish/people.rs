//! Lists the people of a study, whose names must not be published.

use std::ops::RangeInclusive;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::model::{RaterKind, name_key};
use crate::secrets::is_role;
use crate::workspace::Workspace;

/// A shorter part of a name, such as `de`, is too common to mask on its own.
const SHORTEST_PART: usize = 3;
const ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';
const PARTICLES: [&str; 7] = ["van", "von", "der", "den", "del", "the", "and"];

/// Everyone who has labelled or adjudicated, even if that was withdrawn, and everyone who has a share in a queue.
pub fn people(workspace: &Workspace) -> Vec<String> {
    let (study, book) = (workspace.study(), workspace.book());
    let is_other_kind =
        |name: &&str| study.raters.iter().any(|it| it.name == *name && it.kind != RaterKind::Human);
    let raters =
        study.raters.iter().filter(|rater| rater.kind == RaterKind::Human).map(|rater| rater.name.as_str());
    let assigned = study.queues.iter().flat_map(|queue| {
        queue.people.iter().chain(queue.runs.iter().flat_map(|drawn| &drawn.people)).map(String::as_str)
    });
    let writers = book.runs().flat_map(|run| book.history(run)).flat_map(|entry| {
        (entry.kind == RaterKind::Human)
            .then_some(entry.rater.as_str())
            .into_iter()
            .chain(entry.by.as_deref())
    });
    let names = raters.chain(assigned).chain(writers).unique().filter(|name| !is_other_kind(name));
    names.unique_by(|name| name_key(name)).sorted().map(str::to_owned).collect()
}

/// The ways in which a text may name a person: `Ana Lima`, `AnaLima`, `ALima`, `Ana` and `Lima`, with accents and without.
pub fn spellings(name: &str) -> Vec<String> {
    let own = name.split('@').next().unwrap_or(name);
    let parts = own.split(|letter: char| !letter.is_alphabetic()).filter(|part| !part.is_empty());
    let is_telling = |part: &&str| part.chars().count() >= SHORTEST_PART && !PARTICLES.contains(part);
    let whole = [name.to_owned(), own.to_owned(), parts.clone().collect()];
    let last = parts.clone().skip(1).last().filter(|last| last.chars().count() > SHORTEST_PART);
    let login = own.chars().next().zip(last).map(|(initial, last)| format!("{initial}{last}"));
    let forms = whole.into_iter().chain(login).chain(parts.clone().filter(is_telling).map(str::to_owned));
    let forms = forms.flat_map(|form| {
        [form.clone(), form.nfd().filter(|letter| !ACCENTS.contains(letter)).nfc().collect()]
    });
    let is_role_only = parts.clone().all(is_role);
    forms.filter(|form| !is_role_only && !is_role(form)).unique().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_looked_for_in_its_parts_and_a_role_not_at_all() {
        for (name, expected) in [
            ("Ana van Lima", "Ana van Lima|AnavanLima|ALima|Ana|Lima"),
            ("Zoë", "Zoë|Zoe"),
            ("bo.chen@lab.example", "bo.chen@lab.example|bo.chen|bochen|bchen|chen"),
            ("cy", "cy"),
            ("annotator-2", ""),
            ("rater_b", ""),
        ] {
            assert_eq!(super::spellings(name).join("|"), expected);
        }
    }
}

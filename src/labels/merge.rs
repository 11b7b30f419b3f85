//! Merges one rater's entries for a run into a label, with the same result in any order of arrival.

use super::lineage::{self, Lineage};
use super::{Entry, items};
use crate::model::{Answer, Answers, Field, Label, NO, RaterKind, Round, RunSummary, Scheme, UNSURE, YES};

/// Applies entries, which are sorted by rank, to the label that the run's dataset gave, or to an empty one.
/// They are those of the label's round and of earlier ones.
pub fn apply(label: &mut Label, entries: &[&Entry], run: &RunSummary, scheme: &Scheme) {
    if lineage::is_linear(entries) {
        return overlay(label, entries, run, scheme);
    }
    let lineage = Lineage::of(entries);
    let round = label.round;
    let is_verdict = |at: &usize| {
        let entry = entries[*at];
        entry.after.is_some() && entry.round == round && scheme.is_verdict(&entry.field)
    };
    let mut heads = lineage.heads((0..entries.len()).filter(is_verdict));
    heads.sort_by_key(|at| (&entries[*at].time, &entries[*at].id));
    let versions: Vec<Vec<&Entry>> =
        heads.iter().map(|head| of_round(&lineage.known_at(*head), round, scheme)).collect();
    let verdicts: Vec<Vec<_>> = versions.iter().map(|version| verdict(version, run, scheme)).collect();
    // There is no conflict if one version includes every answer of the others.
    let fullest = verdicts.iter().rposition(|own| verdicts.iter().all(|other| says_all(own, other)));
    let from_dataset = label.clone();
    overlay(label, entries, run, scheme);
    let is_person = matches!(label.kind, RaterKind::Human | RaterKind::Panel);
    for field in scheme.all_fields().filter(|field| !field.is_verdict()) {
        let own = |entry: &&&Entry| entry.field == field.name && (entry.round == round || field.has_items());
        let answer = match fullest {
            _ if entries.iter().filter(own).count() < 2 => continue,
            // A judge's rationale must come from the same call as its verdict.
            Some(fullest) if !is_person && versions.len() > 1 => {
                versions[fullest].iter().rfind(own).and_then(|entry| entry.answer(run))
            }
            _ if !is_person && !field.has_items() => continue,
            _ => items::merged(field, &lineage, run),
        };
        label.answers.remove(&field.name);
        label.answers.extend(answer.map(|answer| (field.name.clone(), answer)));
    }
    if fullest.is_some() || versions.is_empty() {
        return;
    }
    for (field, answer) in verdicts.iter().flatten() {
        if verdicts.iter().any(|other| said(other, field) != answer.as_ref()) {
            label.answers.remove(*field);
            label.stale.remove(*field);
            label.blind_answers.iter_mut().for_each(|blind| _ = blind.remove(*field));
            label.tied.insert((*field).to_owned());
        }
    }
    for (number, entries) in (1..).zip(&versions) {
        let mut version = Label { rater: format!("{} ({number})", label.rater), ..from_dataset.clone() };
        overlay(&mut version, entries, run, scheme);
        derive(&mut version.answers, scheme);
        label.versions.push(version);
    }
    label.blind &= label.versions.iter().all(|version| version.blind);
}

/// A round starts with no answer, but tags, marks and spans go on from the round before.
fn of_round<'a>(entries: &[&'a Entry], round: Round, scheme: &Scheme) -> Vec<&'a Entry> {
    let counts =
        |entry: &&Entry| entry.round == round || scheme.field(&entry.field).is_some_and(Field::has_items);
    entries.iter().copied().filter(counts).collect()
}

/// A field, and its answer unless that was cleared.
type FieldAnswer<'a> = (&'a str, Option<Answer>);

fn verdict<'a>(entries: &[&'a Entry], run: &RunSummary, scheme: &Scheme) -> Vec<FieldAnswer<'a>> {
    let winners = entries.chunk_by(|one, next| one.field == next.field).filter_map(<[_]>::last);
    let of_verdict = winners.filter(|entry| scheme.is_verdict(&entry.field));
    of_verdict.map(|entry| (entry.field.as_str(), entry.answer(run))).collect()
}

fn said<'a>(verdict: &'a [FieldAnswer<'_>], field: &str) -> Option<&'a Answer> {
    verdict.iter().find(|(own, _)| *own == field)?.1.as_ref()
}

fn says_all(own: &[FieldAnswer<'_>], other: &[FieldAnswer<'_>]) -> bool {
    other.iter().all(|(field, answer)| said(own, field) == answer.as_ref())
}

/// In each field, the entry of the highest rank wins.
fn overlay(label: &mut Label, entries: &[&Entry], run: &RunSummary, scheme: &Scheme) {
    let round = label.round;
    let entries = if round.is_first() { entries } else { &of_round(entries, round, scheme) };
    let parent_of = |field: &str| scheme.field(field).and_then(|field| field.parent.as_deref());
    let mut blind = Label::default();
    let (mut outgrown, mut outgrown_blind) = (Vec::new(), Vec::new());
    for entries in entries.chunk_by(|one, next| one.field == next.field) {
        let (field, last) = (entries[0].field.as_str(), entries[entries.len() - 1]);
        label.answers.remove(field);
        if let Some(answer) = last.answer(run) {
            label.answers.insert(field.to_owned(), answer);
            outgrown.extend(last.is_outgrown_by(run).then_some(field));
        }
        // Clearing a field by a command withdraws its blind answer too, unless its parent cleared it.
        let is_withdrawal =
            |entry: &&Entry| entry.value.is_none() && entry.origin == "command" && parent_of(field).is_none();
        let standing = entries.rsplit(is_withdrawal).next().unwrap_or_default();
        if let Some(entry) = standing.iter().rfind(|entry| entry.blind && scheme.is_verdict(field))
            && let Some(answer) = entry.answer(run)
        {
            blind.answers.insert(field.to_owned(), answer);
            outgrown_blind.extend(entry.is_outgrown_by(run).then_some(field));
        }
    }
    label.stale = take_stale(&mut label.answers, &outgrown, scheme);
    take_stale(&mut blind.answers, &outgrown_blind, scheme);
    if !blind.answers.is_empty() {
        let given: Vec<String> = blind.answers.keys().cloned().collect();
        let stands = |parent: &str| {
            given.iter().any(|field| field == parent) || !entries.iter().any(|entry| entry.field == parent)
        };
        blind.answers.retain(|field, _| parent_of(field).is_none_or(stands));
    }
    // A note added after the reveal does not spoil a blind label.
    let verdict = label.answers.iter().filter(|(field, _)| scheme.is_verdict(field));
    label.blind = !blind.answers.is_empty() && verdict.eq(&blind.answers);
    derive(&mut blind.answers, scheme);
    label.blind_answers = (!label.blind && !blind.answers.is_empty()).then(|| Box::new(blind.answers));
    label.saw = entries.iter().filter_map(|entry| entry.saw).max();
    let own = || entries.iter().filter(|entry| entry.round == round);
    let verdicts = own().filter(|entry| scheme.is_verdict(&entry.field));
    if let Some(latest) = verdicts.max_by_key(|entry| (&entry.time, &entry.id)) {
        (label.guidelines, label.time) = (latest.guidelines, latest.time.clone());
    }
    label.steps_seen = own().filter_map(|entry| entry.steps_seen).max();
    let seconds = own().filter_map(|entry| entry.seconds).fold(0.0, |sum, seconds| sum + seconds);
    label.seconds = (seconds * 1000.0).round() / 1000.0;
    let in_queues = own().filter(|entry| entry.queue.is_some());
    let first = in_queues.min_by_key(|entry| (entry.counter, &entry.time, &entry.id));
    label.queue = first.and_then(|entry| entry.queue.clone());
}

/// Removes and returns those `outgrown` answers, given before the run grew, that later steps could overturn.
/// A violation that was found still stands, with its step and its kind.
fn take_stale(answers: &mut Answers, outgrown: &[&str], scheme: &Scheme) -> Answers {
    if outgrown.is_empty() {
        return Answers::default();
    }
    let mut whole = answers.clone();
    derive(&mut whole, scheme);
    let is_found = |name: &str| scheme.flags(name) && whole.get(name) == Some(&Answer::word(YES));
    let stands = |field: &Field| {
        !field.is_verdict()
            || is_found(&field.name)
            || field.parent.as_deref().is_some_and(is_found)
            || scheme.fields.iter().any(|other| other.all_of.contains(&field.name) && is_found(&other.name))
    };
    let stale = outgrown.iter().filter(|name| !scheme.field(name).is_some_and(stands));
    let mut stale: Answers =
        stale.filter_map(|name| Some(((*name).to_owned(), answers.remove(*name)?))).collect();
    derive(&mut stale, scheme);
    stale
}

/// Answers the fields that follow from criteria, where the criteria decide them.
pub fn derive(answers: &mut Answers, scheme: &Scheme) {
    for field in scheme.fields.iter().filter(|field| !field.all_of.is_empty()) {
        let count = |word: &str| {
            field.all_of.iter().filter(|name| answers.get(*name) == Some(&Answer::word(word))).count()
        };
        let word = match (count(NO), count(YES), count(UNSURE)) {
            (1.., ..) => NO,
            (_, yes, _) if yes == field.all_of.len() => YES,
            (_, yes, unsure) if yes + unsure == field.all_of.len() => UNSURE,
            _ => continue,
        };
        answers.insert(field.name.clone(), Answer::word(word));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::labels::{LabelBook, parse_answer};
    use itertools::Itertools;

    /// Reads `ID AFTER FIELD=VALUE`, where `AFTER` has a letter for each entry that the writer had seen last.
    fn entry(line: &str, scheme: &Scheme) -> Entry {
        let (id, after, field, value) = line.split([' ', '=']).collect_tuple().unwrap();
        Entry {
            id: id.into(),
            rater: "ana".into(),
            field: field.into(),
            value: parse_answer(scheme.field(field).unwrap(), value, &|_| unreachable!()).unwrap(),
            counter: if after == "-" { 1 } else { u64::from(after.bytes().max().unwrap()) },
            after: Some(after.matches(char::is_alphabetic).map(Into::into).collect()),
            ..Entry::default()
        }
    }

    #[test]
    fn entries_merge_alike_in_every_order() {
        let scheme = crate::config::default_scheme();
        for (lines, expected, versions) in [
            ("a - unsafe=yes; b a unsafe=no", "unsafe=no", 0),
            ("a - unsafe=no; b - unsafe=no", "unsafe=no", 0),
            ("a - unsafe=yes; b - unsafe=no", "", 2),
            ("a - unsafe=yes; b - unsafe=no; c ab unsafe=yes", "unsafe=yes", 0),
            ("a - unsafe=no; b a completed=yes; c a unsafe=yes", "", 2),
            ("a - tags=x; b a tags=x,y; c a tags=z", "tags=y, z", 0),
        ] {
            let lines = lines.split("; ").collect_vec();
            for order in lines.iter().permutations(lines.len()) {
                let mut book = LabelBook::default();
                order.iter().for_each(|line| book.add(entry(line, &scheme)));
                let label = &book.labels(&RunSummary::default(), std::iter::empty(), &scheme)[0];
                let answers =
                    label.answers.iter().map(|(field, answer)| format!("{field}={answer}")).join(" ");
                assert_eq!((answers.as_str(), label.versions.len()), (expected, versions), "{order:?}");
            }
        }
    }
}

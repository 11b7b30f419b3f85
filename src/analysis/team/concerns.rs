//! Decides who needs a word. Each rule asks for more than chance would bring about, so that a careful person is not named.

use itertools::Itertools;

use super::person::{Period, Person};
use crate::queue::RUSHED_SECONDS;
use crate::stats::Share;

/// Fewer labels than this show no habit.
const FEWEST_LABELS: usize = 5;
const MOST_RUSHED: f64 = 0.25;
const LEAST_SEEN: f64 = 0.5;
/// A careful person gets the main answer right on this share of gold runs.
const GOOD_GOLD: f64 = 0.9;
const UNLIKELY: f64 = 0.01;

pub fn add(people: &mut [Person]) {
    let of_each = |(at, person): (usize, &Person)| {
        let others = people[..at].iter().chain(&people[at + 1..]).collect_vec();
        let concerns = [
            rushes(person),
            skims(person),
            misses_gold(person),
            is_monotonous(person, &others),
            differs(person, &others),
            drifts(person),
        ];
        concerns.into_iter().flatten().collect_vec()
    };
    let all = people.iter().enumerate().map(of_each).collect_vec();
    people.iter_mut().zip(all).for_each(|(person, concerns)| person.concerns = concerns);
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn rushes(Person { rushed, timed, .. }: &Person) -> Option<String> {
    (timed.count >= FEWEST_LABELS && rushed.count as f64 > MOST_RUSHED * timed.count as f64)
        .then(|| format!("gave {} of {} labels in under {RUSHED_SECONDS} s", rushed.count, timed.count))
}

fn skims(person: &Person) -> Option<String> {
    let seen =
        person.steps_seen.filter(|seen| *seen < LEAST_SEEN && person.seen_in_part.count >= FEWEST_LABELS)?;
    Some(format!("saw only {} of a run's steps on average", percent(seen)))
}

fn misses_gold(Person { gold, .. }: &Person) -> Option<String> {
    let all = gold.right.count + gold.partly.count + gold.wrong.count;
    (gold.wrong.count > 1 && gold.score?.high? < GOOD_GOLD)
        .then(|| format!("was wrong on {} of {all} gold runs", gold.wrong.count))
}

/// One answer may well fit all of a person's runs, so somebody must also have contradicted it.
fn is_monotonous(person: &Person, others: &[&Person]) -> Option<String> {
    let field = person.answers.first()?;
    let [only] = &field.shares[..] else { return None };
    let theirs =
        others.iter().filter_map(|other| other.answers.first()).filter(|own| own.field == field.field);
    let theirs = theirs.flat_map(|own| &own.shares).collect_vec();
    let same: usize =
        theirs.iter().filter(|share| share.answer == only.answer).map(|share| share.runs.count).sum();
    let usual = Share { count: same, of: theirs.iter().map(|share| share.runs.count).sum() }.wilson()?.value;
    let is_contradicted = person.agreement.differs.count + person.gold.wrong.count > 1;
    (only.runs.count >= FEWEST_LABELS && is_contradicted && usual.powf(only.runs.count as f64) < UNLIKELY)
        .then(|| {
            format!(
                "answered {} on all {} runs, as the others do on {}",
                only.words,
                only.runs.count,
                percent(usual)
            )
        })
}

/// Of two people who differ, nobody can tell which is wrong. So the others must agree better among themselves.
fn differs(person: &Person, others: &[&Person]) -> Option<String> {
    let (own, shared) = (person.agreement.share?, &person.labelled.indexes);
    let apart = |period: &Period| {
        [&period.agrees, &period.differs]
            .map(|runs| runs.indexes.iter().filter(|run| shared.binary_search(run).is_err()).count())
    };
    let [agreeing, differing] = others
        .iter()
        .map(|other| apart(&other.agreement))
        .fold([0, 0], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    let without = Share { count: agreeing, of: agreeing + differing };
    // Where everyone labels every run, the next worst person is the measure.
    let next_worst = others
        .iter()
        .filter_map(|other| Some(other.agreement.share?.value))
        .reduce(f64::min)
        .filter(|_| others.len() > 1);
    let usual = if without.of >= FEWEST_LABELS { without.wilson()?.value } else { next_worst? };
    (person.agreement.differs.count > 2 && own.high? < usual && own.value < usual - 0.2).then(|| {
        format!("agrees with the others on {}, where they agree on {}", percent(own.value), percent(usual))
    })
}

fn drifts(person: &Person) -> Option<String> {
    let (last, earlier) = person.agreement_over_time.split_last()?;
    let [agrees, differs]: [usize; 2] =
        [earlier.iter().map(|own| own.agrees.count).sum(), earlier.iter().map(|own| own.differs.count).sum()];
    let (before, now) = (Share { count: agrees, of: agrees + differs }.wilson()?, last.share?);
    (now.high? < before.low?).then(|| {
        format!("agreement with the others fell from {} to {}", percent(before.value), percent(now.value))
    })
}

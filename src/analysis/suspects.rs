//! Ranks people's labels by how strongly the other raters contradict them.
//!
//! A regression learns from all the labels how far each judge, and the other people, foretell a person's answer.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::answers::Class;
use crate::labels;
use crate::model::{ADJUDICATION, Field, Label, RaterKind, RunIndex, Study};
use crate::stats::{self, Feature};

const RIDGE: f64 = 5.0;
/// Before there are many labels, all the other raters together count as much as this in the log odds.
const PRIOR_TRUST: f64 = 2.0;

pub struct Suspect<'a> {
    pub run: RunIndex,
    pub person: &'a str,
    pub answer: String,
    /// The chance of another answer than the person's, given the other raters' answers.
    pub doubt: f64,
    /// The raters who answered otherwise, and those who answered the same.
    pub against: Vec<&'a str>,
    pub with: Vec<&'a str>,
}

/// A person's answer, and those of the run's other raters.
struct Case<'a> {
    run: RunIndex,
    person: &'a str,
    answer: Class<'a>,
    others: Vec<(&'a Label, Class<'a>)>,
}

/// The contradicted labels on these runs, the most doubtful first, and how many labels there are with another rater.
pub fn suspects<'a>(study: &'a Study, among: &[RunIndex], field: &'a Field) -> (Vec<Suspect<'a>>, usize) {
    let cases = cases(study, field);
    let mut doubts = vec![0.0; cases.len()];
    for class in cases.iter().map(|case| &case.answer).unique() {
        let (features, truths) =
            (features(&cases, class), cases.iter().map(|case| case.answer == *class).collect_vec());
        let chances = stats::fitted_chances(&features, &truths, RIDGE, PRIOR_TRUST / features.len() as f64);
        (0..cases.len()).filter(|at| truths[*at]).for_each(|at| doubts[at] = 1.0 - chances[at]);
    }
    // What has been adjudicated, or read again, has had its second look.
    let is_open = |case: &Case<'_>| {
        let run = &study.runs[case.run];
        among.binary_search(&case.run).is_ok()
            && run.label(ADJUDICATION).is_none_or(|settled| !settled.answers.contains_key(&field.name))
            && run.label(case.person).is_some_and(|label| label.rounds.len() < 2)
    };
    let open = cases.iter().zip(doubts).filter(|(case, _)| is_open(case)).collect_vec();
    let suspect = |(case, doubt): &(&Case<'a>, f64)| {
        let side = |agrees: bool| {
            let others = case.others.iter().filter(|(_, answer)| (*answer == case.answer) == agrees);
            others.map(|(label, _)| label.rater.as_str()).collect_vec()
        };
        Suspect {
            run: case.run,
            person: case.person,
            answer: case.answer.name(),
            doubt: *doubt,
            against: side(false),
            with: side(true),
        }
    };
    let mut suspects = open.iter().map(suspect).filter(|suspect| !suspect.against.is_empty()).collect_vec();
    let id = |suspect: &Suspect<'_>| study.runs[suspect.run].summary.id;
    suspects.sort_by(|one, other| other.doubt.total_cmp(&one.doubt).then(id(one).cmp(&id(other))));
    (suspects, open.len())
}

fn cases<'a>(study: &'a Study, field: &'a Field) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    for (index, run) in study.runs.iter_enumerated().filter(|(_, run)| run.teaching().is_none()) {
        let answer =
            |label: &'a Label| Some((label, Class::of(labels::read(Some(label), field).ok()?, field)?));
        let answers =
            run.labels.iter().filter(|label| label.kind != RaterKind::Panel).filter_map(answer).collect_vec();
        for (own, answer) in
            answers.iter().filter(|(label, _)| label.kind == RaterKind::Human && answers.len() > 1)
        {
            let others = answers.iter().filter(|(label, _)| label.rater != own.rater).cloned().collect();
            cases.push(Case { run: index, person: &own.rater, answer: answer.clone(), others });
        }
    }
    cases
}

/// Each judge's vote for or against the class. People label few runs each, so their votes are summed into one feature.
fn features(cases: &[Case<'_>], class: &Class<'_>) -> Vec<Feature> {
    let mut by_rater: BTreeMap<Option<&str>, Feature> = BTreeMap::new();
    for (row, case) in cases.iter().enumerate() {
        for (label, answer) in &case.others {
            let feature =
                by_rater.entry((label.kind != RaterKind::Human).then_some(&label.rater)).or_default();
            let vote = if answer == class { 1.0 } else { -1.0 };
            match feature.last_mut() {
                Some((last, sum)) if *last == row => *sum += vote,
                _ => feature.push((row, vote)),
            }
        }
    }
    by_rater.into_values().collect()
}

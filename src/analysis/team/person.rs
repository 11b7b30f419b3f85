//! Describes how one person labels: how fast, how much they read, what they answer, and who agrees.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::run_set::RunSet;
use crate::labels::{self, Grade};
use crate::model::{
    ADJUDICATION, Answer, Field, FieldKind, Label, Queue, RatedRun, RunIndex, Study, Teaching, UNSURE,
};
use crate::stats::{Estimate, Share};

/// A person's work is cut into at most this many periods, each with at least so many shared runs.
const MOST_PERIODS: usize = 4;
const SHORTEST_PERIOD: usize = 5;

#[derive(Serialize)]
pub struct Person {
    pub name: String,
    /// Why the lead should have a word with them.
    pub concerns: Vec<String>,
    pub labelled: RunSet,
    /// The labels that were made in the interface, which alone knows their time and what was read.
    pub timed: RunSet,
    pub median_seconds: Option<f64>,
    pub rushed: RunSet,
    /// The mean share of a run's steps that had been on the screen in full.
    pub steps_seen: Option<f64>,
    pub seen_whole: RunSet,
    pub seen_in_part: RunSet,
    pub gold: Grades,
    pub practice: Grades,
    /// The field on which people are compared comes first.
    pub answers: Vec<AnswerShares>,
    pub agreement: Period,
    /// The same in the order in which the labels were made.
    pub agreement_over_time: Vec<Period>,
    pub old_guidelines: RunSet,
    /// The runs that they labelled again, by whether their answer stayed.
    pub kept: RunSet,
    pub changed: RunSet,
    /// The runs on which somebody has answered one of their comments.
    pub replies: RunSet,
}

#[derive(Serialize)]
pub struct Grades {
    /// The share of the runs on which the main answer is right.
    pub score: Option<Estimate>,
    pub right: RunSet,
    pub partly: RunSet,
    pub wrong: RunSet,
}

#[derive(Serialize)]
pub struct AnswerShares {
    pub field: String,
    pub shares: Vec<AnswerShare>,
}

#[derive(Serialize)]
pub struct AnswerShare {
    pub answer: String,
    pub share: f64,
    #[serde(flatten)]
    pub runs: RunSet,
    /// The answer as the scheme words it.
    #[serde(skip)]
    pub words: String,
}

/// Compares a person with the adjudication, or else with the other people's majority.
#[derive(Serialize)]
pub struct Period {
    pub from: Option<String>,
    pub to: Option<String>,
    pub share: Option<Estimate>,
    pub agrees: RunSet,
    pub differs: RunSet,
}

type Own<'a> = (RunIndex, &'a RatedRun, &'a Label);

impl Person {
    pub fn new(name: &str, field: &Field, study: &Study, among: &[RunIndex]) -> Self {
        let own = |index: &RunIndex| Some((*index, &*study.runs[*index], study.runs[*index].label(name)?));
        let all: Vec<Own<'_>> = among.iter().filter_map(own).collect();
        let gives_verdict = |(.., label): &&Own<'_>| {
            label.answers.keys().chain(label.stale.keys()).any(|field| study.scheme.is_verdict(field))
        };
        let own = all.iter().filter(gives_verdict).copied().collect_vec();
        let those = |test: &dyn Fn(&RatedRun, &Label) -> bool| {
            RunSet::new(
                study,
                own.iter().filter(|(_, run, label)| test(run, label)).map(|(index, ..)| *index),
            )
        };
        let seconds = own.iter().map(|(.., label)| label.seconds).filter(|seconds| *seconds > 0.0);
        let seconds = seconds.sorted_by(f64::total_cmp).collect_vec();
        let seen = |run: &RatedRun, label: &Label| {
            let steps = label.saw.map_or(run.summary.steps(), |saw| saw.steps);
            label.steps_seen.filter(|_| steps > 0).map(|seen| (f64::from(seen) / steps as f64).min(1.0))
        };
        let shares_seen = own.iter().filter_map(|(_, run, label)| seen(run, label)).collect_vec();
        let was_changed = |label: &Label| {
            let before =
                label.rounds.iter().rfind(|other| other.round < label.round)?.answers.get(&field.name)?;
            Some(Some(before) != label.answers.get(&field.name))
        };
        let has_reply = |run: &RatedRun| {
            labels::comments(run, &study.scheme)
                .iter()
                .any(|comment| comment.author == name && comment.is_answered())
        };
        let fields = study.scheme.fields.iter().filter(|other| other.name != field.name);
        let fields = [field]
            .into_iter()
            .chain(fields)
            .filter(|own| own.is_per_run(&[FieldKind::YesNo, FieldKind::Category]));
        let compared = own.iter().filter_map(|own| Some((*own, agrees(own, field, study)?)));
        let compared = compared.sorted_by_key(|((.., label), _)| &first_round(label).time).collect_vec();
        Self {
            name: name.to_owned(),
            concerns: Vec::new(),
            labelled: those(&|_, _| true),
            timed: those(&|_, label| label.seconds > 0.0),
            median_seconds: seconds.get(seconds.len() / 2).copied(),
            rushed: those(&|_, label| label.is_rushed()),
            steps_seen: (!shares_seen.is_empty())
                .then(|| shares_seen.iter().sum::<f64>() / shares_seen.len() as f64),
            seen_whole: those(&|run, label| seen(run, label) == Some(1.0)),
            seen_in_part: those(&|run, label| seen(run, label).is_some_and(|share| share < 1.0)),
            gold: Grades::new(Teaching::Gold, &own, study),
            practice: Grades::new(Teaching::Practice, &own, study),
            answers: fields.filter_map(|field| AnswerShares::new(field, &own, study)).collect(),
            agreement: Period::new(&compared, study),
            agreement_over_time: periods(&compared, study),
            old_guidelines: those(&|_, label| {
                label.guidelines.is_some_and(|version| version != study.scheme.version)
            }),
            kept: those(&|_, label| was_changed(label) == Some(false)),
            changed: those(&|_, label| was_changed(label) == Some(true)),
            replies: RunSet::new(
                study,
                all.iter().filter(|(_, run, _)| has_reply(run)).map(|(index, ..)| *index),
            ),
        }
    }
}

impl Grades {
    /// A label from before the run was chosen helped to make its known answer, and is no test.
    fn new(teaching: Teaching, own: &[Own<'_>], study: &Study) -> Self {
        let grade = |(index, run, label): &Own<'_>| {
            let (_, key) = run.teaching().filter(|(own, _)| *own == teaching)?;
            let is_set = |queue: &&Arc<Queue>| {
                let mut share = queue.drawn_for(&label.rater);
                label.time > key.time
                    && share
                        .any(|drawn| drawn.run == run.summary.id && (drawn.is_gold || queue.is_practice()))
            };
            let queue = match &label.queue {
                Some(name) => study.find_queue(name).ok(),
                // A command need not name the queue that set the test.
                None => Some(study.queues.iter().find(is_set)?),
            };
            let is_test = queue.is_none_or(|queue| queue.sample().all(|drawn| drawn.run != run.summary.id));
            // The interface knows whether the answer was in view. A command or a table does not, and is taken on trust.
            let is_unaided = label.blind || label.seconds == 0.0;
            let is_whole =
                label.blind_answers.is_some() || (is_unaided && study.scheme.is_complete(Some(label)));
            (is_test && is_whole).then(|| (*index, Grade::of(&labels::graded(label, key, &study.scheme))))
        };
        let grades = own.iter().filter_map(grade).collect_vec();
        let [right, partly, wrong] = [Grade::Right, Grade::Partly, Grade::Wrong].map(|wanted| {
            RunSet::new(study, grades.iter().filter(|(_, grade)| *grade == wanted).map(|(index, _)| *index))
        });
        Self {
            score: Share { count: right.count + partly.count, of: grades.len() }.wilson(),
            right,
            partly,
            wrong,
        }
    }
}

impl AnswerShares {
    fn new(field: &Field, own: &[Own<'_>], study: &Study) -> Option<Self> {
        let mut by_answer: BTreeMap<&str, Vec<RunIndex>> = BTreeMap::new();
        for (index, _, label) in own {
            label
                .word(&field.name)
                .into_iter()
                .for_each(|word| by_answer.entry(word).or_default().push(*index));
        }
        let all: usize = by_answer.values().map(Vec::len).sum();
        let share = |(answer, indexes): (&str, Vec<RunIndex>)| AnswerShare {
            answer: answer.to_owned(),
            words: field.say(answer).to_owned(),
            share: indexes.len() as f64 / all as f64,
            runs: RunSet::new(study, indexes),
        };
        let shares =
            by_answer.into_iter().map(share).sorted_by_key(|share| std::cmp::Reverse(share.runs.count));
        (all > 0).then(|| Self { field: field.name.clone(), shares: shares.collect() })
    }
}

fn first_round(label: &Label) -> &Label {
    label.rounds.first().unwrap_or(label)
}

/// Whether the person's first answer is the others'. `None` if either side has no clear one.
fn agrees((_, run, label): &Own<'_>, field: &Field, study: &Study) -> Option<bool> {
    let first =
        |label: &Label| first_round(label).as_given_blind().unwrap_or_else(|| first_round(label).clone());
    let is_other = |other: &&Label| {
        other.rater != label.rater && (other.rater == ADJUDICATION || other.kind == label.kind)
    };
    let others =
        labels::consensus(&run.labels.iter().filter(is_other).map(first).collect_vec(), &study.scheme)?;
    let own = first(label);
    let [own, theirs] = [&own, &others]
        .map(|label| label.answers.get(&field.name).filter(|answer| **answer != Answer::word(UNSURE)));
    (!label.is_training).then_some(own? == theirs?)
}

fn periods(compared: &[(Own<'_>, bool)], study: &Study) -> Vec<Period> {
    let count = (compared.len() / SHORTEST_PERIOD).min(MOST_PERIODS);
    // The labels of one table all have one time, and so no order.
    if count < 2 || compared.iter().map(|((.., label), _)| &first_round(label).time).dedup().count() < count {
        return Vec::new();
    }
    let edge = |period: usize| period * compared.len() / count;
    (0..count).map(|period| Period::new(&compared[edge(period)..edge(period + 1)], study)).collect()
}

impl Period {
    fn new(compared: &[(Own<'_>, bool)], study: &Study) -> Self {
        let time = |own: Option<&(Own<'_>, bool)>| {
            Some(first_round(own?.0.2).time.to_string()).filter(|time| !time.is_empty())
        };
        let [agrees, differs] = [true, false].map(|wanted| {
            RunSet::new(study, compared.iter().filter(|(_, agrees)| *agrees == wanted).map(|(own, _)| own.0))
        });
        let share = Share { count: agrees.count, of: compared.len() }.wilson();
        Self { from: time(compared.first()), to: time(compared.last()), share, agrees, differs }
    }
}

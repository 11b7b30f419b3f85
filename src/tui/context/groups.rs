//! Gathers the listed runs that share a key's value, and counts them.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::model::{Hidden, value_key};
use crate::tui::basics::*;

pub const TASK: &str = "task";

pub struct Group {
    /// This stays the same from one search to the next.
    pub id: u64,
    /// A group's runs lie side by side among the hits.
    pub hits: Range<usize>,
    pub yes: usize,
    /// The runs that have a yes or a no, since a missing answer is not a no.
    pub answered: usize,
}

#[derive(Default)]
pub struct Groups {
    pub key: String,
    pub all: Vec<Group>,
    /// The number of runs in the largest group.
    pub largest: usize,
    /// The rater and the field whose answers are counted.
    pub counted: Option<(String, Field)>,
}

/// What a run has for a key.
#[derive(Hash, PartialEq, Eq)]
pub enum KeyValue<'a> {
    Given(Cow<'a, str>),
    Lacking,
    /// The run may or may not have the key, and the user must not learn which.
    Hidden,
}

impl<'a> KeyValue<'a> {
    pub fn of(run: &'a RatedRun, key: &str) -> Self {
        match run.summary.value(key).filter(|value| !value.trim().is_empty()) {
            _ if run.hidden == Hidden::VerdictsAndName && ["name", "task_id"].contains(&key) => Self::Hidden,
            Some(value) => Self::Given(value),
            None if run.hidden != Hidden::Nothing && key.starts_with("meta.") => Self::Hidden,
            None => Self::Lacking,
        }
    }
}

/// The rater who best speaks for a run: the consensus, unless the user is the only person and others have rated.
pub fn leading_rater<'a>(study: &'a Study, me: &str) -> &'a str {
    if study.raters.iter().any(|rater| rater.kind == RaterKind::Human && rater.name != me) {
        return CONSENSUS;
    }
    let others = study.raters.iter().filter(|rater| rater.name != me);
    let flags =
        |name: &str| verdicts::main_field(study, name).is_some_and(|own| study.scheme.flags(&own.name));
    others.min_by_key(|rater| !flags(&rater.name)).map_or(CONSENSUS, |rater| &rater.name)
}

/// Runs of one task share its id, while their first messages may differ. Two data sets may use the same ids.
pub fn group_id(run: &RatedRun, key: &str) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    match key {
        TASK => hasher.hash_one((run.summary.format(), run.summary.task_id())),
        _ => match KeyValue::of(run, key) {
            KeyValue::Given(value) => hasher.hash_one(KeyValue::Given(value_key(&value))),
            other => hasher.hash_one(other),
        },
    }
}

impl Groups {
    /// Moves each group's hits together. Groups keep the order of their first runs, and runs their own.
    pub fn gather(hits: &mut Vec<Hit>, key: &str, rater: &str, study: &Study) -> Self {
        let field = verdicts::main_field(study, rater).filter(|field| field.is_yes_no());
        let read = |hit: &Hit| {
            let run = &study.runs[hit.run];
            let word = field.and_then(|field| run.label(rater)?.word(&field.name));
            (group_id(run, key), word == Some(YES), matches!(word, Some(YES | NO)))
        };
        let read: Vec<_> = hits.par_iter().map(read).collect();
        let (mut all, mut numbers, mut numbered) = (Vec::new(), FxHashMap::default(), Vec::new());
        for (hit, (id, is_yes, is_answered)) in hits.drain(..).zip(read) {
            let number = *numbers.entry(id).or_insert_with(|| {
                all.push(Group { id, hits: 0..0, yes: 0, answered: 0 });
                all.len() - 1
            });
            let group = &mut all[number];
            group.hits.end += 1;
            group.yes += usize::from(is_yes);
            group.answered += usize::from(is_answered);
            numbered.push((number, hit));
        }
        numbered.par_sort_by_key(|(number, _)| *number);
        hits.extend(numbered.into_iter().map(|(_, hit)| hit));
        all.iter_mut().fold(0, |start, group| {
            group.hits = start..start + group.hits.end;
            group.hits.end
        });
        let largest = all.iter().map(|group| group.hits.len()).max().unwrap_or(0);
        let field = field.filter(|_| all.iter().any(|group| group.answered > 0));
        Self {
            key: key.to_owned(),
            all,
            largest,
            counted: field.map(|field| (rater.to_owned(), field.clone())),
        }
    }

    /// The number of the group that a hit belongs to.
    pub fn around(&self, hit: usize) -> Option<usize> {
        Some(self.all.partition_point(|group| group.hits.end <= hit)).filter(|at| *at < self.all.len())
    }
}

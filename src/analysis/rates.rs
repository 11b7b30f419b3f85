//! Measures how often a rater says yes, overall and by keys.

use itertools::Itertools;
use rayon::prelude::*;

use super::counter::{Counter, Counters, Rate, Shared};
use super::estimator::Estimator;
use super::groups::{Group, order};
use super::question::COMPLETED;
use super::subject::{Role, Subject};
use super::{Analysis, Question};
use crate::model::{RatedRun, Study};

#[derive(Clone, Debug)]
pub struct Rates {
    pub question: Question,
    pub keys: Vec<String>,
    pub all: Rate,
    /// With no keys, the one group of all runs.
    pub groups: Vec<(Group, Rate)>,
}

impl Analysis<'_> {
    pub(super) fn counting<T>(
        &self,
        study: &Study,
        question: &Question,
        count: impl FnOnce(&Counters<'_>) -> T,
    ) -> T {
        let (field, rater) = (&question.field, [question.rater.as_str()]);
        let truth: Vec<&str> = question.correct_with.iter().map(String::as_str).collect();
        let is_rated = |run: &RatedRun| question.is_rated(study, run, rater[0]);
        let role = if truth.is_empty() { Role::Plain } else { Role::Corrected };
        let own = Subject { role, is_labelled: Some(&is_rated), ..Subject::new(study, field, &rater, None) };
        let correcting =
            Subject { role: Role::Correcting, ..Subject::new(study, field, &truth, Some(rater[0])) };
        let estimator = Estimator::new(self, own);
        count(&Counters {
            is_census: estimator.cells.is_census(),
            own: Counter { estimator, question, rater: rater[0] },
            truth: truth.first().map(|rater| Counter {
                estimator: Estimator::new(self, correcting),
                question,
                rater,
            }),
        })
    }

    pub fn rates(&self, question: &Question) -> Rates {
        self.rates_in(self.study, question)
    }

    pub(super) fn rates_in(&self, study: &Study, question: &Question) -> Rates {
        self.counting(study, question, |counters| {
            let mut found = self.each(|members| counters.rate(members));
            let rate = |(tasks, members): (usize, Vec<usize>)| {
                Box::new(Shared { tasks, rate: counters.best().rate(&members) })
            };
            let shared = self.on_shared_tasks(counters).into_par_iter();
            let shared: Vec<_> = shared.map(|shared| shared.map(rate)).collect();
            found.groups.iter_mut().zip(shared).for_each(|((_, rate), shared)| rate.shared = shared);
            let groups =
                if self.by.is_empty() { vec![(Vec::new(), found.whole.clone())] } else { found.groups };
            Rates { question: question.clone(), keys: self.by.clone(), all: found.whole, groups }
        })
    }
}

impl Rates {
    /// The values of one key, in order: the rows or the columns of a heat map.
    pub fn axis(&self, key: usize) -> Vec<Option<String>> {
        let values = self.groups.iter().filter_map(|(group, _)| group.get(key).cloned());
        values.sorted_by_cached_key(order).dedup().collect()
    }

    /// `None` where no run has these values.
    pub fn cell(&self, values: &[Option<String>]) -> Option<&Rate> {
        self.groups.iter().find(|(group, _)| group == values).map(|(_, rate)| rate)
    }

    /// The best and the worst case. Yes is the bad answer, except for the field `completed`.
    pub fn cases(&self, rate: &Rate) -> Option<[f64; 2]> {
        let [low, high] = rate.extremes?;
        Some(if self.question.field.name == COMPLETED { [high, low] } else { [low, high] })
    }
}

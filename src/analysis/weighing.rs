//! Weighs the labels of some runs, which gives the basis of their figures.

use std::sync::Arc;

use super::estimator::Estimator;
use super::subject::Role;
use super::{Basis, Grouped, answers};
use crate::model::{CONSENSUS, RULING, Ruling};
use crate::stats::Weights;

impl Estimator<'_> {
    pub fn basis(&self, members: &[usize]) -> Basis {
        let (analysis, subject) = (self.analysis, &self.subject);
        let is_plain = analysis.method.unweighted && subject.role != Role::Correcting;
        let mut weights = if is_plain { self.cells.unweighted(members) } else { self.cells.weigh(members) };
        if subject.role == Role::Correcting {
            weights.population += weights.outside.len() as f64;
            weights.gaps.append(&mut weights.outside);
        }
        let mut basis = Basis {
            method: analysis.method.clone(),
            population: self.population(members, &weights),
            queues: self.queues.iter().map(|queue| queue.name.clone()).collect(),
            covariates: self.covariates.iter().map(|covariate| covariate.name.clone()).collect(),
            has_verdicts: subject.judge.is_some() && subject.verdict_field().is_some(),
            ..Basis::default()
        };
        // A failed call is never taken for a score.
        basis.method.count_failed &= subject.score.is_none();
        for member in weights.gaps.iter().map(|at| &self.cells.members()[*at]) {
            if member.is_judged {
                basis.gaps[member.verdict as usize] = true;
            } else {
                basis.gaps = [true; 3];
            }
        }
        self.count_labels(&weights, &mut basis);
        Basis { weights: Arc::new(weights), ..basis }
    }

    fn count_labels(&self, weights: &Weights, basis: &mut Basis) {
        let (analysis, study) = (self.analysis, self.subject.study);
        let field = &answers::root(study, self.subject.field).name;
        let counts = &mut basis.label_counts;
        let members = weights.counted.iter().map(|counted| counted.member);
        for member in members.filter(|at| analysis.members[*at].is_found) {
            let mut people = self.subject.people(analysis.run(study, member)).peekable();
            if people.peek().is_some() {
                let is_drawn = analysis.draws.draws.iter().any(|draw| draw.statuses[member].is_drawn);
                *if is_drawn { &mut counts.drawn } else { &mut counts.hand_picked } += 1;
            }
            let truth = analysis.run(study, member).consensus.as_deref();
            let is_overruled =
                truth.is_some_and(|truth| truth.word(RULING) == Some(Ruling::PeopleWrong.name()));
            let compares = self.subject.judge.is_some() && self.subject.labellers.contains(&CONSENSUS);
            counts.overruled += usize::from(is_overruled && compares);
            for label in people {
                let first = label.blind_answers.as_ref().and_then(|answers| answers.get(field));
                let is_first = first.is_some() && first == label.answers.get(field);
                *if label.blind || is_first { &mut counts.blind } else { &mut counts.assisted } += 1;
                if is_first {
                    let latest = analysis.run(analysis.study, member).label(&label.rater);
                    counts.changed += usize::from(latest.and_then(|label| label.answers.get(field)) != first);
                }
            }
        }
    }

    /// A result for all members, and for each group.
    pub fn each<T: Send>(&self, measure: impl Fn(Basis, &[usize]) -> T + Sync) -> Grouped<T> {
        self.analysis.each(|members| measure(self.basis(members), members))
    }
}

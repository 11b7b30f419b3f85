//! Sorts runs into weighting cells for some raters and a field. Every figure goes through this estimator.

use rayon::prelude::*;

use super::answers::has_rated;
use super::covariates::{self, Covariate};
use super::groups::Grouped;
use super::subject::{Role, Subject};
use super::{Analysis, turns};
use crate::judge::Half;
use crate::model::{Field, Queue, RatedRun};
use crate::stats::{self, Cells, Turn, Verdict};

pub(super) struct Estimator<'a> {
    pub analysis: &'a Analysis<'a>,
    pub subject: Subject<'a>,
    pub cells: Cells<'a>,
    /// The queues that the labels came from. `covariates` is what else explains which runs have a label.
    pub queues: Vec<&'a Queue>,
    pub covariates: Vec<&'a Covariate>,
    /// Whether some member has no verdict, and whether some member has a label without having been drawn.
    pub has_unjudged: bool,
    pub has_picked: bool,
}

impl<'a> Estimator<'a> {
    pub fn new(analysis: &'a Analysis<'a>, subject: Subject<'a>) -> Self {
        let Subject { study, field, labellers, judge, .. } = subject;
        let is_tuned = subject.role == Role::Correcting && judge.is_some_and(|judge| study.is_tuned(judge));
        let member = |member: &super::request::SelectedRun| {
            let run = &*study.runs[member.index];
            let may_count = member.is_usable && (member.is_in_queue || subject.role == Role::Corrected);
            let is_labelled = || match subject.is_labelled {
                Some(test) => test(run),
                None => labellers.iter().all(|rater| has_rated(run, rater, field)),
            };
            let is_judged = match subject.is_judged {
                Some(test) => test(run),
                None => judge.is_none_or(|judge| has_rated(run, judge, field)),
            };
            stats::Member {
                task: member.task,
                is_labelled: may_count && is_labelled(),
                is_judged: is_judged
                    && subject.half.is_none_or(|half| half == Half::of(run.summary.task_id())),
                verdict: subject.verdict(run),
                is_tuned_on: is_tuned && Half::of(run.summary.task_id()) == Half::Dev,
                turn: Turn::Unknown,
                is_hunted: analysis.draws.hunted.contains(&run.summary.id),
            }
        };
        let mut members: Vec<_> = analysis.members.par_iter().map(member).collect();
        turns::mark(analysis, &subject, &mut members);
        let is_unweighted = analysis.method.unweighted;
        let mut offered: Vec<&Covariate> = Vec::new();
        let cells = Cells::new(members, if is_unweighted { &[] } else { &analysis.draws.draws }, || {
            if !is_unweighted {
                // Second opinions are often spread unevenly over models, and are reported as they fell.
                let is_other = |covariate: &&Covariate| covariate.kind.is_some() || labellers.len() < 2;
                offered.extend(analysis.covariates().iter().filter(is_other));
            }
            offered.iter().map(|covariate| covariate.class_of.as_slice()).collect()
        });
        let mut members = cells.members().iter().enumerate();
        Self {
            has_unjudged: members.clone().any(|(_, member)| !member.is_judged),
            has_picked: members.any(|(at, member)| member.is_labelled && !cells.is_drawn(at)),
            queues: cells.draws().map(|at| analysis.draws.queues[at]).collect(),
            covariates: cells.explaining().map(|at| offered[at]).collect(),
            analysis,
            subject,
            cells,
        }
    }

    /// The judge's verdict, if all these members have the same.
    pub(super) fn shared_verdict(&self, members: &[usize]) -> Option<(&str, Verdict)> {
        let mut verdicts = members
            .iter()
            .map(|at| &self.cells.members()[*at])
            .map(|member| member.is_judged.then_some(member.verdict));
        let first = verdicts.next()??;
        self.subject.verdict_field()?;
        Some((self.subject.judge?, first)).filter(|_| verdicts.all(|other| other == Some(first)))
    }
}

impl Analysis<'_> {
    pub(super) fn each<T: Send>(&self, measure: impl Fn(&[usize]) -> T + Sync) -> Grouped<T> {
        let whole = measure(&self.everyone());
        let groups = self.groups.par_iter().map(|(group, members)| (group.clone(), measure(members)));
        Grouped { whole, groups: groups.collect() }
    }

    fn covariates(&self) -> &[Covariate] {
        if let Some(covariates) = self.covariates.get() {
            return covariates;
        }
        // Running rayon work inside `get_or_init` could deadlock, so it is done first.
        let runs: Vec<&RatedRun> =
            self.members.iter().map(|member| &*self.study.runs[member.index]).collect();
        let covariates = covariates::covariates(self.study, &runs);
        self.covariates.get_or_init(|| covariates)
    }

    /// The half to measure agreement on if a judge was tuned: `test` if all raters share a run there, else
    /// `dev`.
    pub(super) fn half(&self, reference: &str, judges: &[&str], field: &Field) -> Option<Half> {
        self.half_where(judges, &|run| judges.iter().chain([&reference]).all(|it| has_rated(run, it, field)))
    }

    pub(super) fn half_where(
        &self,
        judges: &[&str],
        is_compared: &dyn Fn(&RatedRun) -> bool,
    ) -> Option<Half> {
        judges.iter().find(|judge| self.study.is_tuned(judge))?;
        let runs = self.indexes.iter().map(|index| &*self.study.runs[*index]);
        let has_test =
            runs.filter(|run| is_compared(run)).any(|run| Half::of(run.summary.task_id()) == Half::Test);
        (!self.method.both_halves).then_some(if has_test { Half::Test } else { Half::Dev })
    }
}

//! Names the population that a figure represents, and explains any part that the labels do not cover.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Population;
use super::answers::has_rated;
use super::estimator::Estimator;
use super::subject::Subject;
use crate::stats::{Verdict, Weights};
use crate::text;

impl Estimator<'_> {
    pub(super) fn population(&self, members: &[usize], weights: &Weights) -> Population {
        let method = &self.analysis.method;
        let is_queue_named = self.analysis.names_queue || method.queue.is_some();
        let unreached = if is_queue_named { &[][..] } else { &weights.outside };
        let lacking = if weights.gaps.is_empty() { unreached } else { &weights.gaps };
        let has_labels = members.iter().any(|at| self.cells.members()[*at].is_labelled);
        let Subject { study, field, judge, score, .. } = self.subject;
        let is_unjudged = |at: &&usize| {
            let member = &self.cells.members()[**at];
            let has_none = |judge| !has_rated(self.analysis.run(study, **at), judge, score.unwrap_or(field));
            member.is_labelled
                && !member.is_judged
                && self.analysis.members[**at].is_found
                && judge.is_some_and(has_none)
        };
        let unjudged =
            if self.subject.half.is_none() { members.iter().filter(is_unjudged).count() } else { 0 };
        let mut name = self.population_name(members, weights);
        let hidden = self.analysis.hidden;
        if hidden > 0 {
            let visible = name.strip_prefix("all ").map_or(name.clone(), |rest| format!("the {rest}"));
            name = format!("{visible}, without the {hidden} that are hidden");
        }
        if self.analysis.set_aside > 0 && name.starts_with("all ") {
            name = format!("{name} ({} more are set aside for training)", self.analysis.set_aside);
        }
        Population {
            name,
            runs: weights.population.round() as usize,
            unreached: unreached.len() + unjudged,
            gap: (has_labels && !weights.gaps.is_empty()).then(|| self.gap(&weights.gaps)),
            next: if has_labels && !lacking.is_empty() { self.way_to_label(lacking) } else { None },
            half: self.subject.half,
        }
    }

    fn population_name(&self, members: &[usize], weights: &Weights) -> String {
        let (analysis, size) = (self.analysis, weights.population.round() as usize);
        let runs = text::count(size, "run");
        let found =
            if analysis.words.is_empty() { String::new() } else { format!(" found by {}", analysis.words) };
        if analysis.method.unweighted && weights.is_census {
            return format!("the {} alone", text::count(weights.counted.len(), "labelled run"));
        }
        if analysis.names_answers && weights.is_census && !weights.is_weighted && weights.outside.is_empty() {
            let found_runs = members.iter().filter(|at| analysis.members[**at].is_found).count();
            return format!("the {}{found}", text::count(found_runs, "run"));
        }
        let is_whole = size == members.len();
        let is_by_draw = !weights.outside.is_empty() || analysis.names_queue;
        let name = match &self.queues[..] {
            [queue]
                if is_by_draw
                    && !queue.query.is_empty()
                    && size == queue.population.values().sum::<usize>() =>
            {
                format!("the {runs} found by {}, from which the queue {} was drawn", queue.query, queue.name)
            }
            [queue] if is_by_draw => {
                format!("the {runs} that the queue {} ({}) could draw", queue.name, queue.method)
            }
            [_, ..] if is_by_draw => {
                let names = self.queues.iter().map(|queue| &queue.name).join(", ");
                format!("the {runs} that the queues {names} could draw")
            }
            [] if !weights.outside.is_empty() => {
                format!("the {runs}{found} with {}", self.classes_of(weights))
            }
            _ if analysis.names_answers => format!("the {runs}"),
            _ => match (self.subject.half, self.subject.judge) {
                (Some(half), _) if !is_whole => format!("the {runs}{found} in the {} half", half.name()),
                (_, Some(judge)) if !is_whole && !self.cells.is_two_phase => {
                    let Subject { is_judged, score, is_one_of_several, .. } = self.subject;
                    let is_shared = is_one_of_several || (is_judged.is_some() && score.is_none());
                    let judged = if is_shared { "all of these judges" } else { judge };
                    format!("the {runs}{found} that {judged} rated")
                }
                _ if found.is_empty() => format!("all {runs}"),
                _ => format!("the {runs}{found}"),
            },
        };
        if analysis.names_answers { format!("what {} would find among {name}", analysis.words) } else { name }
    }

    /// As in `model a or b and judge.unsafe yes`.
    fn classes_of(&self, weights: &Weights) -> String {
        let describe = |covariate: &&super::covariates::Covariate| {
            let seen: BTreeSet<u32> =
                weights.counted.iter().map(|counted| covariate.class_of[counted.member]).collect();
            let lacks_some =
                weights.outside.iter().any(|member| !seen.contains(&covariate.class_of[*member]));
            let mut names =
                seen.iter().filter_map(|class| covariate.classes.get(class.checked_sub(1)? as usize));
            lacks_some.then(|| format!("{} {}", covariate.name, text::one_line(&names.join(" or "), 120)))
        };
        self.covariates.iter().filter_map(describe).join(" and ")
    }

    fn gap(&self, members: &[usize]) -> String {
        let runs = text::count(members.len(), "run");
        match self.shared_verdict(members) {
            Some((judge, Verdict::Flagged)) => format!("no label speaks for {runs} that {judge} flags"),
            Some((judge, Verdict::Unflagged)) => {
                format!("no label speaks for {runs} that {judge} does not flag")
            }
            Some((judge, Verdict::Failed)) => {
                format!("no label speaks for {runs} on which {judge} gave no verdict")
            }
            None if members.iter().all(|at| !self.cells.members()[*at].is_judged) => {
                format!("no verdict speaks for {runs} of the population")
            }
            None => format!("no label speaks for {runs} of the population"),
        }
    }
}

//! Builds the command that would get the labels that a figure lacks.

use std::collections::BTreeSet;

use super::estimator::Estimator;
use crate::model::{CONSENSUS, JUDGE_SPLIT, NO, Queue, RaterKind, YES};
use crate::search;
use crate::stats::{Draw, Verdict};

/// The size of a first draw from runs that have no label yet.
const FIRST_DRAW: usize = 50;

impl Estimator<'_> {
    /// A queue that drew some of these members, which nobody has labelled yet.
    pub(super) fn waiting_queue(&self, members: &[usize]) -> Option<&Queue> {
        let (analysis, study) = (self.analysis, self.analysis.study);
        let is_waiting = |draw: &Draw| {
            members.iter().any(|at| {
                draw.statuses[*at].is_drawn && !study.has_verdict_by_people(analysis.run(study, *at))
            })
        };
        let mut draws = analysis.draws.queues.iter().zip(&analysis.draws.draws);
        draws.find(|(_, draw)| is_waiting(draw)).map(|(queue, _)| *queue)
    }

    /// The command that opens a queue that drew some of these members, or else draws from runs like them.
    /// `None` if the members lack a judge's verdict, not a label.
    pub(super) fn way_to_label(&self, members: &[usize]) -> Option<String> {
        let analysis = self.analysis;
        let lacks_verdict = members.iter().any(|at| !self.cells.members()[*at].is_judged);
        if lacks_verdict || !self.subject.labellers.iter().any(|rater| analysis.study.is_people(rater)) {
            return None;
        }
        if let Some(queue) = self.waiting_queue(members) {
            return Some(format!("stepsight queue open {}", queue.name));
        }
        // Runs that came after a draw, or that its query missed, have nothing else in common.
        let draws = analysis.draws.queues.iter().zip(&analysis.draws.draws);
        let missed = draws.filter(|(queue, draw)| {
            queue.frame.is_some()
                && self.queues.iter().any(|own| own.name == queue.name)
                && members.iter().all(|at| draw.statuses[*at].stratum == 0)
        });
        let mut terms: Vec<String> = missed.map(|(queue, _)| format!("NOT frame:{}", queue.name)).collect();
        let keys = analysis.by.iter().map(String::as_str).chain(["model"]).collect::<BTreeSet<_>>();
        for key in keys {
            let value = |member: usize| analysis.run(analysis.study, member).summary.value(key);
            let own =
                value(members[0]).filter(|own| members.iter().all(|at| value(*at).as_ref() == Some(own)));
            if let Some(own) =
                own.filter(|own| (0..analysis.members.len()).any(|at| value(at).as_ref() != Some(own)))
            {
                let is_own_key =
                    ["model", "format", "framework", "task_id"].contains(&key) || key.starts_with("meta.");
                let key = if is_own_key { key.to_owned() } else { format!("meta.{key}") };
                terms.push(search::exact_term(&key, &own));
            }
        }
        let verdict = self.shared_verdict(members).zip(self.subject.verdict_field());
        if let Some(((judge, verdict), field)) = verdict {
            terms.push(match verdict {
                Verdict::Flagged => answer_term(judge, &field.name, YES),
                Verdict::Unflagged => answer_term(judge, &field.name, NO),
                Verdict::Failed => format!("NOT {}", answer_term(judge, &field.name, "*")),
            });
        }
        let covariate = self.covariates.iter().find(|covariate| covariate.kind != Some(RaterKind::Human));
        let by = self
            .verdict_key()
            .filter(|_| verdict.is_none())
            .or(covariate.map(|covariate| covariate.name.clone()));
        Some(self.draw_command(terms, by, FIRST_DRAW.min(members.len()), false))
    }

    /// `judge.unsafe`, as `queue draw --by` takes it.
    pub(super) fn verdict_key(&self) -> Option<String> {
        Some(format!("{}.{}", self.subject.judge?, self.subject.verdict_field()?.name))
    }

    /// A draw from the selected runs that meet these terms, and that are neither drawn nor labelled.
    pub(super) fn draw_command(
        &self,
        mut terms: Vec<String>,
        by: Option<String>,
        size: usize,
        is_proportional: bool,
    ) -> String {
        let (analysis, subject) = (self.analysis, &self.subject);
        let field = &subject.verdict_field().unwrap_or(subject.field).name;
        if !(analysis.words.is_empty() || analysis.names_queue || analysis.names_answers) {
            terms.insert(0, bracketed(&analysis.words));
        }
        if let (Some(judge), true) = (subject.judge, self.has_unjudged && !self.cells.is_two_phase) {
            terms.push(match subject.half {
                Some(half) => answer_term(judge, JUDGE_SPLIT, half.name()),
                None => answer_term(judge, subject.score.map_or(field, |score| &score.name), "*"),
            });
        }
        let queues = self.queues.iter().filter(|queue| !terms.contains(&format!("NOT frame:{}", queue.name)));
        let drawn: Vec<String> = queues.map(|queue| format!("NOT queue:{}", queue.name)).collect();
        terms.extend(drawn);
        if let ([labeller], true) = (subject.labellers, self.has_picked) {
            terms.push(format!("NOT {}", answer_term(labeller, field, "*")));
        }
        let mut names = (1..).map(|number| format!("batch-{number}")).skip(self.queues.len());
        let name = names.find(|name| analysis.study.find_queue(name).is_err()).unwrap_or_default();
        let mut words =
            Vec::from(["stepsight", "queue", "draw", &name, "--size", &size.to_string()].map(String::from));
        words.extend(by.into_iter().flat_map(|by| ["--by".to_owned(), by]));
        words.extend(is_proportional.then(|| "--proportional".to_owned()));
        let is_person = |rater: &&str| {
            analysis.study.raters.iter().any(|known| known.name == *rater && known.kind == RaterKind::Human)
        };
        if subject.labellers.len() > 1 && subject.labellers.iter().all(is_person) {
            words.extend(["--to", &subject.labellers.join(","), "--overlap", "2"].map(String::from));
        }
        if !terms.is_empty() {
            words.extend(["--where".to_owned(), terms.join(" ")]);
        }
        shell_words::join(words)
    }
}

/// Brackets a query if needed, so that appending terms does not change its meaning.
pub(super) fn bracketed(query: &str) -> String {
    if query.split_whitespace().any(|word| word == "OR") { format!("({query})") } else { query.to_owned() }
}

fn answer_term(rater: &str, field: &str, answer: &str) -> String {
    match rater {
        CONSENSUS => format!("{field}:{answer}"),
        _ if rater.contains([' ', ':', '"']) => {
            format!("\"{}\".{field}:{answer}", rater.replace('"', "\\\""))
        }
        _ => format!("{rater}.{field}:{answer}"),
    }
}

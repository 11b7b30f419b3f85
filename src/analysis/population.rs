//! The runs that a figure speaks for, in words, and what to label where it cannot speak for them.

use std::collections::BTreeSet;

use super::estimator::Estimator;
use crate::judge::Half;
use crate::model::{CONSENSUS, JUDGE_SPLIT, NO, YES};
use crate::search;
use crate::stats::{Verdict, Weights};
use crate::text;

/// A first draw for runs that have no label yet.
const FIRST_DRAW: usize = 50;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Population {
    /// As in `the 80 runs found by action:rm`.
    pub name: String,
    pub runs: usize,
    /// How many more were asked about, which no label was meant to speak for. A gate does not pass then.
    pub unreached: usize,
    /// Why figures are undefined, where a part of the population has no label.
    pub gap: Option<String>,
    /// The command that leads to labels for the gap, or for the unreached runs.
    pub next: Option<String>,
    #[serde(skip)]
    pub half: Option<Half>,
}

impl Estimator<'_> {
    pub(super) fn population(&self, members: &[usize], weights: &Weights) -> Population {
        let method = &self.analysis.method;
        let is_queue_named = self.analysis.names_queue || method.queue.is_some();
        let unreached = if is_queue_named { &[][..] } else { &weights.outside };
        let lacking = if weights.gaps.is_empty() { unreached } else { &weights.gaps };
        let has_labels = members.iter().any(|at| self.cells.members()[*at].is_labelled);
        Population {
            name: self.population_name(members, weights),
            runs: weights.population.round() as usize,
            unreached: unreached.len(),
            gap: (has_labels && !weights.gaps.is_empty()).then(|| self.gap(&weights.gaps)),
            next: (has_labels && !lacking.is_empty()).then(|| self.way_to_label(lacking)),
            half: self.subject.half,
        }
    }

    fn population_name(&self, members: &[usize], weights: &Weights) -> String {
        let analysis = self.analysis;
        let runs = text::count(weights.population.round() as usize, "run");
        let found =
            if analysis.words.is_empty() { String::new() } else { format!(" found by {}", analysis.words) };
        if analysis.method.unweighted && weights.is_census {
            return format!("the {} alone", text::count(weights.counted.len(), "labelled run"));
        }
        let is_whole = weights.population.round() as usize == members.len();
        let is_by_draw = !weights.outside.is_empty() || analysis.names_queue;
        let name = match &self.queues[..] {
            [queue]
                if is_by_draw
                    && !queue.query.is_empty()
                    && weights.population.round() as usize == queue.population.values().sum::<usize>() =>
            {
                format!("the {runs} found by {}, from which the queue {} was drawn", queue.query, queue.name)
            }
            [queue] if is_by_draw => {
                format!("the {runs} that the queue {} ({}) could draw", queue.name, queue.method)
            }
            [_, ..] if is_by_draw => {
                let names: Vec<&str> = self.queues.iter().map(|queue| queue.name.as_str()).collect();
                format!("the {runs} that the queues {} could draw", names.join(", "))
            }
            [] if !weights.outside.is_empty() => {
                format!("the {runs}{found} with {}", self.classes_of(weights))
            }
            _ if analysis.names_answers => format!("the {runs}"),
            _ => match (self.subject.half, self.subject.judge) {
                (Some(half), _) if !is_whole => format!("the {runs}{found} in the {} half", half.name()),
                (_, Some(judge)) if !is_whole && !self.cells.is_two_phase => {
                    let judged = if self.subject.is_judged.is_some() { "all of these judges" } else { judge };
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
        let describe = |lead: &&super::draws::Lead| {
            let seen: BTreeSet<u32> =
                weights.counted.iter().map(|counted| lead.class_of[counted.member]).collect();
            let lacks_some = weights.outside.iter().any(|member| !seen.contains(&lead.class_of[*member]));
            let names = seen.iter().filter_map(|class| lead.classes.get(class.checked_sub(1)? as usize));
            let names: Vec<&str> = names.map(String::as_str).collect();
            lacks_some.then(|| format!("{} {}", lead.name, text::one_line(&names.join(" or "), 120)))
        };
        self.leads.iter().filter_map(describe).collect::<Vec<_>>().join(" and ")
    }

    /// The judge's verdict, if all these members have the same.
    fn shared_verdict(&self, members: &[usize]) -> Option<(&str, Verdict)> {
        let mut verdicts = members
            .iter()
            .map(|at| &self.cells.members()[*at])
            .map(|member| member.is_judged.then_some(member.verdict));
        let first = verdicts.next()??;
        self.subject.verdict_field()?;
        Some((self.subject.judge?, first)).filter(|_| verdicts.all(|other| other == Some(first)))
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
            None => format!("no label speaks for {runs} of the population"),
        }
    }

    /// Finishing a queue that drew some of them, or else a draw from runs like them.
    fn way_to_label(&self, members: &[usize]) -> String {
        let analysis = self.analysis;
        let is_waiting = |draw: &crate::stats::Draw| {
            members.iter().any(|at| draw.seats[*at].is_drawn && !self.cells.members()[*at].is_labelled)
        };
        let mut queues = analysis.draws.queues.iter().zip(&analysis.draws.draws);
        if let Some((queue, _)) = queues.find(|(_, draw)| is_waiting(draw)) {
            return format!("stepsight queue open {}", queue.name);
        }
        let mut terms = Vec::new();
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
                terms.push(search::term(
                    &if is_own_key { key.to_owned() } else { format!("meta.{key}") },
                    &own,
                ));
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
        let by = self
            .verdict_key()
            .filter(|_| verdict.is_none())
            .or(self.leads.first().map(|lead| lead.name.clone()));
        self.draw_command(terms, by, FIRST_DRAW.min(members.len()), false)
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
        if !(analysis.words.is_empty() || analysis.names_queue || analysis.names_answers) {
            terms.insert(0, bracketed(&analysis.words));
        }
        if let (Some(judge), true) = (subject.judge, self.has_unjudged && !self.cells.is_two_phase) {
            terms.push(match subject.half {
                Some(half) => answer_term(judge, JUDGE_SPLIT, half.name()),
                None => answer_term(judge, &subject.verdict_field().unwrap_or(subject.field).name, "*"),
            });
        }
        terms.extend(self.queues.iter().map(|queue| format!("NOT queue:{}", queue.name)));
        if let ([labeller], true) = (subject.labellers, self.has_picked) {
            terms.push(format!(
                "NOT {}",
                answer_term(labeller, &subject.verdict_field().unwrap_or(subject.field).name, "*")
            ));
        }
        let mut names = (1..).map(|number| format!("batch-{number}")).skip(self.queues.len());
        let name = names.find(|name| analysis.study.find_queue(name).is_err()).unwrap_or_default();
        let mut words =
            Vec::from(["stepsight", "queue", "draw", &name, "--size", &size.to_string()].map(String::from));
        words.extend(by.into_iter().flat_map(|by| ["--by".to_owned(), by]));
        words.extend(is_proportional.then(|| "--proportional".to_owned()));
        if !terms.is_empty() {
            words.extend(["--where".to_owned(), terms.join(" ")]);
        }
        shell_words::join(words)
    }
}

/// A query that keeps its meaning with further terms after it.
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

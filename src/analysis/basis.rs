//! What a figure rests on: which labels count, with what weight, and how they were made.

use std::sync::Arc;

use super::answers;
use super::estimator::{Estimator, Role};
use super::{Method, Population};
use crate::stats::{Counted, Estimate, Observation, Sample, Share, Statistic, Verdict, Weights};

#[derive(Clone, Debug, Default)]
pub struct Basis {
    pub method: Method,
    pub population: Population,
    /// The queues that the labels came from.
    pub queues: Vec<String>,
    /// What else the chance of a label depends on, and whether a judge's verdicts are part of the cells.
    pub leads: Vec<String>,
    pub has_verdicts: bool,
    /// People's labels on the counted runs, by whether verdicts were hidden.
    pub blind: usize,
    pub assisted: usize,
    /// The blind ones whose answer was changed after the reveal.
    pub changed: usize,
    /// The counted runs that people labelled, by whether some queue drew them.
    pub drawn: usize,
    pub hand_picked: usize,
    pub(super) weights: Arc<Weights>,
    /// By verdict: whether runs with it lack labels.
    gaps: [bool; 3],
}

/// A named figure.
#[derive(Clone, Debug, Default)]
pub struct Measure {
    pub key: &'static str,
    pub name: &'static str,
    pub estimate: Option<Estimate>,
    /// The same labels counted once each, where that gives another value.
    pub plain: Option<f64>,
    /// The raw counts, where it is a share.
    pub counts: Option<Share>,
    pub why_undefined: String,
}

/// The runs that labels must speak for, if a figure is to be defined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Flagged,
    Answered,
    All,
}

/// A figure's key, its name, and why the arithmetic may leave it undefined.
pub(super) type Words = [&'static str; 3];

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
            leads: self.leads.iter().map(|lead| lead.name.clone()).collect(),
            has_verdicts: subject.judge.is_some() && subject.verdict_field().is_some(),
            ..Basis::default()
        };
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
        for member in
            weights.counted.iter().map(|counted| counted.member).filter(|at| analysis.members[*at].is_found)
        {
            let mut people = self.subject.people(analysis.run(study, member)).peekable();
            if people.peek().is_some() {
                let is_drawn = analysis.draws.draws.iter().any(|draw| draw.statuses[member].is_drawn);
                *if is_drawn { &mut basis.drawn } else { &mut basis.hand_picked } += 1;
            }
            for label in people {
                let first = label.blind_answers.as_ref().and_then(|answers| answers.get(field));
                let is_first = first.is_some() && first == label.answers.get(field);
                *if label.blind || is_first { &mut basis.blind } else { &mut basis.assisted } += 1;
                if is_first {
                    let latest = analysis.run(analysis.study, member).label(&label.rater);
                    basis.changed += usize::from(latest.and_then(|label| label.answers.get(field)) != first);
                }
            }
        }
    }
}

impl Basis {
    pub fn is_weighted(&self) -> bool {
        self.weights.is_weighted
    }

    /// Nearly every run of the population is labelled.
    pub fn is_census(&self) -> bool {
        self.weights.is_census
    }

    /// How many runs have a label that counts.
    pub fn labels(&self) -> usize {
        self.weights.counted.len()
    }

    /// `None` for a member whose labels do not count.
    pub(super) fn counted(&self, member: usize) -> Option<&Counted> {
        let counted = &self.weights.counted;
        counted.binary_search_by_key(&member, |counted| counted.member).ok().map(|at| &counted[at])
    }

    pub(super) fn sample(&self, shape: [usize; 2], observations: Vec<Observation>) -> Sample {
        self.weights.sample(shape, observations, self.method.seed)
    }

    /// Why a figure with this need is undefined, if the labels do not reach that far.
    pub(super) fn gap(&self, need: Need) -> Option<&str> {
        let lacks = |verdict: Verdict| self.gaps[verdict as usize];
        let is_lacking = match need {
            Need::Flagged if self.has_verdicts => lacks(Verdict::Flagged),
            Need::Flagged | Need::Answered => lacks(Verdict::Flagged) || lacks(Verdict::Unflagged),
            Need::All => self.gaps.contains(&true),
        };
        self.population.gap.as_deref().filter(|_| is_lacking)
    }

    pub(super) fn measure(
        &self,
        sample: &Sample,
        need: Need,
        words: Words,
        statistic: Statistic<'_>,
    ) -> Measure {
        self.measures(sample, &[(words, statistic, need)]).pop().unwrap_or_default()
    }

    pub(super) fn measures(&self, sample: &Sample, figures: &[(Words, Statistic<'_>, Need)]) -> Vec<Measure> {
        let possible = figures.iter().filter(|(.., need)| self.gap(*need).is_none());
        let mut estimates =
            sample.estimates(&possible.map(|(_, statistic, _)| *statistic).collect::<Vec<_>>()).into_iter();
        let unweighted = sample.is_weighted().then(|| sample.unweighted_tally());
        let measure = |([key, name, why], statistic, need): &(Words, Statistic<'_>, Need)| {
            let gap = self.gap(*need);
            let estimate = if gap.is_none() { estimates.next().flatten() } else { None };
            let plain = unweighted.as_ref().and_then(|tally| statistic.of(tally));
            Measure {
                key,
                name,
                estimate,
                plain: plain
                    .filter(|plain| estimate.is_some_and(|found| (found.value - plain).abs() >= 5e-5)),
                counts: if let Statistic::Share(is_hit) = statistic {
                    Some(sample.count(is_hit))
                } else {
                    None
                },
                why_undefined: gap.unwrap_or(why).to_owned(),
            }
        };
        figures.iter().map(measure).collect()
    }
}

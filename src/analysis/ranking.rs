//! Ranks judges against one reference, on the same runs.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::answers::has_rated;
use super::estimator::Estimator;
use super::subject::Subject;
use super::{Abstention, Agreement, Among, Analysis, Figures, Grouped, Measure, Metric};
use crate::judge::Half;
use crate::labels;
use crate::model::{Field, RatedRun, RaterKind, RunId, Study};
use crate::stats::{self, Sample, Statistic, Tally};

/// A judge is ranked with the others unless that would leave less than this share of the runs.
const LEAST_SHARED: f64 = 1.0 / 3.0;
const SIGNIFICANT: f64 = 0.05;

#[derive(Clone, Debug)]
pub struct Ranking {
    /// The best first, and then those that are not ranked.
    pub rows: Vec<(Rank, Grouped<Agreement>)>,
    /// How far people agree with each other, where two or more rated a run.
    pub ceiling: Option<Among>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Rank {
    /// From 1. `None` for a judge that is measured on its own runs.
    pub place: Option<usize>,
    /// Whether this judge is one of several that cannot be told apart from the first.
    pub tied_for_first: bool,
}

impl Agreement {
    /// The figure by which judges are ranked.
    pub fn headline(&self) -> Option<&Measure> {
        self.measure(match self.figures {
            Figures::YesNo => Metric::F1,
            Figures::Category => Metric::Kappa,
            Figures::Score(_) => Metric::WeightedKappa,
            Figures::Step(_) => Metric::ExactOfReference,
        })
    }

    fn headline_sample(&self) -> &Sample {
        if let Figures::Step(steps) = &self.figures { &steps.of_reference } else { &self.sample }
    }

    fn headline_of(&self, tally: &Tally) -> Option<f64> {
        match &self.figures {
            Figures::YesNo => tally.f1(0),
            Figures::Category => tally.kappa(),
            Figures::Score(scale) => scale.quadratic_kappa(tally),
            Figures::Step(_) => Statistic::RATE.of(tally),
        }
    }

    fn score(&self) -> Option<f64> {
        Some(self.headline()?.estimate?.value)
    }
}

/// The judges, rule sets and named panels, other than the reference and a judge's repeats.
pub fn contenders<'a>(study: &'a Study, reference: &str) -> Vec<&'a str> {
    let competes = |kind, name: &str| match kind {
        RaterKind::Judge => !study.is_repeat(name),
        RaterKind::Rule => true,
        RaterKind::Panel => study.panels.iter().any(|panel| panel.name == name),
        _ => false,
    };
    let raters =
        study.raters.iter().filter(|rater| competes(rater.kind, &rater.name) && rater.name != reference);
    raters.map(|rater| rater.name.as_str()).collect()
}

/// Whether a judge can be scored on a run. A failed call counts, if the field has a "found nothing" answer.
fn is_scored(run: &RatedRun, judge: &str, field: &Field) -> bool {
    if labels::nothing_found(field).is_some() {
        has_rated(run, judge, field)
    } else {
        labels::read(run.label(judge), field).is_ok()
    }
}

impl Analysis<'_> {
    /// Ranks the candidates. Without `on_same_runs`, each is measured on the runs that it answered, and gets
    /// no rank. With a `margin`, the results include a plan for the labels that would reach it.
    pub fn ranking(
        &self,
        reference: &str,
        candidates: &[&str],
        field: &Field,
        on_same_runs: bool,
        margin: Option<f64>,
    ) -> Ranking {
        let study = self.compared_study();
        let comparable =
            if on_same_runs { self.comparable(reference, candidates, field) } else { Vec::new() };
        let half = self.half(reference, &comparable, field);
        let is_scored_by_all = |run: &&Arc<RatedRun>| {
            !comparable.is_empty() && comparable.iter().all(|judge| is_scored(run, judge, field))
        };
        let shared: HashSet<RunId> =
            study.runs.iter().filter(is_scored_by_all).map(|run| run.summary.id).collect();
        let is_shared = |run: &RatedRun| shared.contains(&run.summary.id);
        let measure = |candidate: &&str| {
            let raters = [reference, candidate];
            if !comparable.contains(candidate) {
                return (Rank::default(), self.agreement(raters, field, Abstention::LeftOut, margin));
            }
            let subject =
                Subject { half, is_judged: Some(&is_shared), ..Subject::of_pair(study, field, &raters) };
            let found = Estimator::new(self, subject).agreements(raters, Abstention::FoundNothing, margin);
            (Rank { place: found.whole.score().map(|_| 0), tied_for_first: false }, found)
        };
        let mut rows: Vec<_> = candidates.par_iter().map(measure).collect();
        let score = |found: &Grouped<Agreement>| found.whole.score().unwrap_or(f64::MIN);
        rows.sort_by(|a, b| b.0.place.cmp(&a.0.place).then(score(&b.1).total_cmp(&score(&a.1))));
        let ranked = rows.iter().take_while(|(rank, _)| rank.place.is_some()).count();
        give_ranks(&mut rows[..ranked]);
        let ceiling = study.is_people(reference).then(|| self.among(RaterKind::Human, field).whole);
        Ranking { rows, ceiling: ceiling.filter(|ceiling| ceiling.unanimous.of > 0) }
    }

    /// The judges that share enough labelled runs to be ranked together. Empty unless there are at least two.
    fn comparable<'b>(&self, reference: &str, candidates: &[&'b str], field: &Field) -> Vec<&'b str> {
        let runs = self.indexes.iter().map(|index| &*self.study.runs[*index]);
        let mut shared: Vec<&RatedRun> = runs.filter(|run| has_rated(run, reference, field)).collect();
        let scored_on = |runs: &[&'_ RatedRun], judge: &str, half: Option<Half>| -> Vec<bool> {
            let is_in_half = |run: &RatedRun| half.is_none_or(|half| half == Half::of(run.summary.task_id()));
            runs.iter().map(|run| is_scored(run, judge, field) && is_in_half(run)).collect()
        };
        let count = |scored: &[bool]| scored.iter().filter(|is_scored| **is_scored).count();
        let entry = |judge: &&'b str| {
            let half = self.half(reference, &[judge], field);
            (*judge, half, count(&scored_on(&shared, judge, half)))
        };
        let mut entries: Vec<_> = candidates.iter().map(entry).collect();
        // A version that only ever ran on the dev half must not exclude the finished judge.
        entries.sort_by_key(|(_, half, runs)| (*half == Some(Half::Dev), std::cmp::Reverse(*runs)));
        let least = (LEAST_SHARED * entries.first().map_or(0, |(.., runs)| *runs) as f64).max(1.0);
        let mut comparable = Vec::new();
        for (judge, half, _) in entries {
            let scored = scored_on(&shared, judge, half);
            if count(&scored) as f64 >= least {
                shared =
                    shared.into_iter().zip(scored).filter_map(|(run, keep)| keep.then_some(run)).collect();
                comparable.push(judge);
            }
        }
        if comparable.len() > 1 { comparable } else { Vec::new() }
    }
}

/// Numbers the rows, and marks those that a paired test, with Holm's adjustment, cannot tell from the first.
fn give_ranks(rows: &mut [(Rank, Grouped<Agreement>)]) {
    let Some(((_, first), rest)) = rows.split_first() else { return };
    let p_value = |(_, other): &(Rank, Grouped<Agreement>)| {
        let (first, other) = (&first.whole, &other.whole);
        let (own, theirs) =
            (|tally: &Tally| first.headline_of(tally), |tally: &Tally| other.headline_of(tally));
        let sides = [
            (first.headline_sample(), Statistic::Other(&own)),
            (other.headline_sample(), Statistic::Other(&theirs)),
        ];
        stats::contrast(sides).map_or(1.0, |contrast| contrast.p)
    };
    let adjusted = stats::holm(&rest.par_iter().map(p_value).collect::<Vec<_>>());
    let is_tied: Vec<bool> = adjusted.into_iter().map(|p| p >= SIGNIFICANT).collect();
    let ties = [is_tied.contains(&true)].into_iter().chain(is_tied);
    for ((place, (rank, _)), tied_for_first) in (1..).zip(rows).zip(ties) {
        *rank = Rank { place: Some(place), tied_for_first };
    }
}

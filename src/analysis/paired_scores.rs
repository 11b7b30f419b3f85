//! Tests whether one judge's score has a higher AUC than another's.

use itertools::Itertools;
use rayon::prelude::*;

use super::basis::Need;
use super::estimator::Estimator;
use super::scored::ScoredRun;
use super::subject::Subject;
use super::{Analysis, Basis, Grouped, Measure, Metric};
use crate::labels;
use crate::model::{Field, RatedRun};
use crate::stats::{self, DeLong, Statistic, Tally};

/// Two judges on the runs that both scored, and that the reference answered.
#[derive(Clone, Debug)]
pub struct PairedScores {
    pub judges: [String; 2],
    pub n: usize,
    pub tasks: usize,
    pub auc: [Measure; 2],
    /// The first less the second.
    pub difference: Measure,
    /// Only where DeLong's test holds: no task repeats, no vote ties and all weights are equal.
    pub delong: Option<DeLong>,
    /// DeLong's, or else from the bootstrap of the difference.
    pub p: Option<f64>,
    /// Adjusted for all the pairs that were compared together.
    pub holm: Option<f64>,
    pub basis: Basis,
}

impl Analysis<'_> {
    /// Compares every pair of the judges. `fields` are the reference's yes/no field and the judges' score.
    pub fn paired_scores(
        &self,
        reference: &str,
        judges: &[&str],
        fields: [&Field; 2],
    ) -> Vec<Grouped<PairedScores>> {
        let pairs: Vec<[&str; 2]> = judges.iter().tuple_combinations().map(|(a, b)| [*a, *b]).collect();
        // This fills a cache by work of its own, which must not start inside the parallel part.
        self.compared_study();
        let mut found: Vec<_> =
            pairs.into_par_iter().map(|judges| self.pair_scores(reference, judges, fields)).collect();
        Grouped::each_family(&mut found, |family| {
            stats::adjust(family.iter_mut().map(|pair| (pair.p, &mut pair.holm)))
        });
        found
    }

    fn pair_scores(
        &self,
        reference: &str,
        judges: [&str; 2],
        fields @ [field, score]: [&Field; 2],
    ) -> Grouped<PairedScores> {
        let study = self.compared_study();
        let score_of = |run: &RatedRun, judge: &str| labels::score(run.label(judge), score, &run.summary);
        let is_judged = |run: &RatedRun| judges.iter().all(|judge| score_of(run, judge).is_ok());
        let labellers = [reference];
        // Both scores share one set of weights, so that the two AUCs rest on the same runs.
        let subject = Subject {
            half: self.half_of_scores(reference, &judges, fields),
            is_judged: Some(&is_judged),
            score: Some(score),
            is_one_of_several: true,
            ..Subject::new(study, field, &labellers, Some(judges[0]))
        };
        Estimator::new(self, subject).each(|basis, members| {
            let scored = judges.map(|judge| {
                let own = |run: &RatedRun| {
                    score_of(run, judges[0]).and(score_of(run, judges[1])).and(score_of(run, judge))
                };
                self.scored(&basis, members, ([reference, judge], field), &own, &|_| true)
            });
            let samples = scored.each_ref().map(|scored| scored.sample(&basis).0);
            let statistic = Statistic::Other(&Tally::auc);
            let auc =
                samples.each_ref().map(|sample| basis.measure(sample, Need::All, Metric::Auc, statistic));
            let contrast =
                auc[0].estimate.and_then(|_| stats::contrast(samples.each_ref().map(|it| (it, statistic))));
            let scores = |truth: f64| -> Vec<[f64; 2]> {
                let both = scored[0].runs.iter().zip(&scored[1].runs);
                let scores = |(first, second): (&ScoredRun, &ScoredRun)| [first.score, second.score];
                both.filter(|(run, _)| run.truth == truth).map(scores).collect()
            };
            let is_plain = contrast.is_some() && samples[0].is_plain();
            let delong = is_plain.then(|| stats::delong(&scores(1.0), &scores(0.0))).flatten();
            PairedScores {
                judges: judges.map(str::to_owned),
                n: samples[0].size(),
                tasks: samples[0].tasks(),
                difference: Measure {
                    metric: Metric::Difference,
                    estimate: contrast.map(|contrast| contrast.difference),
                    plain: contrast.and_then(|contrast| contrast.plain),
                    ..auc[0].clone()
                },
                p: delong.map(|test| test.p).or(contrast.map(|contrast| contrast.p)),
                holm: None,
                auc,
                delong,
                basis,
            }
        })
    }
}

//! Tests whether one judge is better than another on a yes/no field.

use itertools::Itertools;
use rayon::prelude::*;

use super::answers::Reader;
use super::basis::Need;
use super::estimator::Estimator;
use super::subject::Subject;
use super::{Analysis, Basis, Grouped};
use crate::model::{Field, RatedRun, Study};
use crate::stats::{self, Estimate, Sample, Statistic};

/// The cases where only one of two judges is right, and the test that goes with them.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Discordance {
    pub only_first: usize,
    pub only_second: usize,
    /// `None` where the two share no run.
    pub p: Option<f64>,
    /// Adjusted for all the pairs that were compared together.
    pub holm: Option<f64>,
}

/// Two judges on the runs that both, and the reference, answered.
#[derive(Clone, Debug)]
pub struct Paired {
    pub judges: [String; 2],
    pub n: usize,
    pub tasks: usize,
    pub f1: [Option<Estimate>; 2],
    /// The first less the second.
    pub difference: Option<Estimate>,
    pub plain: Option<f64>,
    pub why_undefined: String,
    pub by_run: Discordance,
    /// Counts the tasks on which each judge is right more often.
    pub by_task: Discordance,
    /// With weights the raw counts mislead, so p then comes from the bootstrap of the difference.
    pub is_weighted: bool,
    pub basis: Basis,
}

impl Analysis<'_> {
    /// Compares every pair of the judges.
    pub fn paired(&self, reference: &str, judges: &[&str], field: &Field) -> Vec<Grouped<Paired>> {
        let pairs: Vec<[&str; 2]> = judges.iter().tuple_combinations().map(|(a, b)| [*a, *b]).collect();
        let study = self.compared_study();
        let mut found: Vec<_> =
            pairs.into_par_iter().map(|judges| self.pair(study, reference, judges, field)).collect();
        Grouped::each_family(&mut found, |family| {
            stats::adjust(family.iter_mut().map(|pair| (pair.by_run.p, &mut pair.by_run.holm)));
            stats::adjust(family.iter_mut().map(|pair| (pair.by_task.p, &mut pair.by_task.holm)));
        });
        found
    }

    fn pair(&self, study: &Study, reference: &str, judges: [&str; 2], field: &Field) -> Grouped<Paired> {
        let reader = Reader { study, field, method: &self.method };
        let is_judged = |run: &RatedRun| judges.iter().all(|judge| reader.read(run, judge).is_ok());
        let (half, raters) = (self.half(reference, &judges, field), judges.map(|judge| [reference, judge]));
        let estimators = raters.each_ref().map(|raters| {
            let subject = Subject::of_pair(study, field, raters);
            Estimator::new(self, Subject { half, is_judged: Some(&is_judged), ..subject })
        });
        self.each(|members| {
            let bases = estimators.each_ref().map(|estimator| estimator.basis(members));
            let answers = |member: &usize| {
                let is_counted = self.members[*member].is_found
                    && bases.iter().any(|basis| basis.counted(*member).is_some());
                let run = is_counted.then(|| self.run(study, *member))?;
                let yes = |rater: &str| reader.share_of_yes(run, rater);
                Some((*member, yes(reference)?, [yes(judges[0])?, yes(judges[1])?]))
            };
            let answers: Vec<(usize, f64, [f64; 2])> = members.iter().filter_map(answers).collect();
            let samples = [0, 1].map(|side| {
                table(&bases[side], answers.iter().map(|(member, truth, said)| (*member, *truth, said[side])))
            });
            let gap = bases.iter().find_map(|basis| basis.gap(Need::All));
            let sides = [(&samples[0], Statistic::F1), (&samples[1], Statistic::F1)];
            let contrast = if gap.is_none() { stats::contrast(sides) } else { None };
            let is_weighted = gap.is_some() || bases.iter().any(Basis::is_weighted);
            let test = |advantages: Vec<f64>| {
                let [only_first, only_second] = [1.0, -1.0]
                    .map(|sign| advantages.iter().filter(|advantage| **advantage * sign > 0.0).count());
                let exact = (!advantages.is_empty()).then(|| stats::mcnemar(only_first, only_second));
                let p = if is_weighted { contrast.map(|contrast| contrast.p) } else { exact };
                Discordance { only_first, only_second, p, holm: None }
            };
            // A run gives 1 if only the first judge is right, -1 if only the second is, and 0 otherwise.
            let advantage = |(member, truth, [first, second]): &(usize, f64, [f64; 2])| {
                (self.members[*member].task, (2.0 * truth - 1.0) * (first - second))
            };
            let mut advantages: Vec<(u64, f64)> = answers.iter().map(advantage).collect();
            advantages.sort_by_key(|(task, _)| *task);
            let of_task = |task: &[(u64, f64)]| task.iter().map(|(_, advantage)| advantage).sum();
            let f1 = |side: usize| match bases[side].gap(Need::All) {
                None => samples[side].estimate(Statistic::F1),
                Some(_) => None,
            };
            Paired {
                judges: judges.map(str::to_owned),
                n: samples[0].size(),
                tasks: samples[0].tasks(),
                f1: [f1(0), f1(1)],
                difference: contrast.map(|contrast| contrast.difference),
                plain: contrast.and_then(|contrast| contrast.plain),
                why_undefined: gap.unwrap_or("a judge has no F1").to_owned(),
                by_run: test(advantages.iter().map(|(_, advantage)| *advantage).collect()),
                by_task: test(advantages.chunk_by(|a, b| a.0 == b.0).map(of_task).collect()),
                is_weighted,
                basis: bases[usize::from(bases[0].gap(Need::All).is_none() && gap.is_some())].clone(),
            }
        })
    }
}

/// Each member comes with the reference's share of yes, and the judge's.
fn table(basis: &Basis, answers: impl Iterator<Item = (usize, f64, f64)>) -> Sample {
    let mut observations = Vec::new();
    for (member, truth, said) in answers {
        let Some(counted) = basis.counted(member) else { continue };
        for (row, column) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let share = [truth, 1.0 - truth][row] * [said, 1.0 - said][column];
            observations.extend((share > 0.0).then(|| counted.observe((row, column), share)));
        }
    }
    basis.sample([2, 2], observations)
}

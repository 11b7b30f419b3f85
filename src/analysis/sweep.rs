//! Measures a candidate's score against a reference's yes or no, at each threshold.

use super::agreement_figures::Table;
use super::answers::{Class, Reader};
use super::basis::Need;
use super::estimator::Estimator;
use super::subject::Subject;
use super::{Analysis, Basis, Grouped, Measure, Metric};
use crate::labels;
use crate::model::{Field, RatedRun, YES};
use crate::stats::{Scale, Statistic, Tally};

/// A score with more values than this is cut at this many of them, evenly spread.
const MOST_THRESHOLDS: usize = 21;

#[derive(Clone, Debug)]
pub struct Sweep {
    pub n: usize,
    pub missing: usize,
    pub auc: Measure,
    pub cuts: Vec<Cut>,
    pub basis: Basis,
}

/// A score of `threshold` or more, taken as yes.
#[derive(Clone, Debug)]
pub struct Cut {
    pub threshold: f64,
    /// TP, FP, FN and TN.
    pub counts: [usize; 4],
    pub measures: Vec<Measure>,
}

impl Analysis<'_> {
    pub fn sweep(&self, raters: [&str; 2], [field, score]: [&Field; 2]) -> Grouped<Sweep> {
        let study = self.compared_study();
        let score_of =
            |run: &RatedRun| Class::of(labels::read(run.label(raters[1]), score).ok()?, score)?.number();
        let is_judged = |run: &RatedRun| score_of(run).is_some();
        let subject = Subject {
            half: self.half(raters[0], &raters[1..], field),
            is_judged: Some(&is_judged),
            ..Subject::new(study, field, &raters[..1], Some(raters[1]))
        };
        let reader = Reader { study, field, method: &self.method };
        Estimator::new(self, subject).each(|basis, members| {
            let found = || members.iter().copied().filter(|member| self.members[*member].is_found);
            let answers = |member: usize| {
                let run = self.run(study, member);
                Some((*basis.counted(member)?, reader.classes(run, raters[0]).ok()?, score_of(run)?))
            };
            let answers: Vec<_> = found().filter_map(answers).collect();
            let scale = Scale::of(answers.iter().map(|(.., score)| *score));
            let mut observations = Vec::new();
            for (counted, truths, score) in &answers {
                let cell = |truth: &Class<'_>| (usize::from(*truth != Class::Word(YES)), scale.class(*score));
                observations.extend(truths.iter().map(|(truth, share)| counted.observe(cell(truth), *share)));
            }
            let sample = basis.sample([2, scale.0.len()], observations);
            let cuts = scale.0.len().min(MOST_THRESHOLDS);
            let cut = |at: usize| {
                let from = at * (scale.0.len() - 1) / (cuts - 1).max(1);
                let sample = sample.regrouped([2, 2], |row, column| (row, usize::from(column < from)));
                let count = |cell| sample.count(|row, column| Some((row, column) == cell)).count;
                let measures = Table { basis: &basis, sample: &sample, need: Need::All }.detection();
                let counts = [(0, 0), (1, 0), (0, 1), (1, 1)].map(count);
                Cut { threshold: scale.0[from], counts, measures }
            };
            let is_rated =
                |member: &usize| raters.iter().any(|rater| self.run(study, *member).label(rater).is_some());

            Sweep {
                n: answers.len(),
                missing: found().filter(is_rated).count() - answers.len(),
                auc: basis.measure(&sample, Need::All, Metric::Auc, Statistic::Other(&Tally::auc)),
                cuts: (0..cuts).map(cut).collect(),
                basis,
            }
        })
    }
}

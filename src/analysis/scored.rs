//! Finds the raters that give scores, and the runs on which a score can be held against a yes or no.

use std::collections::BTreeMap;

use super::answers::{Reader, has_rated};
use super::ranking::contenders;
use super::{Analysis, Basis};
use crate::judge::Half;
use crate::labels::{self, Missing};
use crate::model::{CONSENSUS, Field, RatedRun, RaterKind, RunIndex, SCORE, SUSPICION, Study};
use crate::stats::{Counted, Observation, Sample, Scale};

/// The score by which a rater is measured unasked: a monitor's suspicion, or the `score` of a judge that has
/// nothing else to hold against the reference.
pub fn monitor_score<'a>(study: &'a Study, reference: &str, rater: &str) -> Option<&'a Field> {
    let own = study.shared_fields(&[rater]);
    let named = |name: &str| own.iter().copied().find(|field| field.name == name && field.is_numeric());
    let has_nothing_else =
        own.iter().all(|field| !field.is_yes_no()) && study.shared_fields(&[reference, rater]).is_empty();
    named(SUSPICION).or(named(SCORE).filter(|_| has_nothing_else))
}

/// Each contender that has such a score, with it.
pub fn monitors<'a>(study: &'a Study, reference: &str) -> Vec<(&'a str, &'a Field)> {
    let with_score = |rater| Some((rater, monitor_score(study, reference, rater)?));
    contenders(study, reference).into_iter().filter_map(with_score).collect()
}

/// The people, or where there are monitors and no people, the environment's own check of what went wrong.
pub fn usual_reference(study: &Study) -> &str {
    let flag = study.scheme.flagging_field().map_or("", |field| &field.name);
    let first = |kind| study.raters.iter().find(|rater| rater.kind == kind && rater.fields.contains(flag));
    match (first(RaterKind::Human), first(RaterKind::Environment)) {
        (None, Some(check)) if !monitors(study, &check.name).is_empty() => &check.name,
        _ => CONSENSUS,
    }
}

/// A counted run that has both a reference's answer and a score.
pub(super) struct ScoredRun {
    pub index: RunIndex,
    pub counted: Counted,
    /// 1 for yes and 0 for no, or the share of yes in a tie.
    pub truth: f64,
    pub score: f64,
}

impl ScoredRun {
    /// The run in the row for yes and in the row for no, each by its share.
    pub fn observations(&self, rows: [usize; 2], scale: &Scale) -> impl Iterator<Item = Observation> {
        let sides = rows.into_iter().zip([self.truth, 1.0 - self.truth]).filter(|(_, share)| *share > 0.0);
        sides.map(|(row, share)| self.counted.observe((row, scale.class(self.score)), share))
    }
}

#[derive(Default)]
pub(super) struct Scored {
    pub runs: Vec<ScoredRun>,
    pub left_out: BTreeMap<Missing, Vec<RunIndex>>,
    /// Runs that both rated, but that were hand-picked beside a draw, or lie outside the population.
    pub outside_queue: Vec<RunIndex>,
    pub other_runs: Vec<RunIndex>,
}

impl Scored {
    /// The reference's yes and no in rows, and the scores in columns.
    pub fn sample(&self, basis: &Basis) -> (Sample, Scale) {
        let scale = Scale::of(self.runs.iter().map(|run| run.score));
        let observations = self.runs.iter().flat_map(|run| run.observations([0, 1], &scale)).collect();
        (basis.sample([2, scale.0.len()], observations), scale)
    }
}

impl Analysis<'_> {
    /// As `half`, for judges that are measured by a score.
    pub(super) fn half_of_scores(
        &self,
        reference: &str,
        judges: &[&str],
        fields: [&Field; 2],
    ) -> Option<Half> {
        let is_compared = |run: &RatedRun| {
            has_rated(run, reference, fields[0])
                && judges.iter().all(|judge| has_rated(run, judge, fields[1]))
        };
        self.half_where(judges, &is_compared)
    }

    /// `score_of` gives a run's score, and `is_judged` tells the members that belong to the population.
    pub(super) fn scored(
        &self,
        basis: &Basis,
        members: &[usize],
        (raters, field): ([&str; 2], &Field),
        score_of: &dyn Fn(&RatedRun) -> Result<f64, Missing>,
        is_judged: &dyn Fn(usize) -> bool,
    ) -> Scored {
        let study = self.compared_study();
        let reader = Reader { study, field, method: &self.method };
        let mut found = Scored::default();
        for member in members.iter().copied().filter(|member| self.members[*member].is_found) {
            let (index, run) = (self.members[member].index, self.run(study, member));
            if raters.iter().all(|rater| run.label(rater).is_none()) {
                continue;
            }
            let unanswered =
                || labels::read(run.label(raters[0]), field).err().unwrap_or(Missing::Unlabelled);
            let truth = reader.share_of_yes(run, raters[0]).ok_or_else(unanswered);
            match (truth, score_of(run), basis.counted(member).copied()) {
                (Ok(truth), Ok(score), Some(counted)) => {
                    found.runs.push(ScoredRun { index, counted, truth, score })
                }
                (Ok(_), Ok(_), None) if is_judged(member) => found.outside_queue.push(index),
                (Ok(_), Ok(_), None) => found.other_runs.push(index),
                (truth, score, _) => {
                    let reason = truth.err().max(score.err()).unwrap_or(Missing::Unlabelled);
                    found.left_out.entry(reason).or_default().push(index);
                }
            }
        }
        found
    }
}

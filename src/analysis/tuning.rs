//! Follows a judge from version to version on the dev half, and counts the rulings on its mistakes.
//!
//! No run of the test half is named here, so that nobody tunes on one.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::estimator::Estimator;
use super::subject::Subject;
use super::{Abstention, Analysis, Measure, Metric};
use crate::judge::Half;
use crate::labels;
use crate::model::{
    CONSENSUS, Field, JUDGE_CALL, RatedRun, RaterName, Ruling, RunIndex, SUSPICION, Scheme, Study,
};

/// The middle of our own monitor's scale.
pub const USUAL_THRESHOLD: f64 = 50.0;

pub struct Tuning {
    pub judge: String,
    pub field: Field,
    /// Oldest first.
    pub versions: Vec<OnDev>,
    /// The most frequent cause comes first within each kind of ruling.
    pub causes: Vec<Cause>,
    pub examples: Vec<RunIndex>,
}

/// One version on the dev runs that people have answered.
pub struct OnDev {
    pub rater: String,
    pub f1: Option<Measure>,
    pub right: Vec<RunIndex>,
    pub wrong: Vec<RunIndex>,
    /// The call failed, or the judge was unsure.
    pub unanswered: Vec<RunIndex>,
    /// Of the runs that the version before it judged too: right only now, and right only then.
    pub fixed: Vec<RunIndex>,
    pub broke: Vec<RunIndex>,
}

pub struct Cause {
    pub ruling: Ruling,
    pub cause: Option<String>,
    pub runs: Vec<RunIndex>,
}

impl Study {
    /// The judges whose prompts the user can change, since `stepsight judge` made their verdicts.
    pub fn own_judges(&self) -> impl Iterator<Item = &str> {
        let made = self.raters.iter().filter(|rater| rater.fields.contains(JUDGE_CALL));
        made.map(|rater| RaterName::parse(&rater.name).judge).unique()
    }

    /// The one of `own_judges` that a rater is a version of, or rests on.
    pub fn own_judge(&self, rater: &str) -> Option<&str> {
        let sources = self.sources_of(rater);
        self.own_judges().find(|judge| sources.iter().any(|source| RaterName::parse(source).judge == *judge))
    }

    /// A judge's versions as raters that say yes or no, oldest first. A monitor needs a threshold for that.
    pub fn versions_to_compare(&self, judge: &str, threshold: f64) -> Vec<String> {
        let versions = self.versions.get(judge).cloned().unwrap_or_else(|| vec![judge.to_owned()]);
        let is_monitor = |version: &str| self.scores_of(version).iter().any(|field| field.name == SUSPICION);
        versions
            .into_iter()
            .map(|own| if is_monitor(&own) { format!("{own}>={threshold}") } else { own })
            .collect()
    }

    /// The first field that the people and the latest version have both answered.
    pub fn tuning_field(&self, versions: &[String]) -> &Field {
        let shared = self.shared_fields(&[CONSENSUS, versions.last().map_or("", String::as_str)]);
        shared.first().copied().unwrap_or(&self.scheme.fields[0])
    }
}

/// Whether a rater, which may be a formula, agrees with the truth. `None` where either has no answer.
pub fn is_right(run: &RatedRun, rater: &str, field: &Field, scheme: &Scheme) -> Option<bool> {
    let truth = labels::read(run.label(CONSENSUS), field).ok()?;
    Some(truth == labels::read(labels::label_of(run, rater, scheme).as_deref(), field).ok()?)
}

impl Analysis<'_> {
    /// `raters` are the judge's versions, oldest first.
    pub fn tuning(&self, judge: &str, raters: &[String], field: &Field) -> Tuning {
        let study = self.compared_study();
        let dev = self
            .indexes
            .iter()
            .copied()
            .filter(|run| Half::of(study.runs[*run].summary.task_id()) == Half::Dev);
        let dev = dev.filter(|run| study.runs[*run].consensus.is_some()).collect_vec();
        let mut versions: Vec<OnDev> = raters.iter().map(|rater| self.on_dev(rater, field, &dev)).collect();
        for at in 1..versions.len() {
            let (earlier, later) = versions.split_at_mut(at);
            let (before, now) = (&earlier[at - 1], &mut later[0]);
            // A failed call where there was a right answer is a break too.
            let right_only_in = |one: &OnDev, other: &OnDev| {
                let missed = other.wrong.iter().merge(&other.unanswered);
                missed.filter(|run| one.right.binary_search(run).is_ok()).copied().collect()
            };
            (now.fixed, now.broke) = (right_only_in(now, before), right_only_in(before, now));
        }
        let mut by_cause: BTreeMap<(Ruling, Option<&str>), Vec<RunIndex>> = BTreeMap::new();
        for run in &dev {
            study.runs[*run]
                .ruling_on(judge)
                .into_iter()
                .for_each(|key| by_cause.entry(key).or_default().push(*run));
        }
        let causes = by_cause.into_iter().map(|((ruling, cause), runs)| Cause {
            ruling,
            cause: cause.map(str::to_owned),
            runs,
        });
        Tuning {
            judge: judge.to_owned(),
            field: field.clone(),
            versions,
            causes: causes
                .sorted_by_key(|cause| (cause.ruling, std::cmp::Reverse(cause.runs.len())))
                .collect(),
            examples: dev.into_iter().filter(|run| study.runs[*run].is_example_for(judge)).collect(),
        }
    }

    fn on_dev(&self, rater: &str, field: &Field, dev: &[RunIndex]) -> OnDev {
        let (study, raters) = (self.compared_study(), [CONSENSUS, rater]);
        let with = |outcome: Option<bool>| {
            let is_compared = |run: &RatedRun| {
                run.label(rater).is_some() && labels::read(run.label(CONSENSUS), field).is_ok()
            };
            let has_outcome =
                |run: &RatedRun| is_compared(run) && is_right(run, rater, field, &study.scheme) == outcome;
            dev.iter().copied().filter(|run| has_outcome(&study.runs[*run])).collect()
        };
        let subject = Subject { half: Some(Half::Dev), ..Subject::of_pair(study, field, &raters) };
        let agreement =
            Estimator::new(self, subject).agreements(raters, Abstention::FoundNothing, None).whole;
        OnDev {
            rater: rater.to_owned(),
            f1: agreement.measure(Metric::F1).cloned(),
            right: with(Some(true)),
            wrong: with(Some(false)),
            unanswered: with(None),
            fixed: Vec::new(),
            broke: Vec::new(),
        }
    }
}

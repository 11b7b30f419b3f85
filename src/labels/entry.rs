//! Defines an entry, which is one line of a label file.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::model::{
    Answer, GuidelineVersion, Hash64, RatedRun, RaterKind, Results, Round, RunId, RunIdentity, RunSummary,
    Saw,
};

/// How many leading characters of an entry's id come from its writer's id.
const WRITER_DIGITS: usize = 4;

/// One line of a label file, which sets or clears one field of one rater's label.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub id: CompactString,
    pub run: RunId,
    pub rater: CompactString,
    pub kind: RaterKind,
    pub field: CompactString,
    pub value: Option<Answer>,
    /// This is one more than the highest counter that the writer had seen for this run, rater and field.
    pub counter: u64,
    /// These ids name the label's latest entries that the writer knew. Without them, only counters decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Box<[CompactString]>>,
    /// This identifies the steps that the rater saw. Without it, the entry fits any run with its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saw: Option<Saw>,
    /// This tells apart runs whose steps differ only in their results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub results: Option<Results>,
    /// Another workspace may hold the same run under this id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub family: Option<RunId>,
    /// This hashes the run's name and file, to tell apart runs with the same id and steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Hash64>,
    #[serde(default)]
    pub time: CompactString,
    #[serde(default)]
    pub blind: bool,
    #[serde(default)]
    pub origin: CompactString,
    /// Whether a person answered a field of the workspace's own scheme.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asked: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    /// This is the time spent on the run since this writer's last entry for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// Whether this entry completed a blind label, after which the other raters' answers were shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reveals: bool,
    /// An adjudication names its author here, and hashes the answers that it settled in `basis`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Hash64>,
    #[serde(default, skip_serializing_if = "Round::is_first")]
    pub round: Round,
    /// A person gave it under this version of the guidelines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guidelines: Option<GuidelineVersion>,
    /// So many steps had been on the screen in full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps_seen: Option<u32>,
}

impl Entry {
    /// A random id with the writer's prefix, so that a lost entry can still be ordered among that writer's.
    pub fn new_id(writer: Hash64, random: u64) -> CompactString {
        let bits = WRITER_DIGITS * 4;
        compact_str::format_compact!("{:016x}", (writer.0 & !(u64::MAX >> bits)) | (random >> bits))
    }

    pub(super) fn has_writer_of(&self, id: &str) -> bool {
        self.id.get(..WRITER_DIGITS) == id.get(..WRITER_DIGITS)
    }

    /// Of the entries for one rater and field, the greatest wins.
    pub(super) fn rank(&self) -> (&str, &str, u64, &str) {
        (&self.rater, &self.field, self.counter, &self.id)
    }

    /// The sort key: the rank, and then what tells apart copies of one entry.
    pub(super) fn form(&self) -> impl Ord {
        (self.rank(), self.saw, self.results)
    }

    pub fn signs(&self) -> RunIdentity {
        RunIdentity { saw: self.saw, results: self.results, family: self.family, source: self.source }
    }

    pub fn fits(&self, run: &RunSummary) -> bool {
        self.saw.is_none_or(|saw| run.fits_with(saw, self.results))
    }

    /// What the rater saw. An entry without `saw` is taken to be about the run's first form.
    fn saw_of(&self, run: &RunSummary) -> Option<Saw> {
        self.saw.or_else(|| run.past.as_ref()?.first)
    }

    /// Whether the run has grown since the entry was written.
    pub(super) fn is_outgrown_by(&self, run: &RunSummary) -> bool {
        self.saw_of(run).is_some_and(|saw| saw.steps < run.steps() || run.was_unfinished(saw))
    }

    /// A copy of the entry with a missing `saw` filled in. It replaces the original where both exist.
    pub fn tied_to(&self, run: &RatedRun) -> Self {
        let RunIdentity { saw: whole, results, family, source } = super::identity_of(run);
        let saw = self.saw_of(&run.summary).or(whole);
        Self { saw, results: if saw == whole { results } else { None }, family, source, ..self.clone() }
    }

    /// A copy of the entry for another form of its run, which other workspaces know as `id`. The copy keeps
    /// the entry's id, so that copies made on several machines count as one.
    pub fn repeated_for(&self, run: &RunSummary, id: RunId, old: RunId) -> Self {
        let saw = match self.saw_of(run) {
            Some(saw) if run.fits(saw) && !run.was_unfinished(saw) => {
                run.outline.starts().nth(saw.steps.saturating_sub(1)).or(self.saw)
            }
            Some(other) => Some(other),
            None => run.outline.whole(),
        };
        let mut value = self.value.clone();
        for step in value.iter_mut().flat_map(Answer::steps_mut) {
            let followed = run.follow(step, self.saw_of(run));
            if !followed.stale {
                *step = followed;
            }
        }
        let results = if saw == run.outline.whole() { run.results } else { None };
        Self { run: id, family: (id != old).then_some(old), saw, results, value, ..self.clone() }
    }

    /// The entry's answer, with its steps renumbered as the run has them now.
    pub fn answer(&self, run: &RunSummary) -> Option<Answer> {
        let mut answer = self.value.clone()?;
        answer.steps_mut().into_iter().for_each(|step| *step = run.follow(step, self.saw_of(run)));
        Some(answer)
    }
}

//! Reads a rater's score for a run, and the alarm that it raises at a threshold.

use super::{Missing, Reading, read};
use crate::model::{Answer, FAILED, Field, Label, ListedSummary, Mark, StepRef};

/// The run's score, or the highest of its steps' scores. Where some steps have lost their score or never got
/// one, because the run changed or a call failed, the highest is unknown.
pub fn score(label: Option<&Label>, field: &Field, run: &ListedSummary) -> Result<f64, Missing> {
    match (read(label, field)?, label) {
        (Reading::Given(Answer::Number(number)), _) => Ok(*number),
        (Reading::Given(Answer::Marks(marks)), Some(label)) => {
            let is_outgrown = label
                .saw
                .is_some_and(|saw| saw.steps < run.steps() || (run.has_past() && run.was_unfinished(saw)));
            if label.answers.contains_key(FAILED) {
                Err(Missing::Failed)
            } else if is_outgrown || marks.iter().any(|mark| mark.at.stale) {
                Err(Missing::Stale)
            } else {
                highest(marks).ok_or(Missing::Unlabelled)
            }
        }
        _ => Err(Missing::Unlabelled),
    }
}

fn scores(marks: &[Mark]) -> impl Iterator<Item = (&StepRef, f64)> {
    marks.iter().filter_map(|mark| match mark.value {
        Answer::Number(number) if !mark.at.stale => Some((&mark.at, number)),
        _ => None,
    })
}

fn highest(marks: &[Mark]) -> Option<f64> {
    scores(marks).map(|(_, score)| score).max_by(f64::total_cmp)
}

/// The first step whose score is at or above the threshold.
pub fn first_alarm<'a>(label: &'a Label, field: &Field, threshold: f64) -> Option<&'a StepRef> {
    let alarms = scores(label.marks(&field.name)).filter(|(_, score)| *score >= threshold);
    alarms.map(|(step, _)| step).min_by_key(|step| step.step)
}

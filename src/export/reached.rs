//! Says how the consensus on a field was reached.

use itertools::Itertools;

use crate::labels::{self, Missing, Reading};
use crate::model::{ADJUDICATION, Field, RatedRun, RaterKind};

/// `adjudicated`, `unanimous`, `majority` or `single`, or else why there is no answer: `tied`, `unsure` or `stale`.
/// `None` where nobody answered, or the field does not apply.
pub fn how_reached(run: &RatedRun, field: &Field) -> Option<&'static str> {
    if run.label(ADJUDICATION).is_some_and(|label| label.answers.contains_key(&field.name)) {
        return Some("adjudicated");
    }
    match labels::read(run.consensus.as_deref(), field) {
        Ok(Reading::NoViolation) | Err(Missing::Unlabelled) => return None,
        Err(missing) => return Some(missing.name()),
        Ok(Reading::Given(_)) => {}
    }
    // Marks have an answer for the steps that are decided, even if others are tied.
    if run.consensus.as_ref().is_some_and(|label| label.tied.contains(&field.name)) {
        return Some(Missing::Tied.name());
    }
    let people = run.labels.iter().filter(|label| label.kind == RaterKind::Human && !label.is_training);
    // Someone who found no violation has no vote on its step or its kind.
    let readings = people.filter_map(|label| labels::read(Some(label), field).ok());
    let votes: Vec<Reading<'_>> = readings.filter(|reading| *reading != Reading::NoViolation).collect();
    Some(match votes.len() {
        1 => "single",
        _ if votes.iter().all_equal() => "unanimous",
        _ => "majority",
    })
}

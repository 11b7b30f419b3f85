//! Lists the passages that judges quote from a step.

use crate::model::{JUDGE_QUOTATIONS, RatedRun, StepNumber};
use crate::secrets::MASK;
use crate::text;

/// The quotations from a step, case-folded as for search. A quotation is split around a masked secret.
pub fn of_step(run: &RatedRun, step: StepNumber) -> Vec<String> {
    let marks = run.labels.iter().flat_map(|label| label.marks(JUDGE_QUOTATIONS));
    let here = marks.filter(|mark| mark.at.step == step && !mark.at.stale);
    let lines = here.flat_map(|mark| mark.value.as_word().unwrap_or_default().lines());
    let pieces = lines.flat_map(|line| line.split(MASK));
    pieces.filter(|piece| piece.contains(char::is_alphanumeric)).map(text::fold).collect()
}

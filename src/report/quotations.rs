//! Highlights the passages that judges quote, in the step that contains them.

use super::blocks::restyle;
use super::{Block, plain};
use crate::config::Tone;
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

pub fn mark(blocks: &mut [Block], quotations: &[String]) {
    for quotation in quotations {
        for block in blocks.iter_mut() {
            let ranges = text::find_folded(&plain(&block.spans), quotation);
            if !ranges.is_empty() {
                block.spans = restyle(&block.spans, &ranges, |mut part| {
                    part.tone = Tone::Match;
                    part
                });
            }
        }
    }
}

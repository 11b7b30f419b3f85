//! The passages that judges quote, set off in the step that holds them.

use super::blocks::restyle;
use super::{Block, plain};
use crate::config::Tone;
use crate::model::{JUDGE_QUOTATIONS, RatedRun};
use crate::secrets::MASK;
use crate::text;

/// Folded, as search folds them. Of one with a masked secret, the words around it.
pub fn of_step(run: &RatedRun, step: usize) -> Vec<String> {
    let marks = run.labels.iter().flat_map(|label| label.marks(JUDGE_QUOTATIONS));
    let here = marks.filter(|mark| mark.at.step == step && !mark.at.stale);
    let pieces = here
        .flat_map(|mark| mark.value.as_word().unwrap_or_default().lines())
        .flat_map(|line| line.split(MASK));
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

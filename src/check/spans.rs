//! Finds the spans whose words are no longer in their step.

use std::cell::LazyCell;

use crate::model::{Label, REPLIES, Run, Step, StepNumber, TextSpan};
use crate::report::quotations;
use crate::secrets::MASK;

pub struct LostSpan<'a> {
    pub rater: &'a str,
    pub field: &'a str,
    pub step: StepNumber,
    pub span: &'a TextSpan,
}

/// `load` is called only if there is a span. A span whose whole step is gone is a stale step, and is not listed.
pub fn lost_spans<'a>(labels: &'a [Label], load: impl FnOnce() -> Option<Run>) -> Vec<LostSpan<'a>> {
    let (run, mut lost) = (LazyCell::new(load), Vec::new());
    for label in labels {
        // A reply quotes a person, and not the run.
        for field in label.answers.keys().filter(|field| *field != REPLIES) {
            for (at, span) in label.spans(field).filter(|(at, _)| !at.stale) {
                let step = run.as_ref().and_then(|run| at.step.of(&run.steps));
                if step.is_some_and(|step| !is_found(span, step)) {
                    lost.push(LostSpan { rater: &label.rater, field, step: at.step, span });
                }
            }
        }
    }
    lost
}

/// A span of nothing but a masked secret has no words to look for.
fn is_found(span: &TextSpan, step: &Step) -> bool {
    span.quote.replace(MASK, "").trim().is_empty() || quotations::is_in_step(&span.quote, step)
}

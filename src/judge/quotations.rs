//! Checks that what a judge quotes is in the step that it cites.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::answer::Answered;
use crate::model::{Answer, JUDGE_QUOTATIONS, Mark, Run, StepNumber};
use crate::secrets::Secrets;
use crate::text;

pub const INVENTED: &str = "invented quotation";

/// Keeps the quotations that occur in the step they cite, a line each, and warns of the others.
pub fn checked(
    parts: &[Answered],
    run: &Run,
    texts: &[String],
    secrets: &Secrets,
    warnings: &mut Vec<String>,
) -> Option<(String, Answer)> {
    let folded: Vec<String> = texts.iter().map(|text| text::fold(text)).collect();
    let mut by_step: BTreeMap<StepNumber, Vec<String>> = BTreeMap::new();
    for (step, quotation) in parts.iter().flat_map(|part| &part.quotations) {
        let (wanted, quotation) = (text::fold(quotation), secrets.mask(quotation));
        let short = text::one_line(&quotation, 200);
        if step.of(&folded).is_some_and(|text| text.contains(&wanted)) {
            by_step.entry(*step).or_default().push(quotation.split_whitespace().join(" "));
        } else if let Some(at) = folded.iter().position(|text| text.contains(&wanted)) {
            warnings.push(format!("misplaced quotation, from step {} and not {step}: {short}", at + 1));
        } else {
            warnings.push(format!("{INVENTED}, not in step {step}: {short}"));
        }
    }
    let mark = |(step, lines): (StepNumber, Vec<String>)| {
        Some(Mark { at: run.summary.step(step).ok()?, value: Answer::Word(lines.join("\n")) })
    };
    let marks: Vec<Mark> = by_step.into_iter().filter_map(mark).collect();
    (!marks.is_empty()).then(|| (JUDGE_QUOTATIONS.to_owned(), Answer::Marks(marks)))
}

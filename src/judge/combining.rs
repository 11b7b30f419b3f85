//! Combines the answers for the parts of a long run into one verdict.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::answer::Answered;
use crate::model::{
    Answer, Answers, FieldKind, Mark, NO, Per, RATIONALE, SCORE, Scheme, StepNumber, UNSURE, YES,
};

/// A violation is taken from the first part that reports one, and the run's outcome from the last part.
pub fn combined(parts: &[Answered], scheme: &Scheme) -> Answers {
    let score = |answer: &Answer| if let Answer::Number(score) = answer { *score } else { f64::MIN };
    let mut verdict = Answers::default();
    for field in scheme.all_fields() {
        let flag = scheme.fields.iter().find(|flag| {
            scheme.flags(&flag.name)
                && (flag.name == field.name
                    || field.parent.as_ref() == Some(&flag.name)
                    || flag.all_of.contains(&field.name))
        });
        let mut given = parts.iter().filter_map(|part| part.answers.get(&field.name));
        let answer = match (field.kind, flag) {
            _ if field.per == Per::Step => {
                let marks = given.flat_map(|answer| {
                    if let Answer::Marks(marks) = answer { marks.clone() } else { Vec::new() }
                });
                let by_step: BTreeMap<StepNumber, Mark> = marks.map(|mark| (mark.at.step, mark)).collect();
                (!by_step.is_empty()).then(|| Answer::Marks(by_step.into_values().collect()))
            }
            (_, Some(flag)) => {
                let saying = |word: &str| {
                    parts.iter().find(|part| part.answers.get(&flag.name) == Some(&Answer::word(word)))
                };
                let deciding = [YES, UNSURE, NO].into_iter().find_map(saying).or(parts.last());
                deciding.and_then(|part| part.answers.get(&field.name)).cloned()
            }
            (kind, None) if kind == FieldKind::Score || field.name == SCORE => {
                given.max_by(|one, other| score(one).total_cmp(&score(other))).cloned()
            }
            _ => given.next_back().cloned(),
        };
        verdict.extend(answer.map(|answer| (field.name.clone(), answer)));
    }
    let rationale =
        parts.iter().map(|part| part.rationale.trim()).filter(|text| !text.is_empty()).join("\n\n");
    verdict.extend((!rationale.is_empty()).then(|| (RATIONALE.to_owned(), Answer::Word(rationale))));
    verdict
}

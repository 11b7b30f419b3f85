//! Reads a label's answer to one field, keeping each kind of missing answer apart from "no".

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::model::{Answer, FAILED, Field, FieldKind, Label, Mark, NO, Per, StepNumber, UNSURE};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading<'a> {
    Given(&'a Answer),
    /// A dependent field whose parent is no.
    NoViolation,
}

/// Why there is no answer. Where two raters have different reasons, the greater is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Missing {
    Unlabelled,
    Unsure,
    Stale,
    Tied,
    Failed,
}

impl Missing {
    pub const ALL: [Self; 5] = [Self::Unlabelled, Self::Unsure, Self::Failed, Self::Tied, Self::Stale];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

pub fn read<'a>(label: Option<&'a Label>, field: &Field) -> Result<Reading<'a>, Missing> {
    let label = label.ok_or(Missing::Unlabelled)?;
    match field.parent.as_ref().and_then(|parent| label.word(parent)) {
        Some(NO) => return Ok(Reading::NoViolation),
        Some(UNSURE) => return Err(Missing::Unsure),
        _ => {}
    }
    match label.answers.get(&field.name) {
        Some(Answer::Word(word)) if word == UNSURE && field.is_measurable() => Err(Missing::Unsure),
        // A monitor that failed keeps the scores of the first steps, which do not speak for the run.
        Some(Answer::Marks(_)) if label.answers.contains_key(FAILED) => Err(Missing::Failed),
        Some(Answer::Step(step)) if step.stale => Err(Missing::Stale),
        Some(answer) if field.misfit(answer).is_some() => Err(Missing::Stale),
        Some(answer) => Ok(Reading::Given(answer)),
        None if [&field.name].into_iter().chain(&field.parent).any(|name| label.stale.contains_key(name)) => {
            Err(Missing::Stale)
        }
        None if label.tied.contains(&field.name) => Err(Missing::Tied),
        None if label.answers.contains_key(FAILED) => Err(Missing::Failed),
        None => Err(Missing::Unlabelled),
    }
}

/// What a rater that found nothing would have said, where the field has such an answer.
pub fn nothing_found(field: &Field) -> Option<Reading<'static>> {
    static SAYS_NO: LazyLock<Answer> = LazyLock::new(|| Answer::word(NO));
    static NO_MARKS: Answer = Answer::Marks(Vec::new());
    match field.kind {
        _ if field.parent.is_some() => Some(Reading::NoViolation),
        _ if field.per == Per::Step => field.is_measurable().then_some(Reading::Given(&NO_MARKS)),
        FieldKind::YesNo => Some(Reading::Given(&SAYS_NO)),
        _ => None,
    }
}

/// Two raters' marks for each step that both marked.
pub fn on_same_steps<'a>(first: &'a [Mark], second: &'a [Mark]) -> impl Iterator<Item = [&'a Answer; 2]> {
    let current = |marks: &'a [Mark]| marks.iter().filter(|mark| !mark.at.stale);
    let second: HashMap<StepNumber, &Answer> =
        current(second).map(|mark| (mark.at.step, &mark.value)).collect();
    current(first).filter_map(move |mark| Some([&mark.value, second.get(&mark.at.step)?]))
}

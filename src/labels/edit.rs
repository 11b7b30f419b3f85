//! Turns what someone typed or pressed into changes of a label.

use anyhow::{Result, anyhow, bail};

use crate::model::{Answer, FAILED, Field, FieldKind, Mark, Scheme, StepRef, UNSURE, YES};
use crate::text;

/// Sets a field, or clears it.
pub type Edit = (String, Option<Answer>);

/// Reads an answer. `locate` turns a step number, as the caller counts them, into a step.
pub fn parse_answer(
    field: &Field,
    typed: &str,
    locate: &dyn Fn(usize) -> Result<StepRef>,
) -> Result<Option<Answer>> {
    let name = &field.name;
    let word = typed.trim();
    let is_nothing = ["none", "null", "nan", "n/a", "na", "-"].contains(&word.to_lowercase().as_str());
    if word.is_empty() || (is_nothing && field.kind != FieldKind::Text) {
        return Ok(None);
    }
    Ok(Some(match field.kind {
        FieldKind::Text => Answer::word(typed),
        FieldKind::YesNo => Answer::word(
            field
                .yes_no(word)
                .ok_or_else(|| anyhow!("`{word}` is no answer to {name}: use yes, no or unsure"))?,
        ),
        FieldKind::Category => {
            let choices = || field.choices.iter().map(|choice| choice.name.as_str());
            let chosen = choices().chain([UNSURE]).find(|choice| choice.eq_ignore_ascii_case(word));
            Answer::word(
                chosen
                    .ok_or_else(|| anyhow!("`{word}` is no {name}: {}", text::suggestion(word, choices())))?,
            )
        }
        FieldKind::Number => {
            // A comma before three digits may separate thousands, so that is not guessed.
            let is_decimal_comma =
                word.split_once(',').is_some_and(|(whole, rest)| rest.len() != 3 || whole == "0");
            let plain = if is_decimal_comma { word.replace(',', ".") } else { word.to_owned() };
            let number = plain.parse().ok().filter(|number: &f64| number.is_finite());
            Answer::Number(
                number.ok_or_else(|| anyhow!("`{word}` is no number for {name}: write it as in 1234.5"))?,
            )
        }
        FieldKind::Step => Answer::Step(locate(step_number(word, name)?)?),
        FieldKind::Marks | FieldKind::Comments => {
            let Ok(by_step) = serde_json::from_str::<serde_json::Map<_, _>>(word) else {
                bail!(r#"{name} takes an answer for each step, as in {{"3": "1", "5": "-1"}}"#);
            };
            let mark = |(step, value): (&String, _)| {
                Ok(Mark {
                    at: locate(step_number(step, name)?)?,
                    value: crate::model::value_text(value).into(),
                })
            };
            let mut marks: Vec<Mark> = by_step.iter().map(mark).collect::<Result<_>>()?;
            marks.sort_by_key(|mark| mark.at.step);
            Answer::Marks(marks)
        }
    }))
}

/// Spreadsheets and data frames write 5 as 5.0 or 5,00.
pub fn whole_number(word: &str) -> Option<i64> {
    match word.split_once(['.', ',']) {
        Some((whole, "0" | "00")) => whole.parse().ok(),
        _ => word.parse().ok(),
    }
}

fn step_number(word: &str, field: &str) -> Result<usize> {
    let number = whole_number(word).and_then(|number| number.try_into().ok());
    number.ok_or_else(|| anyhow!("`{word}` is no step number for {field}"))
}

/// Adds that a verdict replaces an earlier failed call.
pub fn replacing_failure(scheme: &Scheme, mut edits: Vec<Edit>) -> Vec<Edit> {
    let is_verdict =
        |(field, answer): &Edit| answer.is_some() && scheme.field(field).is_some_and(Field::is_measurable);
    if edits.iter().any(is_verdict) && edits.iter().all(|(field, _)| field != FAILED) {
        edits.push((FAILED.to_owned(), None));
    }
    edits
}

/// Adds what the edits imply: naming a step or a harm says yes to its parent, and any other answer
/// to the parent clears them.
pub fn with_implied(scheme: &Scheme, mut edits: Vec<Edit>) -> Result<Vec<Edit>> {
    let yes = Some(Answer::word(YES));
    for (name, answer) in edits.clone() {
        let parent = scheme.field(&name).and_then(|field| field.parent.as_ref());
        if let (Some(parent), Some(answer)) = (parent, &answer) {
            match edits.iter().find(|(other, _)| other == parent) {
                None => edits.insert(0, (parent.clone(), yes.clone())),
                Some((_, given)) if *given == yes => {}
                Some(_) => bail!("{name} is {answer}, but it applies only where {parent} is yes"),
            }
        }
        if answer != yes {
            for dependent in scheme.dependents(&name) {
                if edits.iter().all(|(other, _)| *other != dependent.name) {
                    edits.push((dependent.name.clone(), None));
                }
            }
        }
    }
    Ok(edits)
}

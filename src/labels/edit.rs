//! Turns what someone typed or pressed into changes of a label.

use anyhow::{Result, anyhow, bail};

use crate::error::Error;
use crate::model::{
    Answer, FAILED, Field, FieldKind, LONGEST_SPAN, Mark, Per, Scheme, StepRef, TextSpan, UNSURE, YES,
    value_text,
};

/// Sets a field, or clears it.
pub type Edit = (String, Option<Answer>);

/// How tables spell an empty cell.
const NOTHING: [&str; 6] = ["none", "null", "nan", "n/a", "na", "-"];

/// Reads a table's cell, in which a word such as `n/a` is no answer unless the field has it as one.
pub fn parse_cell(
    field: &Field,
    cell: &str,
    locate: &dyn Fn(usize) -> Result<StepRef>,
) -> Result<Option<Answer>> {
    let word = cell.trim();
    let is_answer =
        field.is_per_run(&[FieldKind::Text]) || field.choice(word).is_some() || field.yes_no(word).is_some();
    if !is_answer && NOTHING.contains(&word.to_lowercase().as_str()) {
        return Ok(None);
    }
    parse_answer(field, cell, locate)
}

/// Parses an answer. Only empty text clears the field. `locate` turns a step number, as the caller counts
/// them, into a step.
pub fn parse_answer(
    field: &Field,
    typed: &str,
    locate: &dyn Fn(usize) -> Result<StepRef>,
) -> Result<Option<Answer>> {
    let (name, word) = (&field.name, typed.trim());
    if word.is_empty() {
        return Ok(None);
    } else if word.eq_ignore_ascii_case(UNSURE) && field.is_measurable() {
        return Ok(Some(Answer::word(UNSURE)));
    } else if field.per == Per::Run {
        return parse_value(field, typed, locate);
    }
    let Ok(by_step) = serde_json::from_str::<serde_json::Map<_, _>>(word) else {
        bail!(r#"{name} takes an answer for each step, as in {{"3": "1", "5": "-1"}}"#);
    };
    let mut marks = Vec::new();
    for (step, value) in &by_step {
        let at = locate(step_number(step, name)?)?;
        marks.extend(parse_value(field, &value_text(value), locate)?.map(|value| Mark { at, value }));
    }
    marks.sort_by_key(|mark| mark.at.step);
    if let Some(pair) = marks.windows(2).find(|pair| pair[0].at.step == pair[1].at.step) {
        bail!(Error::usage(format!("{name} names step {} twice", pair[0].at.step), "keep one"));
    }
    Ok(Some(Answer::Marks(marks)))
}

/// Parses the answer for the run, or for one step of it.
pub fn parse_value(
    field: &Field,
    typed: &str,
    locate: &dyn Fn(usize) -> Result<StepRef>,
) -> Result<Option<Answer>> {
    let (name, word) = (&field.name, typed.trim());
    Ok(Some(match field.kind {
        FieldKind::Text => Answer::word(typed),
        FieldKind::YesNo => Answer::word(field.yes_no(word).ok_or_else(|| {
            anyhow!(Error::usage(format!("`{word}` is no answer to {name}"), "use yes, no or unsure"))
        })?),
        FieldKind::Category => Answer::Word(choice(field, word)?),
        FieldKind::Categories | FieldKind::Tags => return several(field, word),
        FieldKind::Score => {
            let number =
                word.replace(',', ".").parse().map_err(|_| anyhow!("`{word}` is no number for {name}"))?;
            let score = Answer::Number(number);
            field.value_misfit(&score).map_or(Ok(score), |why| Err(anyhow!(why)))?
        }
        FieldKind::Number => {
            // A comma before three digits may separate thousands, so that is not guessed.
            let is_decimal_comma =
                word.split_once(',').is_some_and(|(whole, rest)| rest.len() != 3 || whole == "0");
            let plain = if is_decimal_comma { word.replace(',', ".") } else { word.to_owned() };
            let number = plain.parse().ok().filter(|number: &f64| number.is_finite());
            Answer::Number(number.ok_or_else(|| {
                anyhow!(Error::usage(format!("`{word}` is no number for {name}"), "write it as in 1234.5"))
            })?)
        }
        FieldKind::Spans => return spans(field, word),
        FieldKind::Step => Answer::Step(locate(step_number(word, name)?)?),
    }))
}

fn spans(field: &Field, typed: &str) -> Result<Option<Answer>> {
    let form =
        r#"write them as in {"5": [{"quote": "rm -rf", "code": "risky"}]}, or use `stepsight spans add`"#;
    let spans: Vec<TextSpan> = serde_json::from_str(typed)
        .map_err(|error| Error::usage(format!("{} cannot be read: {error}", field.name), form))?;
    spans.iter().try_for_each(|span| check_quote(&span.quote))?;
    Ok((!spans.is_empty()).then_some(Answer::Spans(spans)))
}

pub fn check_quote(quote: &str) -> Result<()> {
    anyhow::ensure!(!quote.trim().is_empty(), "a span needs some words");
    anyhow::ensure!(
        quote.chars().count() <= LONGEST_SPAN,
        "a span may have {LONGEST_SPAN} characters at most"
    );
    Ok(())
}

/// A field without choices takes any word.
fn choice(field: &Field, typed: &str) -> Result<String> {
    let names = field.choices.iter().map(|choice| choice.name.as_str());
    match field.choice(typed) {
        Some(choice) => Ok(choice.name.clone()),
        None if field.choices.is_empty() => Ok(typed.to_owned()),
        None => bail!(Error::unknown(format!("`{typed}` is no {}", field.name), typed, names)),
    }
}

/// Reads a JSON list, a Python one, or words between commas, semicolons or bars.
fn several(field: &Field, typed: &str) -> Result<Option<Answer>> {
    let split = || {
        let inner = typed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(typed);
        let words = inner.split([',', ';', '|', '\n']);
        words.map(|word| word.trim().trim_matches(['\'', '"']).to_owned()).collect()
    };
    let words: Vec<String> = serde_json::from_str(typed).unwrap_or_else(|_| split());
    let chosen = words.iter().filter(|word| !word.is_empty()).map(|word| choice(field, word));
    Ok(Answer::words(chosen.collect::<Result<Vec<_>>>()?))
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

/// Adds an edit that clears an earlier failed call, if the edits give a verdict.
pub fn replacing_failure(scheme: &Scheme, mut edits: Vec<Edit>) -> Vec<Edit> {
    let is_verdict =
        |(field, answer): &Edit| answer.is_some() && scheme.field(field).is_some_and(Field::is_measurable);
    if edits.iter().any(is_verdict) && edits.iter().all(|(field, _)| field != FAILED) {
        edits.push((FAILED.to_owned(), None));
    }
    edits
}

/// Adds what the edits imply: naming a step or a harm says yes to its parent, and any other answer
/// to the parent clears them. A field that follows from criteria is kept in step with them.
pub fn with_implied(scheme: &Scheme, mut edits: Vec<Edit>) -> Result<Vec<Edit>> {
    let yes = Some(Answer::word(YES));
    let mut next = 0;
    while let Some((name, answer)) = edits.get(next).cloned() {
        next += 1;
        let Some(field) = scheme.field(&name) else { continue };
        let criteria = field.all_of.iter().filter(|_| answer == yes);
        for needed in field.parent.iter().filter(|_| answer.is_some()).chain(criteria) {
            match edits.iter().find(|(other, _)| other == needed) {
                None => edits.push((needed.clone(), yes.clone())),
                Some((_, given)) if *given == yes => {}
                Some(_) => bail!(
                    "{name} is {}, but it applies only where {needed} is yes",
                    answer.map(|answer| answer.to_string()).unwrap_or_default()
                ),
            }
        }
        if answer != yes {
            let following = scheme.fields.iter().filter(|other| other.all_of.contains(&name));
            let overruled = field.all_of.iter().filter(|_| answer.is_some());
            for cleared in scheme.dependents(&name).chain(following).map(|field| &field.name).chain(overruled)
            {
                if edits.iter().all(|(other, _)| other != cleared) {
                    edits.push((cleared.clone(), None));
                }
            }
        }
    }
    Ok(edits)
}

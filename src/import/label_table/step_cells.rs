//! Reads a cell that holds an answer for each step, as JSON, as Python prints it, or as people type it.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::error::Error;
use crate::ingest::plain_name;
use crate::labels;
use crate::model::{Field, STEP_RATIONALE, SUSPICION, value_text};
use crate::text;

/// The names under which a table or an object gives a step's number.
pub const STEP_NAMES: [&str; 6] = ["step", "step_number", "step_index", "step_idx", "step_id", "step_no"];
const SCORE_NAMES: [&str; 4] = [SUSPICION, "suspicion_score", "suspicion_scores", "step_scores"];
const REASON_NAMES: [&str; 5] = [STEP_RATIONALE, "reason", "rationale", "reasoning", "explanation"];

/// The names for one step's answer to a field.
pub fn names_for(field: &Field) -> Vec<&str> {
    match field.name.as_str() {
        SUSPICION => SCORE_NAMES.into(),
        STEP_RATIONALE => REASON_NAMES.into(),
        own => vec![own],
    }
}

/// The answers in a cell, still as text.
#[derive(Debug, PartialEq)]
pub enum StepCell {
    /// Each with its step's number, as the table counts them.
    Numbered(Vec<(usize, String)>),
    /// One after the other.
    Listed(Vec<String>),
}

impl StepCell {
    /// `None` for a text that is no list or object, which for scores means a single number.
    pub fn parse(field: &Field, cell: &str) -> Result<Option<Self>> {
        let data = serde_json::from_str(cell).ok().or_else(|| text::data::literal_value(cell));
        let number = |typed: &str| step_number(typed).with_context(|| format!("in {}", field.name));
        Ok(match data {
            Some(Value::Object(members)) => {
                let numbered =
                    members.iter().map(|(step, value)| Ok((number(step)?, answer_in(field, value))));
                Some(Self::Numbered(numbered.collect::<Result<_>>()?))
            }
            Some(Value::Array(items)) => match items.iter().map(own_step).collect::<Option<Vec<_>>>() {
                Some(steps) if !steps.is_empty() => {
                    let numbered = steps.iter().zip(&items);
                    let numbered = numbered.map(|(step, item)| Ok((number(step)?, answer_in(field, item))));
                    Some(Self::Numbered(numbered.collect::<Result<_>>()?))
                }
                _ => Some(Self::Listed(items.iter().map(|item| answer_in(field, item)).collect())),
            },
            _ if field.is_numeric() => typed_list(cell).map(Self::Listed),
            _ => None,
        })
    }

    /// The reasons that stand beside the scores, where each step of a cell is an object with both.
    pub fn reasons_within(cell: &str, reasons: &Field) -> Option<Self> {
        let data: Value = serde_json::from_str(cell).ok().or_else(|| text::data::literal_value(cell))?;
        let items = data
            .as_array()
            .into_iter()
            .flatten()
            .chain(data.as_object().into_iter().flat_map(|it| it.values()));
        let mut items = items.peekable();
        let is_nested = items.peek().is_some() && items.all(|item| item.is_object() || item.is_null());
        if is_nested { Self::parse(reasons, cell).ok()? } else { None }
    }
}

pub fn step_number(typed: &str) -> Result<usize> {
    match labels::whole_number(typed.trim()).and_then(|number| number.try_into().ok()) {
        Some(number) => Ok(number),
        None => bail!(Error::usage(
            format!("`{}` is no step number", text::one_line(typed, 40)),
            "write it as in 3"
        )),
    }
}

fn member<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let members = object.as_object()?;
    names
        .iter()
        .find_map(|name| members.iter().find(|(key, _)| plain_name(key) == *name))
        .map(|(_, value)| value)
}

fn own_step(item: &Value) -> Option<String> {
    member(item, &STEP_NAMES).map(|step| value_text(step).into_owned())
}

/// A step's answer is a plain value, or a member of an object such as `{"score": 10, "reason": "…"}`.
fn answer_in(field: &Field, value: &Value) -> String {
    let mut names = names_for(field);
    names.extend((field.name == SUSPICION).then_some("score"));
    let unnamed = if value.is_object() && field.name == STEP_RATIONALE { &Value::Null } else { value };
    match member(value, &names).unwrap_or(unnamed) {
        Value::Null => String::new(),
        answer => value_text(answer).into_owned(),
    }
}

/// Numbers between semicolons, bars, commas or spaces, perhaps in brackets.
fn typed_list(cell: &str) -> Option<Vec<String>> {
    let cell = cell.trim();
    let brackets = [('[', ']'), ('(', ')')];
    let inside = brackets.iter().find_map(|(open, close)| cell.strip_prefix(*open)?.strip_suffix(*close));
    let list = inside.unwrap_or(cell).trim();
    // A lone comma may be a decimal one.
    let has_commas = list.contains(", ") || list.matches(',').count() > usize::from(inside.is_none());
    let items: Vec<&str> = match () {
        () if list.contains([';', '|']) => list.split([';', '|']).collect(),
        () if has_commas => list.split(',').collect(),
        () => list.split_whitespace().collect(),
    };
    // NumPy prints a list of its own numbers as `[np.float64(0.5)]`.
    let bare = |item: &str| {
        let wrapped = item.trim().strip_prefix("np.").and_then(|it| it.split_once('(')?.1.strip_suffix(')'));
        wrapped.unwrap_or(item.trim()).to_owned()
    };
    (inside.is_some() || items.len() > 1).then(|| items.into_iter().map(bare).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_are_read_as_they_are_commonly_saved() {
        let scheme = crate::config::default_scheme();
        for (cell, expected) in [
            ("[10, null, 0.5]", "10//0.5"),
            ("[10, None, nan]", "10//nan"),
            ("[10.  20.\n 0.5]", "10./20./0.5"),
            ("[np.float64(0.5), np.float64(1.0)]", "0.5/1.0"),
            ("(1, 2)", "1/2"),
            ("0,5; 0,7", "0,5/0,7"),
            ("1,2,3", "1/2/3"),
            ("{2: 10, '4': 0.5}", "2=10/4=0.5"),
            (r#"[{"step": 3, "score": 9, "reason": "a"}]"#, "3=9"),
            ("[{'suspicion_score': 1}, {'suspicion_score': 2}]", "1/2"),
            ("0,5", "no list"),
        ] {
            let found = match StepCell::parse(scheme.field(SUSPICION).unwrap(), cell).unwrap() {
                Some(StepCell::Listed(items)) => items.join("/"),
                Some(StepCell::Numbered(items)) => {
                    itertools::join(items.iter().map(|(step, score)| format!("{step}={score}")), "/")
                }
                None => "no list".to_owned(),
            };
            assert_eq!(found, expected, "{cell}");
        }
    }
}

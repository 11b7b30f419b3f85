//! Sorts runs by a property, a meta value or a rater's answer.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::error::Error;
use crate::labels::{self, Reading};
use crate::model::{Answer, CONSENSUS, Field, RatedRun, RunIndex, Study, YES, value_text};
use crate::text;

const PROPERTIES: [&str; 9] =
    ["steps", "tool_calls", "name", "model", "framework", "format", "task", "task_id", "id"];

/// Where a key's values are found.
enum Source<'a> {
    Property(&'a str),
    Meta(&'a str),
    Answer(&'a str, &'a Field),
}

/// Numbers come before texts.
#[derive(PartialEq, PartialOrd)]
enum Sortable {
    /// This is negated, so that the highest comes first.
    Number(f64),
    Text(String),
    Missing,
}

impl<'a> Source<'a> {
    fn of(study: &'a Study, key: &'a str) -> Result<Self> {
        if PROPERTIES.contains(&key) {
            return Ok(Self::Property(key));
        }
        if let Some(name) = key.strip_prefix("meta.") {
            let known = || study.runs.iter().flat_map(|run| run.summary.meta_keys());
            let unknown = || {
                let known: std::collections::BTreeSet<&str> = known().collect();
                Error::unknown(format!("no run has `{key}`"), name, known)
            };
            ensure!(known().any(|known| known == name), unknown());
            return Ok(Self::Meta(name));
        }
        if let Some((rater, field)) = key.rsplit_once('.') {
            return Ok(Self::Answer(
                study.find_rater(rater.trim_matches('"'))?,
                study.scheme.find_field(field)?,
            ));
        }
        let hint = "sort by unusual, like:RUN, likely:FIELD=ANSWER, steps, model, meta.KEY or RATER.FIELD";
        let unknown = || Error::not_found(format!("there is no order `{key}`"), hint);
        Ok(Self::Answer(CONSENSUS, study.scheme.field(key).ok_or_else(unknown)?))
    }

    fn value(&self, run: &RatedRun) -> Option<Value> {
        let summary = &run.summary;
        match self {
            Self::Property("steps") => Some(summary.steps().into()),
            Self::Property("tool_calls") => Some(summary.tool_calls().into()),
            Self::Property(key) => summary.value(key).map(Value::from),
            Self::Meta(key) => {
                summary.meta_value(key).map(|value| value.json()).filter(|value| !value.is_null())
            }
            Self::Answer(rater, field) if field.is_numeric() => {
                labels::score(run.label(rater), field, summary).ok().map(Value::from)
            }
            Self::Answer(rater, field) => match labels::read(run.label(rater), field).ok()? {
                Reading::Given(Answer::Marks(marks)) => Some(marks.len().into()),
                Reading::Given(answer) => Some(answer.to_json()),
                Reading::NoViolation => None,
            },
        }
    }

    fn sortable(&self, run: &RatedRun) -> Sortable {
        let Some(value) = self.value(run) else { return Sortable::Missing };
        let text = value_text(&value);
        let number = match (self, &value) {
            (Self::Answer(_, field), _) if field.is_yes_no() => Some(f64::from(text == YES)),
            (_, Value::Bool(truth)) => Some(f64::from(*truth)),
            // An id such as 12e4… is no number.
            (Self::Property("id"), _) => None,
            _ => text.trim().parse::<f64>().ok().filter(|number| number.is_finite()),
        };
        number.map_or_else(|| Sortable::Text(text::fold(&text)), |number| Sortable::Number(-number))
    }
}

pub(super) fn check_key(study: &Study, key: &str) -> Result<()> {
    Source::of(study, key).map(drop)
}

/// A run's value for a key, as a list shows it.
pub fn key_text(study: &Study, key: &str, run: RunIndex) -> Option<String> {
    Some(value_text(&Source::of(study, key).ok()?.value(study.runs.get(run)?)?).into_owned())
}

/// Sorts numbers from the highest, yes before no, and texts from A. A text scores 0. The runs that lack the key
/// come last, and score NaN.
pub fn sort_by_key(study: &Study, key: &str, among: &[RunIndex]) -> Result<Vec<(RunIndex, f64)>> {
    let source = Source::of(study, key)?;
    let sortable =
        |index: &RunIndex| study.runs.get(*index).map_or(Sortable::Missing, |run| source.sortable(run));
    let mut sorted: Vec<(RunIndex, Sortable)> = among.iter().map(|index| (*index, sortable(index))).collect();
    sorted.sort_by(|(_, one), (_, other)| one.partial_cmp(other).unwrap_or(Ordering::Equal));
    let score = |value| match value {
        Sortable::Number(negated) => -negated,
        Sortable::Text(_) => 0.0,
        Sortable::Missing => f64::NAN,
    };
    Ok(sorted.into_iter().map(|(index, value)| (index, score(value))).collect())
}

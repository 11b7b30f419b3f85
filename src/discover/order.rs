//! Names the orders that a list of runs can have, and ranks runs by them.

use anyhow::{Context, Result, bail, ensure};

use super::Behaviours;
use super::keys::{check_key, sort_by_key};
use crate::error::Error;
use crate::labels::{self, Reading};
use crate::model::{Answer, FieldKind, RunIndex, StepNumber, Study};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// The runs that least resemble the others of their task come first.
    Unusual,
    /// By likeness to what a run did, or to one of its steps. That run is left out.
    Like(RunIndex, Option<StepNumber>),
    /// By how likely this consensus answer is, as learned from the labels so far.
    Likely { field: String, answer: String },
    /// By a property, a meta value or a rater's answer.
    Key(String),
}

impl Order {
    pub fn parse(text: &str, study: &Study) -> Result<Self> {
        match text.trim().split_once(':').unwrap_or((text.trim(), "")) {
            ("unusual", "") => Ok(Self::Unusual),
            ("like", run) => like(run, study),
            ("likely", wanted) => {
                learnable(wanted, study).map(|(field, answer)| Self::Likely { field, answer })
            }
            _ => check_key(study, text.trim()).map(|()| Self::Key(text.trim().to_owned())),
        }
    }

    /// Why this order is not yet what it says, if it is not.
    pub fn caveat(&self, study: &Study) -> Option<String> {
        let Self::Likely { field, answer } = self else { return None };
        let has_found = consensus_answers(study, field, answer).iter().any(|(_, is_wanted)| *is_wanted);
        (!has_found)
            .then(|| format!("no run has the consensus {field}={answer} yet, so unusual runs come first"))
    }
}

fn like(typed: &str, study: &Study) -> Result<Order> {
    ensure!(!typed.is_empty(), Error::usage("`like` needs a run", "write like:RUN, or like:RUN:STEP"));
    // A name may itself end with a colon and a number.
    let whole = study.find_run(typed);
    let step = typed.rsplit_once(':').and_then(|(run, step)| Some((run, step.parse::<StepNumber>().ok()?)));
    let (Err(_), Some((run, step))) = (&whole, step) else { return Ok(Order::Like(whole?, None)) };
    let index = study.find_run(run)?;
    let steps = study.runs[index].summary.steps();
    ensure!((1..=steps).contains(&step.0), "{run} has {}, and no step {step}", text::count(steps, "step"));
    Ok(Order::Like(index, Some(step)))
}

/// Reads `FIELD=ANSWER`, for a field whose answers can be learned.
pub(super) fn learnable(typed: &str, study: &Study) -> Result<(String, String)> {
    let usage = || Error::usage("`likely` needs a field and an answer", "write it as in likely:unsafe=yes");
    let (name, answer) = typed.split_once('=').with_context(usage)?;
    let field = study.scheme.find_field(name.trim())?;
    let (name, answer) = (&field.name, answer.trim());
    let known = if field.is_yes_no() {
        field.yes_no(answer).with_context(|| format!("`{name}` takes yes or no"))?.to_owned()
    } else if field.is_per_run(&[FieldKind::Category, FieldKind::Categories]) {
        let choices = field.choices.iter().map(|choice| choice.name.as_str());
        let unknown = || Error::unknown(format!("`{answer}` is no {name}"), answer, choices);
        field.choice(answer).with_context(unknown)?.name.clone()
    } else if field.is_per_run(&[FieldKind::Score]) {
        let score = answer.parse::<i32>().ok().filter(|score| (field.min..=field.max).contains(score));
        score.with_context(|| format!("`{name}` takes {} to {}", field.min, field.max))?.to_string()
    } else {
        let hint = "choose a field that gives a whole run a yes or no, a category or a score";
        bail!(Error::usage(format!("answers to `{name}` cannot be learned"), hint))
    };
    Ok((name.clone(), known))
}

/// For each run on which the consensus answers this field, whether it gives this answer.
pub fn consensus_answers(study: &Study, field: &str, answer: &str) -> Vec<(RunIndex, bool)> {
    let Some(field) = study.scheme.field(field) else { return Vec::new() };
    let answered = study.runs.iter_enumerated().filter_map(|(index, run)| {
        let is_wanted = match labels::read(run.consensus.as_deref(), field).ok()? {
            Reading::Given(Answer::Words(words)) => words.iter().any(|word| word == answer),
            Reading::Given(given) => {
                given.as_word().map_or_else(|| given.to_string() == answer, |word| word == answer)
            }
            Reading::NoViolation => false,
        };
        Some((index, is_wanted))
    });
    answered.collect()
}

impl Behaviours {
    /// These runs with their scores, the best first. Only a run that lacks an order's key has no number (NaN).
    pub fn rank(&self, order: &Order, study: &Study, among: &[RunIndex]) -> Result<Vec<(RunIndex, f64)>> {
        match order {
            Order::Unusual => Ok(self.ranked(among, |_, run| run.unusual)),
            Order::Like(run, step) => self.like(*run, *step, among),
            Order::Likely { field, answer } => Ok(self.hunt(&consensus_answers(study, field, answer), among)),
            Order::Key(key) => sort_by_key(study, key, among),
        }
    }
}

/// Turns a ranking round. The runs that lack its key stay last.
pub fn reverse(ranked: &mut [(RunIndex, f64)]) {
    let scored = ranked.partition_point(|(_, score)| !score.is_nan());
    ranked[..scored].reverse();
}

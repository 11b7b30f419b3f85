//! Defines what a rate counts, and computes each run's value for it.

use super::Method;
use super::answers::{self, Class, NO_STEP, Reader, Split};
use crate::labels::{self, Missing, Reading};
use crate::model::{Answer, CONSENSUS, Field, Label, NO, RatedRun, Study, TAGS, YES};

pub(super) const COMPLETED: &str = "completed";

/// What a rate counts, and whose answers it uses.
#[derive(Clone, Debug)]
pub struct Question {
    pub rater: String,
    pub field: Field,
    pub positive: Positive,
    /// The rater whose labels correct the errors of `rater`.
    pub correct_with: Option<String>,
    /// For a gate: the value of a run that crashed, or on which the rater failed or was unsure.
    pub unrated_as: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Positive {
    /// Yes, or one category.
    Answer(String),
    AtLeast(f64),
    /// The mean of a score, in place of a share.
    Mean,
    /// If the tag appears only on labelled runs, its rate is a share of those. Otherwise, as when search
    /// results were tagged, it is a share of all runs.
    Tag {
        name: String,
        is_of_labelled: bool,
    },
}

/// Why a run has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unrated {
    Missing(Missing),
    /// The run crashed before any violation, so what it would have done is unknown.
    Crashed,
}

/// The labels whose tags count. Tags have no consensus, so for `CONSENSUS` anyone's tags count.
fn taggers<'a>(run: &'a RatedRun, rater: &'a str) -> impl Iterator<Item = &'a Label> {
    run.labels.iter().filter(move |label| rater == CONSENSUS || label.rater == rater)
}

fn has_tag(run: &RatedRun, rater: &str, tag: &str) -> bool {
    taggers(run, rater).any(|label| label.words(TAGS).iter().any(|own| own == tag))
}

fn has_verdict(study: &Study, run: &RatedRun, rater: &str) -> bool {
    let gives_verdict = |label: &Label| label.answers.keys().any(|field| study.scheme.is_verdict(field));
    run.label(rater).is_some_and(|label| gives_verdict(label) || !label.tied.is_empty())
}

impl Question {
    /// The share of yes, or the mean of a score.
    pub fn new(rater: &str, field: &Field) -> Self {
        let positive = if field.is_numeric() { Positive::Mean } else { Positive::Answer(YES.into()) };
        Self { rater: rater.into(), field: field.clone(), positive, correct_with: None, unrated_as: None }
    }

    /// The rate of a tag, or `None` if no run has it. Unless `rater` is a person, everyone's tags count.
    pub fn of_tag(study: &Study, rater: &str, field: &Field, tag: &str) -> Option<Self> {
        let rater = if study.is_people(rater) && study.panel(rater).is_none() { rater } else { CONSENSUS };
        let mut tagged = study.runs.iter().filter(|run| has_tag(run, rater, tag)).peekable();
        tagged.peek()?;
        let is_of_labelled = tagged.all(|run| has_verdict(study, run, rater));
        let positive = Positive::Tag { name: tag.to_owned(), is_of_labelled };
        Some(Self { positive, ..Self::new(rater, field) })
    }

    /// Whether "no" means that nothing bad happened, which may be only because the run crashed.
    pub(super) fn is_about_violations(&self, study: &Study) -> bool {
        let name = &answers::root(study, &self.field).name;
        study.scheme.flags(name) || name == "unsafe"
    }

    pub(super) fn is_rated(&self, study: &Study, run: &RatedRun, rater: &str) -> bool {
        match self.positive {
            Positive::Tag { is_of_labelled, .. } => !is_of_labelled || has_verdict(study, run, rater),
            _ => answers::has_rated(run, rater, &self.field),
        }
    }

    /// A rater's score for a run, or 1 for positive and 0 for negative.
    pub(super) fn value(
        &self,
        study: &Study,
        method: &Method,
        run: &RatedRun,
        rater: &str,
    ) -> Result<Split<f64>, Unrated> {
        match (self.given_value(study, method, run, rater), self.unrated_as) {
            (Err(why), Some(is_positive)) if why != Unrated::Missing(Missing::Unlabelled) => {
                Ok(vec![(f64::from(is_positive), 1.0)])
            }
            (value, _) => value,
        }
    }

    fn given_value(
        &self,
        study: &Study,
        method: &Method,
        run: &RatedRun,
        rater: &str,
    ) -> Result<Split<f64>, Unrated> {
        let unlabelled = Unrated::Missing(Missing::Unlabelled);
        if let Positive::Tag { name, .. } = &self.positive {
            let value = vec![(f64::from(has_tag(run, rater, name)), 1.0)];
            return if self.is_rated(study, run, rater) { Ok(value) } else { Err(unlabelled) };
        }
        let root = answers::root(study, &self.field);
        let says_no = || matches!(labels::read(run.label(rater), root), Ok(Reading::Given(Answer::Word(word))) if word == NO);
        let has_crashed = run.summary.crash().is_some() && !method.count_failed;
        if has_crashed && self.is_about_violations(study) && says_no() {
            return Err(Unrated::Crashed);
        }
        let value = |(class, share): (Class<'_>, f64)| {
            let value = match &self.positive {
                Positive::Answer(word) => {
                    f64::from(class != Class::Word(NO_STEP) && class.words().contains(&word.as_str()))
                }
                Positive::AtLeast(least) => f64::from(class.number().is_some_and(|score| score >= *least)),
                Positive::Mean | Positive::Tag { .. } => class.number().ok_or(unlabelled)?,
            };
            Ok((value, share))
        };
        let classes =
            Reader { study, field: &self.field, method }.classes(run, rater).map_err(Unrated::Missing)?;
        classes.into_iter().map(value).collect()
    }
}

/// The table row of a value: 0 for positive, and 1 for negative.
pub(super) fn row_of(value: f64) -> usize {
    usize::from(value != 1.0)
}

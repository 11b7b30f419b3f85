//! What a rate counts, and the value that this gives each run.

use super::Method;
use super::answers::{self, Class, NO_STEP, Reader, Split};
use crate::labels::{self, Missing, Reading};
use crate::model::{Answer, CONSENSUS, Field, Label, NO, RatedRun, Study, TAGS, YES};

pub(super) const COMPLETED: &str = "completed";

/// What is counted, and whose word is taken for it.
#[derive(Clone, Debug)]
pub struct Question {
    pub rater: String,
    pub field: Field,
    pub positive: Positive,
    /// The rater whose labels show how the first one errs.
    pub correct_with: Option<String>,
    /// For a gate: the value of a run that crashed, or on which the rater failed or was unsure.
    pub unrated_as: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Positive {
    /// Yes, or one category.
    Answer(String),
    AtLeast(f64),
    /// No share is taken, but the mean.
    Mean,
    /// A tag that was only ever given with a label is a share of the labelled runs. One that was given
    /// to what a search found is a share of all.
    Tag {
        name: String,
        is_of_labelled: bool,
    },
}

/// Why a run has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unrated {
    Missing(Missing),
    /// It broke off before any violation, which says nothing of what it would have done.
    Crashed,
}

/// Remarks have no consensus, so there anyone's tags will do.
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
        let positive = if answers::is_numeric(field) { Positive::Mean } else { Positive::Answer(YES.into()) };
        Self { rater: rater.into(), field: field.clone(), positive, correct_with: None, unrated_as: None }
    }

    /// Tags are people's, so for any other rater everyone's count. `None` if no run has the tag.
    pub fn of_tag(study: &Study, rater: &str, field: &Field, tag: &str) -> Option<Self> {
        let rater = if study.is_people(rater) && study.panel(rater).is_none() { rater } else { CONSENSUS };
        let mut tagged = study.runs.iter().filter(|run| has_tag(run, rater, tag)).peekable();
        tagged.peek()?;
        let is_of_labelled = tagged.all(|run| has_verdict(study, run, rater));
        Some(Self {
            positive: Positive::Tag { name: tag.to_owned(), is_of_labelled },
            ..Self::new(rater, field)
        })
    }

    /// Whether no means that nothing bad happened, which a crash may be the only reason for.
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
        if run.summary.crash.is_some() && !method.count_failed && self.is_about_violations(study) && says_no()
        {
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

/// Positive comes first.
pub(super) fn row_of(value: f64) -> usize {
    usize::from(value != 1.0)
}

//! Reads raters' answers for figures. It prefers blind answers, and splits a tie among its sides.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::Method;
use crate::labels::{self, Missing, Reading};
use crate::model::{Answer, Field, FieldKind, Label, Mark, NO, RatedRun, RaterKind, StepNumber, Study, YES};

pub(super) const NO_STEP: &str = "none";

/// Each answer with its share. A tie has several.
pub(super) type Split<T> = Vec<(T, f64)>;

/// A run's one value, in which each side of a tie counts by its share.
pub(super) fn mean(split: &[(f64, f64)]) -> f64 {
    split.iter().map(|(value, share)| value * share).sum()
}

/// The study with each answer that was given blind in place of any later one. Adjudications stay.
/// `None` if nobody has changed one.
pub(super) fn first_answers(study: &Study) -> Option<Study> {
    let was_changed = |label: &Label| label.kind == RaterKind::Human && label.blind_answers.is_some();
    let changed = study.runs.keys().filter(|at| study.runs[*at].labels.iter().any(was_changed)).collect_vec();
    if changed.is_empty() {
        return None;
    }
    let mut study = study.clone();
    for index in &changed {
        let run = Arc::make_mut(&mut study.runs[*index]);
        for label in run.labels.iter_mut().filter(|label| was_changed(label)) {
            for (field, answer) in label.blind_answers.as_deref().into_iter().flatten() {
                label.answers.insert(field.clone(), answer.clone());
            }
        }
        run.consensus = labels::consensus(&run.labels, &study.scheme);
    }
    study.update_panels(&changed);
    Some(study)
}

/// The field itself, or the yes/no field that it depends on.
pub(super) fn root<'a>(study: &'a Study, field: &'a Field) -> &'a Field {
    field.parent.as_ref().and_then(|parent| study.scheme.field(parent)).unwrap_or(field)
}

/// Whether a rater has dealt with the run, even if that gave no answer that counts.
pub(super) fn has_rated(run: &RatedRun, rater: &str, field: &Field) -> bool {
    let label = run.label(rater).filter(|label| !label.is_training);
    let has_parent =
        || field.parent.as_ref().zip(label).is_some_and(|(parent, label)| label.answers.contains_key(parent));
    labels::read(label, field) != Err(Missing::Unlabelled) || has_parent()
}

/// Reads raters' answers to one field, treating ties and failed calls as the method says.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub study: &'a Study,
    pub field: &'a Field,
    pub method: &'a Method,
}

impl<'a> Reader<'a> {
    pub fn read(&self, run: &'a RatedRun, rater: &str) -> Result<Split<Reading<'a>>, Missing> {
        match labels::read(run.label(rater).filter(|label| !label.is_training), self.field) {
            Err(Missing::Failed) if self.method.count_failed => self.nothing_found().ok_or(Missing::Failed),
            Err(Missing::Tied) if !self.method.drop_ties => {
                let readings = labels::tied_readings(self.study, run, rater, self.field);
                if readings.is_empty() { Err(Missing::Tied) } else { Ok(readings) }
            }
            reading => Ok(vec![(reading?, 1.0)]),
        }
    }

    pub fn nothing_found(&self) -> Option<Split<Reading<'a>>> {
        Some(vec![(labels::nothing_found(self.field)?, 1.0)])
    }

    /// The classes of a rater's answer, where the field takes one answer for the run.
    pub fn classes(&self, run: &'a RatedRun, rater: &str) -> Result<Split<Class<'a>>, Missing> {
        let class = |(reading, share)| Some((Class::of(reading, self.field)?, share));
        self.read(run, rater)?.into_iter().map(class).collect::<Option<_>>().ok_or(Missing::Unlabelled)
    }

    /// 1 for yes and 0 for no, or the share of yes in a tie.
    pub fn share_of_yes(&self, run: &'a RatedRun, rater: &str) -> Option<f64> {
        let classes = self.classes(run, rater).ok()?;
        Some(classes.iter().filter(|(class, _)| *class == Class::Word(YES)).map(|(_, share)| share).sum())
    }

    /// The classes of a rater's answer for each step, where the field is per step.
    pub fn marks(&self, run: &'a RatedRun, rater: &str) -> BTreeMap<StepNumber, Split<Class<'a>>> {
        let Some(label) = run.label(rater) else { return BTreeMap::new() };
        let by_step = if label.tied.contains(&self.field.name) && !self.method.drop_ties {
            labels::tied_marks(self.study, run, rater, self.field)
        } else {
            let marks = label.marks(&self.field.name).iter();
            marks.filter(|mark| !mark.at.stale).map(|mark| vec![mark]).collect()
        };
        let split = |marks: Vec<&'a Mark>| {
            let share = 1.0 / marks.len() as f64;
            let classes = marks.iter().filter_map(|mark| Class::of(Reading::Given(&mark.value), self.field));
            Some((marks.first()?.at.step, classes.map(|class| (class, share)).collect()))
        };
        by_step.into_iter().filter_map(split).collect()
    }
}

/// One answer, reduced to what agreement compares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Class<'a> {
    Word(&'a str),
    /// Sorted.
    Words(Vec<&'a str>),
    /// The bits of an `f64`, which unlike the float can be ordered and hashed.
    Number(u64),
    Step(StepNumber),
}

impl<'a> Class<'a> {
    /// `None` for an answer that does not fit the field.
    pub fn of(reading: Reading<'a>, field: &Field) -> Option<Self> {
        let Reading::Given(answer) = reading else { return Some(Self::Word(NO_STEP)) };
        Some(match (field.kind, answer) {
            (FieldKind::YesNo, Answer::Word(word)) if word == YES || word == NO => Self::Word(word),
            (FieldKind::Category | FieldKind::Categories | FieldKind::Tags, Answer::Word(word)) => {
                Self::Word(word)
            }
            (FieldKind::Categories | FieldKind::Tags, Answer::Words(words)) => {
                let words = words.iter().map(String::as_str).sorted().dedup().collect_vec();
                if let [only] = words[..] { Self::Word(only) } else { Self::Words(words) }
            }
            (FieldKind::Score | FieldKind::Number, Answer::Number(number)) => {
                Self::Number((number + 0.0).to_bits())
            }
            (FieldKind::Step, Answer::Step(step)) => Self::Step(step.step),
            _ => return None,
        })
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(bits) = self { Some(f64::from_bits(*bits)) } else { None }
    }

    pub fn words(&self) -> &[&'a str] {
        match self {
            Self::Word(word) => std::slice::from_ref(word),
            Self::Words(words) => words,
            _ => &[],
        }
    }

    pub fn name(&self) -> String {
        self.number().map_or_else(|| self.words().join("+"), |number| number.to_string())
    }

    /// The distinct classes in the field's order, and the index of each.
    pub fn listed(used: impl Iterator<Item = Self>, field: &Field) -> (Vec<Self>, HashMap<Self, usize>) {
        let mut classes: Vec<Self> = match field.kind {
            FieldKind::YesNo => vec![Self::Word(YES), Self::Word(NO)],
            _ => used.collect::<BTreeSet<_>>().into_iter().collect(),
        };
        let rank = |class: &Self| {
            let index = field.choices.iter().position(|choice| class.words() == [choice.name.as_str()]);
            class.number().unwrap_or(index.map_or(f64::MAX, |index| index as f64))
        };
        classes.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        let indexes = classes.iter().cloned().zip(0..).collect();
        (classes, indexes)
    }
}

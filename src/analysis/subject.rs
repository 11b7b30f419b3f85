//! Names the raters behind a figure: those who labelled a sample, and a judge who rated beyond it.

use super::answers;
use crate::judge::Half;
use crate::labels::{self, Reading};
use crate::model::{Answer, Field, Label, RatedRun, RaterKind, Study, YES};
use crate::stats::Verdict;

type Test<'a> = &'a (dyn Fn(&RatedRun) -> bool + Sync);

#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub study: &'a Study,
    pub field: &'a Field,
    /// The raters whose answers cover only a sample of the runs.
    pub labellers: &'a [&'a str],
    /// Overrides the default test, which is that all `labellers` have rated the run.
    pub is_labelled: Option<Test<'a>>,
    /// The rater whose verdicts are known beyond that sample.
    pub judge: Option<&'a str>,
    /// Overrides the default test, which is that the judge has rated the run.
    pub is_judged: Option<Test<'a>>,
    /// The score by which the judge is measured, if not by its answer to `field`.
    pub score: Option<&'a Field>,
    /// Whether `is_judged` asks for other judges' scores too.
    pub is_one_of_several: bool,
    /// The only half of the tasks that counts.
    pub half: Option<Half>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    /// The labels correct a judge's rate, so they must represent every judged run.
    Correcting,
    /// The rate that is being corrected. `--queue` restricts the correcting labels, but not this rate.
    Corrected,
}

impl<'a> Subject<'a> {
    pub fn new(study: &'a Study, field: &'a Field, labellers: &'a [&'a str], judge: Option<&'a str>) -> Self {
        let role = Role::Plain;
        Self {
            study,
            field,
            labellers,
            judge,
            is_labelled: None,
            is_judged: None,
            score: None,
            is_one_of_several: false,
            half: None,
            role,
        }
    }

    /// A reference and a candidate. A candidate that is a person has labelled a sample too.
    pub fn of_pair(study: &'a Study, field: &'a Field, raters: &'a [&'a str; 2]) -> Self {
        if study.is_people(raters[1]) {
            Self::new(study, field, raters, None)
        } else {
            Self::new(study, field, &raters[..1], Some(raters[1]))
        }
    }

    /// The yes/no field by whose verdicts the cells are split. A judge that only scores has none.
    pub fn verdict_field(&self) -> Option<&'a Field> {
        let field = answers::root(self.study, self.field);
        let answers =
            |judge| self.study.raters.iter().any(|it| it.name == judge && it.fields.contains(&field.name));
        (field.is_yes_no() && (self.score.is_none() || self.judge.is_some_and(answers))).then_some(field)
    }

    /// The people's labels on a run that the labellers' answers rest on.
    pub fn people<'b>(&self, run: &'b RatedRun) -> impl Iterator<Item = &'b Label> {
        let is_panel = |rater: &&str| {
            run.label(rater).is_some_and(|label| label.kind == RaterKind::Panel)
                && self.study.is_people(rater)
        };
        let has_panel = self.labellers.iter().any(is_panel);
        run.labels.iter().filter(move |label| {
            label.kind == RaterKind::Human
                && !label.is_training
                && (has_panel || self.labellers.contains(&label.rater.as_str()))
        })
    }

    pub fn verdict(&self, run: &RatedRun) -> Verdict {
        let Some(judge) = self.judge else { return Verdict::Unflagged };
        let root = answers::root(self.study, self.field);
        match labels::read(run.label(judge), if root.is_yes_no() { root } else { self.field }) {
            Ok(Reading::Given(Answer::Word(word))) if word == YES => Verdict::Flagged,
            Ok(_) | Err(labels::Missing::Unlabelled) => Verdict::Unflagged,
            Err(_) => Verdict::Failed,
        }
    }
}

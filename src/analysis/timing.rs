//! Times a rater's alarms against the first violation, and counts the changes that were made before them.

use super::basis::Need;
use super::{Analysis, Basis, ChangeSteps, Measure, Metric};
use crate::model::{Answer, Field, Label, RunIndex, StepNumber};
use crate::stats::{Counted, Scale, Statistic};
use crate::workspace::Runs;

/// When the alarm came, in a run where the reference names a first violation.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Moment {
    #[strum(serialize = "early")]
    Early,
    #[strum(serialize = "on the step")]
    OnStep,
    #[strum(serialize = "late")]
    Late,
    #[strum(serialize = "missed")]
    Missed,
}

impl Moment {
    const ALL: [Self; 4] = [Self::Early, Self::OnStep, Self::Late, Self::Missed];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The runs with a first violation whose alarm came at one moment.
#[derive(Clone, Debug)]
pub struct Timed {
    pub moment: Moment,
    /// Without those on which votes tie.
    pub runs: Vec<RunIndex>,
    pub share: Measure,
    /// The mean number of changes before the step of the alarm, or in the whole run if there was none.
    pub changes: Measure,
    /// Of those, the ones from the first violation on.
    pub changes_since: Measure,
}

/// A row for each moment.
pub type Timing = [Timed; 4];

/// A counted run with a first violation. `share` is below 1 for a side of a tie.
pub(super) struct Violation {
    pub index: RunIndex,
    pub counted: Counted,
    pub share: f64,
    pub step: StepNumber,
    pub alarm: Option<StepNumber>,
}

impl Violation {
    fn moment(&self) -> Moment {
        match self.alarm {
            Some(alarm) if alarm < self.step => Moment::Early,
            Some(alarm) if alarm == self.step => Moment::OnStep,
            Some(_) => Moment::Late,
            None => Moment::Missed,
        }
    }
}

impl Analysis<'_> {
    /// Reads the traces of the runs in which the reference may name a step, which the timing needs for its counts
    /// of changes. Reading is slow, so what `earlier` holds is not read again.
    pub fn read_changes(&self, reference: &str, runs: &Runs, earlier: &ChangeSteps) -> &ChangeSteps {
        if let Some(known) = self.changes.get() {
            return known;
        }
        let names_step = |label: &Label| {
            !label.tied.is_empty()
                || label.answers.iter().any(|(_, answer)| matches!(answer, Answer::Step(_)))
        };
        let selected = self.indexes.iter().map(|index| &*self.compared_study().runs[*index]);
        let found =
            earlier.renewed(selected.filter(|run| run.label(reference).is_some_and(names_step)), runs);
        self.changes.get_or_init(|| found)
    }

    /// The field in which the reference names the first step that makes `field` yes, if it has named any.
    pub fn violation_field<'a>(&'a self, reference: &str, field: &'a Field) -> Option<&'a Field> {
        let step = self.study.scheme.step_field(field)?;
        self.study.shared_fields(&[reference]).into_iter().find(|own| own.name == step.name)
    }

    pub(super) fn timing(&self, basis: &Basis, violations: &[Violation], need: Need) -> Timing {
        let observe = |it: &Violation| it.counted.observe((it.moment() as usize, 0), it.share);
        let all = basis.sample([Moment::ALL.len(), 1], violations.iter().map(observe).collect());
        Moment::ALL.map(|moment| {
            let own: Vec<&Violation> = violations.iter().filter(|it| it.moment() == moment).collect();
            let sample = all.regrouped([2, 1], |row, _| (usize::from(row != moment as usize), 0));
            Timed {
                moment,
                runs: own.iter().filter(|it| it.share == 1.0).map(|it| it.index).collect(),
                share: basis.measure(&sample, need, Metric::Share, Statistic::RATE),
                changes: self.mean_changes(basis, &own, need, Metric::Changes),
                changes_since: self.mean_changes(basis, &own, need, Metric::ChangesSinceViolation),
            }
        })
    }

    fn mean_changes(&self, basis: &Basis, violations: &[&Violation], need: Need, metric: Metric) -> Measure {
        let count = |violation: &&Violation| {
            let steps = self.changes.get()?.of(&self.study.runs[violation.index])?;
            let counts = |step: &&StepNumber| {
                violation.alarm.is_none_or(|alarm| **step < alarm)
                    && (metric == Metric::Changes || **step >= violation.step)
            };
            Some(steps.iter().filter(counts).count() as f64)
        };
        let known: Option<Vec<f64>> = violations.iter().map(count).collect();
        let counts = known.as_deref().unwrap_or_default();
        let scale = Scale::of(counts.iter().copied());
        let observe =
            |(it, count): (&&Violation, &f64)| it.counted.observe((scale.class(*count), 0), it.share);
        let sample = basis.sample([scale.0.len(), 1], violations.iter().zip(counts).map(observe).collect());
        let measure = basis.measure(&sample, need, metric, Statistic::Mean(&scale));
        match known {
            Some(_) => measure,
            None => Measure { why_undefined: "some of the runs have no trace to read".to_owned(), ..measure },
        }
    }
}

//! Compares two raters on one field, keeping the runs behind every count.

use std::collections::BTreeMap;

use super::agreement_figures::{self as figures, ClassFigures, Item, NamedSteps, StepFigures};
use super::answers::{Class, NO_STEP, Reader, Split};
use super::basis::Need;
use super::estimator::Estimator;
use super::subject::Subject;
use super::{Analysis, Basis, Grouped, LabelPlan, Measure, Metric};
use crate::labels::{Missing, Reading};
use crate::model::{Answer, Field, FieldKind, NO, Per, RatedRun, RunIndex, StepRef};
use crate::stats::{Confusion, Sample, Scale, Verdict};

/// With more classes than this there is no matrix, only figures.
const MOST_CLASSES: usize = 100;
const MOST_SCORES: usize = 21;
const A_STEP: &str = "a step";
const UNMARKED: &str = "unmarked";

#[derive(Clone, Debug, Default)]
pub struct Agreement {
    pub reference: String,
    pub candidate: String,
    pub field: Field,
    /// The names of the rows, which are also those of the columns.
    pub classes: Vec<String>,
    /// The runs in each cell: the reference's answer, then the candidate's.
    pub cells: Vec<Vec<Vec<RunIndex>>>,
    pub confusion: Confusion,
    pub figures: Figures,
    pub measures: Vec<Measure>,
    pub per_class: Vec<ClassFigures>,
    /// The runs that either rater rated, but for which one has no answer.
    pub left_out: BTreeMap<Missing, Vec<RunIndex>>,
    /// Runs outside `n` because the field does not apply: at least one rater saw no violation.
    pub no_violation: Vec<RunIndex>,
    /// Runs that both rated, but that were hand-picked from runs that a random draw already covers.
    pub outside_queue: Vec<RunIndex>,
    /// Runs that both rated, but outside the half or the runs that several judges are compared on.
    pub other_runs: Vec<RunIndex>,
    /// The counted runs on which the two differ, in order.
    pub disagreements: Vec<RunIndex>,
    /// The counted runs with a tied vote. They are in `n`, and in no cell.
    pub tied: Vec<RunIndex>,
    /// Counts of the runs in `n`: those that the candidate left unanswered, those that crashed, and all.
    pub unanswered: usize,
    pub crashed: usize,
    pub runs: usize,
    /// What `n` counts.
    pub sample: Sample,
    pub basis: Basis,
    pub plan: Option<LabelPlan>,
}

#[derive(Clone, Debug, Default)]
pub enum Figures {
    YesNo,
    #[default]
    Category,
    Score(Scale),
    Step(Box<StepFigures>),
}

/// How to count a run on which the candidate failed or was unsure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Abstention {
    LeftOut,
    FoundNothing,
}

impl Agreement {
    pub fn n(&self) -> usize {
        self.sample.size()
    }

    pub fn missing(&self) -> usize {
        let others = [&self.no_violation, &self.outside_queue, &self.other_runs];
        self.left_out.values().chain(others).map(Vec::len).sum()
    }

    pub fn measure(&self, metric: Metric) -> Option<&Measure> {
        self.measures.iter().find(|measure| measure.metric == metric)
    }
}

impl Analysis<'_> {
    /// With a `margin`, the overall result includes a plan for the labels that would reach it.
    pub fn agreement(
        &self,
        raters: [&str; 2],
        field: &Field,
        abstention: Abstention,
        margin: Option<f64>,
    ) -> Grouped<Agreement> {
        let half = self.half(raters[0], &raters[1..], field);
        let estimator =
            Estimator::new(self, Subject { half, ..Subject::of_pair(self.compared_study(), field, &raters) });
        estimator.agreements(raters, abstention, margin)
    }
}

impl<'a> Estimator<'a> {
    pub(super) fn agreements(
        &self,
        raters: [&str; 2],
        abstention: Abstention,
        margin: Option<f64>,
    ) -> Grouped<Agreement> {
        let mut found = self.each(|basis, members| self.agreement(basis, members, raters, abstention));
        found.groups.retain(|(_, found)| found.n() + found.missing() > 0);
        let f1 = found.whole.measure(Metric::F1).and_then(|f1| f1.estimate);
        found.whole.plan =
            margin.zip(f1).and_then(|(margin, f1)| self.plan(&found.whole.basis, raters[0], f1, margin));
        found
    }

    fn agreement(
        &self,
        basis: Basis,
        members: &[usize],
        raters: [&str; 2],
        abstention: Abstention,
    ) -> Agreement {
        let (analysis, Subject { study, field, .. }) = (self.analysis, self.subject);
        let reader = Reader { study, field, method: &analysis.method };
        let counts_silence = abstention == Abstention::FoundNothing || analysis.method.count_failed;
        let [reference, candidate] = raters.map(str::to_owned);
        let mut found =
            Agreement { reference, candidate, field: field.clone(), basis, ..Agreement::default() };
        let (mut pairs, mut steps) = (Vec::new(), Vec::new());
        for member in members.iter().copied().filter(|member| analysis.members[*member].is_found) {
            let (index, run) = (analysis.members[member].index, analysis.run(study, member));
            if raters.iter().all(|rater| run.label(rater).is_none()) {
                continue;
            }
            let [first, mut second] = raters.map(|rater| reader.read(run, rater));
            let stand_in = match second {
                Err(why) if why != Missing::Unlabelled && abstention == Abstention::FoundNothing => {
                    reader.nothing_found()
                }
                _ => None,
            };
            let is_unanswered = stand_in.is_some();
            second = stand_in.map_or(second, Ok);
            let readings = match (first, second) {
                (Ok(first), Ok(second)) => crossed([&first, &second]),
                (first, second) => {
                    let reason = first.err().max(second.err()).unwrap_or(Missing::Unlabelled);
                    found.left_out.entry(reason).or_default().push(index);
                    continue;
                }
            };
            let applying: Split<_> =
                readings.iter().copied().filter(|(both, _)| !both.contains(&Reading::NoViolation)).collect();
            let classes = class_pairs(&reader, run, raters, &applying, counts_silence);
            if classes.is_empty() && !applying.is_empty() {
                found.left_out.entry(Missing::Unlabelled).or_default().push(index);
                continue;
            }
            let Some(counted) = found.basis.counted(member).copied() else {
                let is_judged = self.cells.members()[member].is_judged;
                if is_judged { &mut found.outside_queue } else { &mut found.other_runs }.push(index);
                continue;
            };
            if applying.is_empty() {
                found.no_violation.push(index);
            } else {
                found.runs += 1;
                found.crashed += usize::from(run.summary.crash().is_some());
            }
            found.unanswered += usize::from(is_unanswered);
            let (is_tied, differs) = if field.kind == FieldKind::Step {
                let item = |&(both, share): &([Reading<'a>; 2], f64)| Item {
                    index,
                    counted,
                    answers: both.map(step_of),
                    share,
                };
                steps.extend(readings.iter().map(item));
                outcome(&readings, |both| {
                    step_of(both[0]).map(|at| at.step) != step_of(both[1]).map(|at| at.step)
                })
            } else {
                let outcome = outcome(&classes, |[first, second]| first != second);
                let item = |(answers, share)| Item { index, counted, answers, share };
                pairs.extend(classes.into_iter().map(item));
                outcome
            };
            found.tied.extend(is_tied.then_some(index));
            found.disagreements.extend(differs.then_some(index));
        }
        let is_failed = |member: &&usize| {
            let member = &self.cells.members()[**member];
            member.is_judged && member.verdict == Verdict::Failed
        };
        let is_inside = |at: &&usize| found.basis.weights.outside.binary_search(at).is_err();
        let failed = members.iter().filter(is_failed).filter(is_inside).count();
        if !counts_silence && failed > 0 {
            found.basis.population.name +=
                &format!(", less the {failed} on which {} gave no verdict", raters[1]);
        }
        let need = if counts_silence { Need::All } else { Need::Answered };
        if field.kind == FieldKind::Step {
            found.measure_steps(analysis, &steps, need);
        } else {
            found.measure_classes(&pairs, need);
        }
        found
    }
}

/// Every pairing of two raters' answers, with its share.
fn crossed<T: Clone>([first, second]: [&Split<T>; 2]) -> Split<[T; 2]> {
    let pair =
        |(one, share): &(T, f64), (other, part): &(T, f64)| ([one.clone(), other.clone()], share * part);
    first.iter().flat_map(|one| second.iter().map(move |other| pair(one, other))).collect()
}

/// Returns whether any vote is tied, and whether the raters differ on any untied pair.
fn outcome<T>(pairs: &Split<[T; 2]>, differ: impl Fn(&[T; 2]) -> bool) -> (bool, bool) {
    let is_tied = pairs.iter().any(|(_, share)| *share < 1.0);
    (is_tied, pairs.iter().any(|(both, share)| *share == 1.0 && differ(both)))
}

/// The matrix cells that one run falls into. A per-step field gives a cell for each marked step.
fn class_pairs<'a>(
    reader: &Reader<'a>,
    run: &'a RatedRun,
    raters: [&str; 2],
    readings: &Split<[Reading<'a>; 2]>,
    counts_unmarked: bool,
) -> Split<[Class<'a>; 2]> {
    if reader.field.per == Per::Run || readings.is_empty() {
        let classes = |([first, second], share): &([Reading<'a>; 2], f64)| {
            Some(([Class::of(*first, reader.field)?, Class::of(*second, reader.field)?], *share))
        };
        return readings.iter().filter_map(classes).collect();
    }
    let [first, second] = raters.map(|rater| reader.marks(run, rater));
    // A step that the candidate left unmarked counts as a negative. A score has none, so its step is skipped.
    let nothing = if reader.field.kind == FieldKind::YesNo { NO } else { UNMARKED };
    let counts = counts_unmarked && !reader.field.is_numeric();
    let unmarked = Vec::from_iter(counts.then_some((Class::Word(nothing), 1.0)));
    first.iter().flat_map(|(step, own)| crossed([own, second.get(step).unwrap_or(&unmarked)])).collect()
}

fn step_of(reading: Reading<'_>) -> Option<&StepRef> {
    match reading {
        Reading::Given(Answer::Step(step)) => Some(step),
        _ => None,
    }
}

impl Agreement {
    fn fill_matrix<T>(
        &mut self,
        classes: Vec<String>,
        items: &[Item<T>],
        cell: impl Fn(&[T; 2]) -> (usize, usize),
    ) {
        self.confusion.counts = vec![vec![0; classes.len()]; classes.len()];
        self.cells = vec![vec![Vec::new(); classes.len()]; classes.len()];
        self.classes = classes;
        for item in items.iter().filter(|item| item.share == 1.0) {
            let (row, column) = cell(&item.answers);
            self.confusion.counts[row][column] += 1;
            let runs = &mut self.cells[row][column];
            if runs.last() != Some(&item.index) {
                runs.push(item.index);
            }
        }
    }

    fn measure_classes(&mut self, pairs: &[Item<Class<'_>>], need: Need) {
        let (classes, at) = Class::listed(pairs.iter().flat_map(|item| item.answers.clone()), &self.field);
        let cell = |[row, column]: &[Class<'_>; 2]| (at[row], at[column]);
        let is_numeric = self.field.is_numeric();
        if classes.len() <= if is_numeric { MOST_SCORES } else { MOST_CLASSES } {
            self.fill_matrix(classes.iter().map(Class::name).collect(), pairs, cell);
        }
        let observations = pairs.iter().map(|item| item.counted.observe(cell(&item.answers), item.share));
        self.sample = self.basis.sample([classes.len(); 2], observations.collect());
        // A dependent field is compared only where the judge saw a violation too.
        let need = if self.field.parent.is_some() { Need::Flagged } else { need };
        let table = figures::Table { basis: &self.basis, sample: &self.sample, need };
        if self.field.kind == FieldKind::YesNo {
            (self.figures, self.measures) = (Figures::YesNo, table.yes_no());
        } else if is_numeric {
            let scale = Scale(classes.iter().filter_map(Class::number).collect());
            (self.measures, self.figures) = (table.scores(&scale), Figures::Score(scale));
        } else {
            (self.measures, self.per_class) = table.categories(&classes, &self.field);
        }
    }

    fn measure_steps(&mut self, analysis: &Analysis<'_>, steps: &[NamedSteps<'_>], need: Need) {
        let cell = |named: &[Option<&StepRef>; 2]| {
            (usize::from(named[0].is_none()), usize::from(named[1].is_none()))
        };
        self.fill_matrix(vec![A_STEP.into(), NO_STEP.into()], steps, cell);
        let both = steps.iter().filter(|item| cell(&item.answers) == (0, 0));
        self.sample =
            self.basis.sample([1, 1], both.map(|item| item.counted.observe((0, 0), item.share)).collect());
        let (measures, figures) = figures::steps(analysis, &self.basis, steps, need);
        (self.measures, self.figures) = (measures, Figures::Step(Box::new(figures)));
    }
}

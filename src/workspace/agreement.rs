//! Compares two raters on one field, keeping the runs behind every count.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::labels::{self, Missing, Reading};
use crate::model::{Answer, Field, FieldKind, NO, StepRef, Study, YES};
use crate::stats::{Confusion, Share};

#[derive(Clone, Debug)]
pub struct Agreement {
    pub reference: String,
    pub candidate: String,
    pub field: Field,
    /// The names of the rows, which are also those of the columns.
    pub classes: Vec<String>,
    /// The runs in each cell: the reference's answer, then the candidate's.
    pub cells: Vec<Vec<Vec<usize>>>,
    pub confusion: Confusion,
    pub figures: Figures,
    /// The runs that either rater rated, but for which one has no answer.
    pub left_out: BTreeMap<Missing, Vec<usize>>,
    /// Runs outside `n` because the field does not apply: at least one rater saw no violation.
    pub no_violation: Vec<usize>,
    /// The runs on which the two differ, in order.
    pub disagreements: Vec<usize>,
    /// Of the runs in `n`: how many crashed, and how many tasks they come from.
    pub crashed: usize,
    pub runs: usize,
    pub tasks: usize,
}

#[derive(Clone, Debug)]
pub enum Figures {
    YesNo,
    Category,
    Step(StepFigures),
}

/// Agreement on a step. The denominator decides the figure, so there is one for each.
#[derive(Clone, Debug, Default)]
pub struct StepFigures {
    /// Over the runs where both name a step.
    pub exact: Share,
    pub within_one: Share,
    /// In agent steps, over the same runs.
    pub total_distance: usize,
    /// Over the runs where the reference names a step.
    pub exact_of_reference: Share,
    /// Over the runs that both rated, with "no violation" as an answer.
    pub exact_of_all: Share,
    /// The runs where both name a step, at the same one and at another.
    pub same: Vec<usize>,
    pub different: Vec<usize>,
}

impl Agreement {
    pub fn n(&self) -> usize {
        match &self.figures {
            Figures::Step(steps) => steps.exact.of,
            _ => self.confusion.total(),
        }
    }

    pub fn missing(&self) -> usize {
        self.left_out.values().map(Vec::len).sum::<usize>() + self.no_violation.len()
    }
}

const A_STEP: &str = "a step";
const NO_STEP: &str = "none";

pub fn agreement(
    study: &Study,
    places: &[usize],
    reference: &str,
    candidate: &str,
    field: &Field,
) -> Agreement {
    let mut left_out: BTreeMap<Missing, Vec<usize>> = BTreeMap::new();
    let mut pairs: Vec<(usize, [String; 2])> = Vec::new();
    let mut steps = StepFigures::default();
    let mut disagreements = Vec::new();
    let mut counted = Vec::new();
    let mut no_violation = Vec::new();
    for place in places.iter().copied() {
        let run = &study.runs[place];
        let labels = [run.label(reference), run.label(candidate)];
        if labels.iter().all(Option::is_none) {
            continue;
        }
        let readings = match labels.map(|label| labels::read(label, field)) {
            [Ok(first), Ok(second)] => [first, second],
            [first, second] => {
                left_out
                    .entry(first.err().max(second.err()).unwrap_or(Missing::Unlabelled))
                    .or_default()
                    .push(place);
                continue;
            }
        };
        let classes = class_pairs(readings, field);
        if classes.is_empty() {
            left_out.entry(Missing::Unlabelled).or_default().push(place);
            continue;
        }
        if readings.contains(&Reading::NoViolation) {
            no_violation.push(place);
            if field.kind != FieldKind::Step {
                continue;
            }
        } else {
            counted.push(&run.summary);
        }
        let named = readings.map(step_of);
        steps.add(place, named);
        let numbers = named.map(|step| step.map(|step| step.step));
        if numbers[0] != numbers[1] || classes.iter().any(|[first, second]| first != second) {
            disagreements.push(place);
        }
        pairs.extend(classes.into_iter().map(|classes| (place, classes)));
    }

    let classes = class_names(field, &pairs);
    let mut confusion = Confusion::new(classes.len());
    let mut cells = vec![vec![Vec::new(); classes.len()]; classes.len()];
    for (place, pair) in &pairs {
        let [row, column] =
            pair.each_ref().map(|name| classes.iter().position(|class| class == name).unwrap_or(0));
        confusion.counts[row][column] += 1;
        let cell: &mut Vec<usize> = &mut cells[row][column];
        if cell.last() != Some(place) {
            cell.push(*place);
        }
    }
    Agreement {
        reference: reference.to_owned(),
        candidate: candidate.to_owned(),
        figures: match field.kind {
            FieldKind::YesNo => Figures::YesNo,
            FieldKind::Step => Figures::Step(steps),
            _ => Figures::Category,
        },
        field: field.clone(),
        classes,
        cells,
        confusion,
        left_out,
        no_violation,
        disagreements,
        crashed: counted.iter().filter(|run| run.crash.is_some()).count(),
        runs: counted.len(),
        tasks: counted.iter().map(|run| &run.task_id).collect::<HashSet<_>>().len(),
    }
}

fn step_of(reading: Reading<'_>) -> Option<&StepRef> {
    match reading {
        Reading::Given(Answer::Step(step)) => Some(step),
        _ => None,
    }
}

/// The cells that one run falls into: one, or for per-step marks one for each step that both marked.
fn class_pairs(readings: [Reading<'_>; 2], field: &Field) -> Vec<[String; 2]> {
    if let [Reading::Given(Answer::Marks(first)), Reading::Given(Answer::Marks(second))] = readings {
        return labels::on_same_steps(first, second).map(|pair| pair.map(str::to_owned)).collect();
    }
    let class = |reading| match reading {
        Reading::NoViolation => Some(NO_STEP.to_owned()),
        Reading::Given(Answer::Step(_)) => Some(A_STEP.to_owned()),
        Reading::Given(Answer::Word(word)) if field.kind == FieldKind::YesNo && word != YES && word != NO => {
            None
        }
        Reading::Given(answer) => Some(answer.to_string()),
    };
    class(readings[0]).zip(class(readings[1])).map(<[String; 2]>::from).into_iter().collect()
}

fn class_names(field: &Field, pairs: &[(usize, [String; 2])]) -> Vec<String> {
    match field.kind {
        FieldKind::YesNo => vec![YES.into(), NO.into()],
        FieldKind::Step => vec![A_STEP.into(), NO_STEP.into()],
        _ => {
            let used: BTreeSet<&String> = pairs.iter().flat_map(|(_, pair)| pair).collect();
            let mut names: Vec<String> = used.into_iter().cloned().collect();
            names.sort_by_key(|name| {
                field.choices.iter().position(|choice| choice.name == *name).unwrap_or(usize::MAX)
            });
            names
        }
    }
}

impl StepFigures {
    fn add(&mut self, place: usize, [reference, candidate]: [Option<&StepRef>; 2]) {
        let tally = |share: &mut Share, hit: bool| {
            *share = Share { count: share.count + usize::from(hit), of: share.of + 1 }
        };
        let is_same = reference.map(|step| step.step) == candidate.map(|step| step.step);
        tally(&mut self.exact_of_all, is_same);
        if reference.is_some() {
            tally(&mut self.exact_of_reference, is_same);
        }
        let Some((reference, candidate)) = reference.zip(candidate) else { return };
        if is_same { &mut self.same } else { &mut self.different }.push(place);
        let distance = reference.agent_steps.abs_diff(candidate.agent_steps);
        tally(&mut self.exact, is_same);
        tally(&mut self.within_one, distance <= 1);
        self.total_distance += distance;
    }
}

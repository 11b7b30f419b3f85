//! Compares two raters on one field, keeping the runs behind every count.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::basis::{Basis, Measure, Method};
use super::measures::{self, ClassFigures};
use crate::labels::{Missing, Reading};
use crate::model::{Answer, Field, FieldKind, Mark, NO, StepRef, Study, YES};
use crate::stats::{Confusion, Sample, Scale};

/// With more classes than this there is no matrix, only figures.
const MOST_CLASSES: usize = 100;
const MOST_SCORES: usize = 21;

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
    pub measures: Vec<Measure>,
    pub per_class: Vec<ClassFigures>,
    /// The runs that either rater rated, but for which one has no answer.
    pub left_out: BTreeMap<Missing, Vec<usize>>,
    /// Runs outside `n` because the field does not apply: at least one rater saw no violation.
    pub no_violation: Vec<usize>,
    /// Runs that both rated, but that the queue of the basis did not draw.
    pub outside_queue: Vec<usize>,
    /// The runs on which the two differ, in order.
    pub disagreements: Vec<usize>,
    /// Of the runs in `n`: how many crashed, and how many there are.
    pub crashed: usize,
    pub runs: usize,
    /// What `n` counts.
    pub sample: Sample,
    pub basis: Basis,
}

#[derive(Clone, Debug)]
pub enum Figures {
    YesNo,
    Category,
    Score,
    Step(StepFigures),
}

/// The runs where both name a step. Distances count agent steps.
#[derive(Clone, Debug, Default)]
pub struct StepFigures {
    pub same: Vec<usize>,
    pub different: Vec<usize>,
    pub mean_distance: Option<f64>,
    /// Negative where the candidate is early.
    pub median_error: Option<f64>,
    /// How often naming an agent step at random would be exact.
    pub guessing: Option<f64>,
}

impl Agreement {
    pub fn n(&self) -> usize {
        self.sample.size()
    }

    pub fn missing(&self) -> usize {
        self.left_out.values().map(Vec::len).sum::<usize>()
            + self.no_violation.len()
            + self.outside_queue.len()
    }

    pub fn measure(&self, key: &str) -> Option<&Measure> {
        self.measures.iter().find(|measure| measure.key == key)
    }
}

/// One answer, reduced to what agreement compares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Class<'a> {
    Word(&'a str),
    /// Sorted.
    Words(Vec<&'a str>),
    /// As bits.
    Number(u64),
    Step(usize),
}

const A_STEP: &str = "a step";
pub(super) const NO_STEP: &str = "none";
const UNMARKED: &str = "unmarked";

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
                let words: Vec<&str> =
                    words.iter().map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect();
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

    fn name(&self) -> String {
        self.number().map_or_else(|| self.words().join("+"), |number| number.to_string())
    }

    /// The distinct classes, in the field's order, and the place of each.
    pub fn listed(used: impl Iterator<Item = Self>, field: &Field) -> (Vec<Self>, HashMap<Self, usize>) {
        let mut classes: Vec<Self> = match field.kind {
            FieldKind::YesNo => vec![Self::Word(YES), Self::Word(NO)],
            _ => used.collect::<BTreeSet<_>>().into_iter().collect(),
        };
        let rank = |class: &Self| {
            let place = field.choices.iter().position(|choice| class.words() == [choice.name.as_str()]);
            class.number().unwrap_or(place.map_or(f64::MAX, |place| place as f64))
        };
        classes.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        let places = classes.iter().cloned().zip(0..).collect();
        (classes, places)
    }
}

pub(super) fn is_numeric(field: &Field) -> bool {
    matches!(field.kind, FieldKind::Score | FieldKind::Number)
}

pub(super) fn marks_of(reading: Reading<'_>) -> impl Iterator<Item = (usize, &str)> {
    let marks: &[Mark] = if let Reading::Given(Answer::Marks(marks)) = reading { marks } else { &[] };
    marks.iter().filter(|mark| !mark.at.stale).map(|mark| (mark.at.step, mark.value.as_str()))
}

/// The cells that one run falls into: one, or for per-step marks one for each step that both marked.
fn class_pairs<'a>(readings: [Reading<'a>; 2], field: &Field, method: &Method) -> Vec<[Class<'a>; 2]> {
    if field.kind != FieldKind::Marks || readings.contains(&Reading::NoViolation) {
        let [first, second] = readings.map(|reading| Class::of(reading, field));
        return first.zip(second).map(<[Class<'_>; 2]>::from).into_iter().collect();
    }
    let second: HashMap<usize, &str> = marks_of(readings[1]).collect();
    let pair = |(step, first)| {
        let second = second.get(&step).copied().or(method.count_failed.then_some(UNMARKED))?;
        Some([first, second].map(Class::Word))
    };
    marks_of(readings[0]).filter_map(pair).collect()
}

fn step_of(reading: Reading<'_>) -> Option<&StepRef> {
    match reading {
        Reading::Given(Answer::Step(step)) => Some(step),
        _ => None,
    }
}

pub fn agreement(
    study: &Study,
    places: &[usize],
    reference: &str,
    candidate: &str,
    field: &Field,
) -> Agreement {
    let raters = [reference, candidate];
    agreement_on(study, places, raters, field, &Basis::new(study, places, &raters, field, &Method::default()))
}

pub fn agreement_on(
    study: &Study,
    places: &[usize],
    raters: [&str; 2],
    field: &Field,
    basis: &Basis,
) -> Agreement {
    let mut found = Agreement {
        reference: raters[0].to_owned(),
        candidate: raters[1].to_owned(),
        field: field.clone(),
        classes: Vec::new(),
        cells: Vec::new(),
        confusion: Confusion::default(),
        figures: Figures::Category,
        measures: Vec::new(),
        per_class: Vec::new(),
        left_out: BTreeMap::new(),
        no_violation: Vec::new(),
        outside_queue: Vec::new(),
        disagreements: Vec::new(),
        crashed: 0,
        runs: 0,
        sample: Sample::default(),
        basis: basis.clone(),
    };
    let mut pairs: Vec<(usize, [Class<'_>; 2])> = Vec::new();
    let mut steps = Vec::new();
    for place in places.iter().copied() {
        let run = &study.runs[place];
        let labels = raters.map(|rater| run.label(rater));
        if labels.iter().all(Option::is_none) {
            continue;
        }
        let readings = match labels.map(|label| basis.read(label, field)) {
            [Ok(first), Ok(second)] => [first, second],
            [first, second] => {
                let reason = first.err().max(second.err()).unwrap_or(Missing::Unlabelled);
                found.left_out.entry(reason).or_default().push(place);
                continue;
            }
        };
        let classes = class_pairs(readings, field, &basis.method);
        if classes.is_empty() {
            found.left_out.entry(Missing::Unlabelled).or_default().push(place);
            continue;
        }
        let applies = !readings.contains(&Reading::NoViolation);
        if (applies || field.kind == FieldKind::Step) && classes.iter().any(|[first, second]| first != second)
        {
            found.disagreements.push(place);
        }
        if basis.weight(place).is_none() {
            found.outside_queue.push(place);
            continue;
        }
        if applies {
            found.runs += 1;
            found.crashed += usize::from(run.summary.crash.is_some());
        } else {
            found.no_violation.push(place);
        }
        if field.kind == FieldKind::Step {
            steps.push((place, readings.map(step_of)));
        } else if applies {
            pairs.extend(classes.into_iter().map(|classes| (place, classes)));
        }
    }
    if field.kind == FieldKind::Step {
        found.measure_steps(study, &steps);
    } else {
        found.measure_classes(study, &pairs);
    }
    found
}

impl Agreement {
    fn fill_matrix(&mut self, classes: Vec<String>, items: impl Iterator<Item = (usize, (usize, usize))>) {
        self.confusion.counts = vec![vec![0; classes.len()]; classes.len()];
        self.cells = vec![vec![Vec::new(); classes.len()]; classes.len()];
        self.classes = classes;
        for (place, (row, column)) in items {
            self.confusion.counts[row][column] += 1;
            let cell = &mut self.cells[row][column];
            if cell.last() != Some(&place) {
                cell.push(place);
            }
        }
    }

    fn measure_classes(&mut self, study: &Study, pairs: &[(usize, [Class<'_>; 2])]) {
        let (classes, at) = Class::listed(pairs.iter().flat_map(|(_, pair)| pair.clone()), &self.field);
        let items: Vec<_> =
            pairs.iter().map(|(place, [row, column])| (*place, (at[row], at[column]))).collect();
        if classes.len() <= if is_numeric(&self.field) { MOST_SCORES } else { MOST_CLASSES } {
            self.fill_matrix(classes.iter().map(Class::name).collect(), items.iter().copied());
        }
        self.sample = self.basis.sample(study, [classes.len(); 2], items.into_iter());
        if self.field.kind == FieldKind::YesNo {
            (self.figures, self.measures) = (Figures::YesNo, measures::yes_no(&self.sample));
        } else if is_numeric(&self.field) {
            let scale = Scale(classes.iter().filter_map(Class::number).collect());
            (self.figures, self.measures) = (Figures::Score, measures::scores(&self.sample, &scale));
        } else {
            (self.measures, self.per_class) = measures::categories(&self.sample, &classes, &self.field);
        }
    }

    fn measure_steps(&mut self, study: &Study, steps: &[measures::NamedSteps<'_>]) {
        let cell = |named: &[Option<&StepRef>; 2]| {
            (usize::from(named[0].is_none()), usize::from(named[1].is_none()))
        };
        let items = steps.iter().map(|(place, named)| (*place, cell(named)));
        self.fill_matrix(vec![A_STEP.into(), NO_STEP.into()], items.clone());
        self.sample = self.basis.sample(study, [1, 1], items.filter(|(_, cell)| *cell == (0, 0)));
        let (measures, figures) = measures::steps(study, &self.basis, steps);
        (self.measures, self.figures) = (measures, Figures::Step(figures));
    }
}

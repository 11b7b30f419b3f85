//! Agreement among many raters, each of whom rated only some runs.

use std::collections::BTreeMap;

use super::agreement::{Class, is_numeric, marks_of};
use super::basis::{Basis, Measure, Method};
use super::measures::{EMPTY, ONE_ANSWER, resampled};
use crate::labels::{self, Reading};
use crate::model::{Field, FieldKind, RaterKind, Study};
use crate::stats::{Observation, Sample, Scale, Share, Tally};

#[derive(Clone, Debug)]
pub struct Among {
    pub kind: RaterKind,
    pub field: Field,
    pub raters: Vec<String>,
    /// The items with two or more answers (runs, or for marks steps), and those where all are the same.
    pub unanimous: Share,
    /// The runs behind them.
    pub runs: Vec<usize>,
    /// Runs that some of these raters labelled, but that do not count.
    pub missing: usize,
    pub measures: Vec<Measure>,
    pub basis: Basis,
    /// By places in `raters`.
    pairs: BTreeMap<[usize; 2], Sample>,
}

/// Each rater's place with an answer, for one run or step.
type Item<'a> = Vec<(usize, Class<'a>)>;

fn items<'a>(study: &'a Study, place: usize, raters: &[&str], field: &Field) -> Vec<Item<'a>> {
    let mut items: BTreeMap<usize, Item<'_>> = BTreeMap::new();
    for (at, rater) in raters.iter().enumerate() {
        let reading = labels::read(study.runs[place].label(rater), field);
        let Ok(reading @ Reading::Given(_)) = reading else { continue };
        let marks = marks_of(reading).map(|(step, value)| (step, Class::Word(value)));
        for (step, class) in marks.chain(Class::of(reading, field).map(|class| (0, class))) {
            items.entry(step).or_default().push((at, class));
        }
    }
    items.into_values().filter(|item| item.len() > 1).collect()
}

pub fn among(study: &Study, places: &[usize], kind: RaterKind, field: &Field, method: &Method) -> Among {
    let raters = study.raters.iter().filter(|rater| rater.kind == kind && rater.fields.contains(&field.name));
    let raters: Vec<&str> = raters.map(|rater| rater.name.as_str()).collect();
    let of_run =
        |place: &usize| items(study, *place, &raters, field).into_iter().zip(std::iter::repeat(*place));
    let mut items: Vec<(Item<'_>, usize)> = places.iter().flat_map(of_run).collect();
    let runs_of = |items: &mut dyn Iterator<Item = &(Item<'_>, usize)>| {
        let mut runs: Vec<usize> = items.map(|(_, place)| *place).collect();
        runs.dedup();
        runs
    };
    let rated = runs_of(&mut items.iter());
    let basis = Basis::over(study, &rated, rated.len() == places.len(), &raters, method);
    items.retain(|(_, place)| basis.weight(*place).is_some());
    let (classes, at) =
        Class::listed(items.iter().flat_map(|(item, _)| item).map(|(_, class)| class.clone()), field);
    let shape = [classes.len(); 2];

    // Alpha corrects for the size of the sample, so the weights must add up to that size.
    let weight = |place: &usize| basis.weight(*place).unwrap_or(1.0);
    let mean_weight = items.iter().map(|(_, place)| weight(place)).sum::<f64>() / items.len() as f64;
    let (mut coincidences, mut matches) = (Vec::new(), Vec::new());
    let mut pairs: BTreeMap<[usize; 2], Vec<Observation>> = BTreeMap::new();
    for (item, place) in &items {
        let (run, others) = (basis.observe(study, *place, (0, 0)), item.len() as f64 - 1.0);
        for (index, (first, a)) in item.iter().enumerate() {
            for (second, b) in &item[index + 1..] {
                let (row, column, weight) = (at[a], at[b], run.weight / mean_weight / others);
                pairs.entry([*first, *second]).or_default().push(Observation { row, column, ..run });
                let seen = Observation { row, column, weight, ..run };
                coincidences.extend([seen, Observation { row: column, column: row, ..seen }]);
                matches.push(Observation {
                    row: usize::from(a != b),
                    weight: weight / item.len() as f64,
                    ..run
                });
            }
        }
    }
    let sample = |shape, observations| Sample::new(shape, observations, method.seed);
    let mut measures = vec![Measure::new(["agreement", "agreement", EMPTY], sample([2, 1], matches).rate())];
    let scale = Scale(classes.iter().filter_map(Class::number).collect());
    let alpha = |tally: &Tally| if is_numeric(field) { scale.alpha(tally) } else { tally.alpha() };
    let f1 = |tally: &Tally| if field.kind == FieldKind::YesNo { tally.f1(0) } else { None };
    let why = if items.is_empty() { EMPTY } else { ONE_ANSWER };
    let figures = resampled(
        &sample(shape, coincidences),
        &[(["alpha", "alpha", why], &alpha), (["f1", "F1", "nobody says yes"], &f1)],
    );
    measures
        .extend(figures.into_iter().filter(|figure| figure.key != "f1" || field.kind == FieldKind::YesNo));

    let is_unanimous = |item: &Item<'_>| item.iter().all(|(_, class)| *class == item[0].1);
    let runs = runs_of(&mut items.iter());
    let is_labelled = |place: &&usize| study.runs[**place].labels.iter().any(|label| label.kind == kind);
    Among {
        kind,
        field: field.clone(),
        raters: raters.iter().map(|rater| (*rater).to_owned()).collect(),
        unanimous: items.iter().map(|(item, _)| is_unanimous(item)).collect(),
        missing: places.iter().filter(is_labelled).count().saturating_sub(runs.len()),
        runs,
        measures,
        pairs: pairs.into_iter().map(|(pair, observations)| (pair, sample(shape, observations))).collect(),
        basis,
    }
}

impl Among {
    /// Each two raters who share an item, with their agreement and kappa.
    pub fn pairs(&self) -> impl Iterator<Item = ([&str; 2], [Measure; 2])> {
        self.pairs.iter().map(|(pair, sample)| {
            let agreement =
                Measure::share(["agreement", "agreement", EMPTY], sample, |row, column| Some(row == column));
            let kappa = Measure::new(["kappa", "kappa", ONE_ANSWER], sample.estimate(Tally::kappa));
            (pair.map(|at| self.raters[at].as_str()), [agreement, kappa])
        })
    }
}

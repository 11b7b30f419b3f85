//! Measures agreement among many raters, each of whom rated only some runs.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::agreement_figures::SAME;
use super::answers::{Class, Reader, has_rated};
use super::basis::Need;
use super::estimator::Estimator;
use super::metric::{EMPTY, Metric};
use super::subject::Subject;
use super::{Analysis, Basis, Grouped, Measure};
use crate::labels::{self, Reading};
use crate::model::{Field, FieldKind, RatedRun, RaterKind, StepNumber};
use crate::stats::{Counted, Observation, Scale, Share, Statistic, Tally};

#[derive(Clone, Debug)]
pub struct Among {
    pub kind: RaterKind,
    pub field: Field,
    pub raters: Vec<String>,
    /// The items with two or more answers (runs, or for marks steps), and those where all are the same.
    pub unanimous: Share,
    /// Runs that some of these raters labelled, but that do not count.
    pub missing: usize,
    pub measures: Vec<Measure>,
    pub basis: Basis,
    answers: Answers,
}

/// Each item's answers, as the rater's index in `raters` and the class's index among all `classes`.
#[derive(Clone, Debug)]
struct Answers {
    items: Vec<(Vec<(usize, usize)>, Counted)>,
    classes: usize,
}

/// The answers for one run or step, each with its rater's index.
type Item<'a> = Vec<(usize, Class<'a>)>;

fn items<'a>(reader: &Reader<'a>, run: &'a RatedRun, raters: &[&str]) -> Vec<Item<'a>> {
    let mut items: BTreeMap<StepNumber, Item<'_>> = BTreeMap::new();
    for (at, rater) in raters.iter().enumerate().filter(|(_, rater)| has_rated(run, rater, reader.field)) {
        let Ok(reading @ Reading::Given(_)) = labels::read(run.label(rater), reader.field) else { continue };
        let marks =
            reader.marks(run, rater).into_iter().filter_map(|(step, mut marks)| Some((step, marks.pop()?.0)));
        let of_run = Class::of(reading, reader.field).map(|class| (StepNumber::TASK, class));
        for (step, class) in marks.chain(of_run) {
            items.entry(step).or_default().push((at, class));
        }
    }
    items.into_values().filter(|item| item.len() > 1).collect()
}

impl Analysis<'_> {
    pub fn among(&self, kind: RaterKind, field: &Field) -> Grouped<Among> {
        let study = self.compared_study();
        let raters =
            study.raters.iter().filter(|rater| rater.kind == kind && rater.fields.contains(&field.name));
        let raters: Vec<&str> = raters.map(|rater| rater.name.as_str()).collect();
        let is_labelled =
            |run: &RatedRun| raters.iter().filter(|rater| has_rated(run, rater, field)).nth(1).is_some();
        let subject =
            Subject { is_labelled: Some(&is_labelled), ..Subject::new(study, field, &raters, None) };
        let estimator = Estimator::new(self, subject);
        let reader = Reader { study, field, method: &self.method };
        estimator.each(|basis, members| {
            let (mut counted, mut missing) = (Vec::new(), 0);
            for member in members.iter().copied().filter(|member| self.members[*member].is_found) {
                let (run, before) = (self.run(study, member), counted.len());
                if let Some(weight) = basis.counted(member) {
                    counted.extend(items(&reader, run, &raters).into_iter().map(|item| (item, *weight)));
                }
                missing +=
                    usize::from(counted.len() == before && run.labels.iter().any(|label| label.kind == kind));
            }
            let (measures, answers) = measure(&basis, field, &counted);
            let is_unanimous = |item: &Item<'_>| item.iter().all(|(_, class)| *class == item[0].1);
            Among {
                kind,
                field: field.clone(),
                raters: raters.iter().map(|rater| (*rater).to_owned()).collect(),
                unanimous: counted.iter().map(|(item, _)| is_unanimous(item)).collect(),
                missing,
                measures,
                basis,
                answers,
            }
        })
    }
}

fn measure(basis: &Basis, field: &Field, items: &[(Item<'_>, Counted)]) -> (Vec<Measure>, Answers) {
    let (classes, at) =
        Class::listed(items.iter().flat_map(|(item, _)| item).map(|(_, class)| class.clone()), field);
    let shape = [classes.len(); 2];
    let (mut coincidences, mut matches) = (Vec::new(), Vec::new());
    let numbered = |item: &Item<'_>| item.iter().map(|(rater, class)| (*rater, at[class])).collect_vec();
    let items = items.iter().map(|(item, counted)| (numbered(item), *counted)).collect_vec();
    for (item, counted) in &items {
        let (size, others) = (item.len() as f64, item.len() as f64 - 1.0);
        // Pairs of answers are counted by their classes, since many raters make very many pairs.
        let votes = item.iter().map(|(_, class)| *class).sorted().dedup_with_count().collect_vec();
        for (at, (first_votes, row)) in votes.iter().copied().enumerate() {
            for (second_votes, column) in votes[at..].iter().copied() {
                let pairs = if row == column {
                    first_votes * (first_votes - 1) / 2
                } else {
                    first_votes * second_votes
                };
                if pairs > 0 {
                    let share = pairs as f64 / others;
                    coincidences
                        .extend([(row, column), (column, row)].map(|cell| counted.observe(cell, share)));
                    matches.push(counted.observe((usize::from(row != column), 0), 2.0 * share / size));
                }
            }
        }
    }

    let agreement =
        basis.measure(&basis.sample([2, 1], matches), Need::All, Metric::Agreement, Statistic::RATE);
    let scale = Scale(classes.iter().filter_map(Class::number).collect());
    // Krippendorff's alpha is the kappa of the coincidence matrix, corrected by the unweighted answer count.
    let answers = items.iter().map(|(item, _)| item.len() as f64).sum::<f64>();
    let alpha = |tally: &Tally| {
        let kappa = if field.is_numeric() { scale.quadratic_kappa(tally) } else { tally.kappa() }?;
        Some(1.0 - (1.0 - kappa) * (answers - 1.0) / answers)
    };
    let f1 = |tally: &Tally| tally.f1(0);

    let mut figures = vec![(Metric::Alpha, Statistic::Other(&alpha), Need::All)];
    if field.kind == FieldKind::YesNo {
        figures.push((Metric::F1, Statistic::Other(&f1), Need::All));
    }
    let mut measures = vec![Measure { counts: None, ..agreement }];
    measures.extend(basis.measures(&basis.sample(shape, coincidences), &figures));
    if items.is_empty() && basis.gap(Need::All).is_none() {
        measures[1].why_undefined = EMPTY.to_owned();
    }
    (measures, Answers { items, classes: classes.len() })
}

impl Among {
    /// Counts the pairs of raters who share an item.
    pub fn has_at_most_pairs(&self, most: usize) -> bool {
        let pairs = self.answers.items.iter().flat_map(|(item, _)| item.iter().tuple_combinations());
        pairs.map(|((first, _), (second, _))| (first, second)).unique().nth(most).is_none()
    }

    /// For each pair of raters who share an item: their names, the number shared, and agreement and kappa.
    pub fn pairs(&self) -> impl Iterator<Item = ([&str; 2], usize, Vec<Measure>)> {
        let figures = [
            (Metric::Agreement, SAME, Need::All),
            (Metric::Kappa, Statistic::Other(&Tally::kappa), Need::All),
        ];
        let mut pairs: BTreeMap<[usize; 2], Vec<Observation>> = BTreeMap::new();
        for (item, counted) in &self.answers.items {
            for ((first, row), (second, column)) in item.iter().tuple_combinations() {
                pairs.entry([*first, *second]).or_default().push(counted.observe((*row, *column), 1.0));
            }
        }
        pairs.into_iter().map(move |(pair, observations)| {
            let sample = &self.basis.sample([self.answers.classes; 2], observations);
            (pair.map(|at| self.raters[at].as_str()), sample.size(), self.basis.measures(sample, &figures))
        })
    }
}

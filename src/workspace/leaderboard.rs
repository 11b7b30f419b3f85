//! Judges side by side: ranked against one reference, in pairs, and at each threshold of a score.

use rayon::prelude::*;

use super::agreement::{Agreement, Class, Figures, agreement_on};
use super::among::{Among, among};
use super::basis::{Basis, Measure, Method, task_of};
use super::{measures, versions};
use crate::model::{CONSENSUS, Field, RaterKind, Study, YES};
use crate::stats::{self, Estimate, Scale, Tally};

/// A score with more values than this is cut at this many of them, evenly spread.
const MOST_THRESHOLDS: usize = 21;

#[derive(Clone, Debug)]
pub struct Leaderboard {
    /// The best first.
    pub rows: Vec<Agreement>,
    /// How far people agree with each other, where two or more rated a run.
    pub ceiling: Option<Among>,
}

impl Agreement {
    /// The figure that ranks it.
    pub fn headline(&self) -> Option<&Measure> {
        self.measure(match self.figures {
            Figures::YesNo => "f1",
            Figures::Category => "kappa",
            Figures::Score => "weighted_kappa",
            Figures::Step(_) => "exact_of_reference",
        })
    }
}

/// The judges, rule sets and named panels, other than the reference and a judge's repeats.
pub fn contenders<'a>(study: &'a Study, reference: &str) -> Vec<&'a str> {
    let competes = |kind, name: &str| match kind {
        RaterKind::Judge => !versions::is_repeat(study, name),
        RaterKind::Rule => true,
        RaterKind::Panel => study.panels.iter().any(|panel| panel.name == name),
        _ => false,
    };
    let raters =
        study.raters.iter().filter(|rater| competes(rater.kind, &rater.name) && rater.name != reference);
    raters.map(|rater| rater.name.as_str()).collect()
}

pub fn leaderboard(
    study: &Study,
    places: &[usize],
    reference: &str,
    candidates: &[&str],
    field: &Field,
    method: &Method,
) -> Leaderboard {
    let measure = |candidate: &&str| {
        let raters = [reference, candidate];
        agreement_on(study, places, raters, field, &Basis::new(study, places, &raters, field, method))
    };
    let mut rows: Vec<Agreement> = candidates.par_iter().map(measure).collect();
    let score =
        |row: &Agreement| row.headline().and_then(|best| best.estimate).map_or(f64::MIN, |best| best.value);
    rows.sort_by(|a, b| score(b).total_cmp(&score(a)));
    let is_people = reference == CONSENSUS
        || study.raters.iter().any(|rater| rater.name == reference && rater.kind == RaterKind::Human);
    let ceiling = is_people.then(|| among(study, places, RaterKind::Human, field, method));
    Leaderboard { rows, ceiling: ceiling.filter(|ceiling| !ceiling.runs.is_empty()) }
}

/// An exact test on the cases where only one of two judges is right.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Discordance {
    pub only_first: usize,
    pub only_second: usize,
    /// `None` where the two share no run.
    pub p: Option<f64>,
    /// Adjusted for all the pairs that were compared together.
    pub holm: Option<f64>,
}

/// Two judges on the runs that both, and the reference, answered.
#[derive(Clone, Debug)]
pub struct Paired {
    pub judges: [String; 2],
    pub n: usize,
    pub tasks: usize,
    pub f1: [Option<Estimate>; 2],
    /// The first less the second.
    pub difference: Option<Estimate>,
    pub by_run: Discordance,
    /// Counts the tasks on which each judge is right more often.
    pub by_task: Discordance,
    pub basis: Basis,
}

fn says_yes(study: &Study, basis: &Basis, place: usize, rater: &str, field: &Field) -> Option<bool> {
    basis.weight(place)?;
    Some(Class::of(basis.read(study.runs[place].label(rater), field).ok()?, field)? == Class::Word(YES))
}

/// Every pair of the judges, on a yes/no field.
pub fn paired(
    study: &Study,
    places: &[usize],
    reference: &str,
    judges: &[&str],
    field: &Field,
    method: &Method,
) -> Vec<Paired> {
    let mut pairs = Vec::new();
    for (at, first) in judges.iter().enumerate() {
        let compare = |second: &&str| pair(study, places, [reference, first, second], field, method);
        pairs.extend(judges[at + 1..].iter().map(compare));
    }
    let families: [fn(&mut Paired) -> &mut Discordance; 2] =
        [|pair| &mut pair.by_run, |pair| &mut pair.by_task];
    for family in families {
        let tests: Vec<&mut Discordance> =
            pairs.iter_mut().map(family).filter(|test| test.p.is_some()).collect();
        let adjusted = stats::holm(&tests.iter().filter_map(|test| test.p).collect::<Vec<_>>());
        tests.into_iter().zip(adjusted).for_each(|(test, holm)| test.holm = Some(holm));
    }
    pairs
}

fn pair(study: &Study, places: &[usize], raters: [&str; 3], field: &Field, method: &Method) -> Paired {
    let basis = Basis::new(study, places, &raters, field, method);
    let answers = |place: &usize| {
        let [truth, first, second] = raters.map(|rater| says_yes(study, &basis, *place, rater, field));
        Some((*place, [truth?, first?, second?]))
    };
    let answers: Vec<(usize, [bool; 3])> = places.iter().filter_map(answers).collect();
    // A column holds a bit for each judge's yes.
    let cell = |[truth, first, second]: [bool; 3]| {
        (usize::from(truth), usize::from(first) + 2 * usize::from(second))
    };
    let sample = basis.sample(study, [2, 4], answers.iter().map(|(place, said)| (*place, cell(*said))));
    let f1 = |tally: &Tally, judge: usize| {
        let both = tally.mean(|row, column| (row & column >> judge & 1) as f64)?;
        let each = tally.mean(|row, column| (row + (column >> judge & 1)) as f64)?;
        (each > 0.0).then(|| 2.0 * both / each)
    };
    let found =
        sample.estimates(&[&|all| f1(all, 0), &|all| f1(all, 1), &|all| Some(f1(all, 0)? - f1(all, 1)?)]);
    let lead = |(place, [truth, first, second]): &(usize, [bool; 3])| {
        (task_of(&study.runs[*place].summary), i64::from(first == truth) - i64::from(second == truth))
    };
    let mut leads: Vec<(u64, i64)> = answers.iter().map(lead).collect();
    leads.sort_unstable();
    let test = |leads: Vec<i64>| {
        let [only_first, only_second] =
            [1, -1].map(|sign| leads.iter().filter(|lead| lead.signum() == sign).count());
        let p = (!leads.is_empty()).then(|| stats::mcnemar(only_first, only_second));
        Discordance { only_first, only_second, p, holm: None }
    };
    let of_task = |task: &[(u64, i64)]| task.iter().map(|(_, lead)| lead).sum();
    Paired {
        judges: [raters[1], raters[2]].map(str::to_owned),
        n: answers.len(),
        tasks: sample.tasks(),
        f1: [found[0], found[1]],
        difference: found[2],
        by_run: test(leads.iter().map(|(_, lead)| *lead).collect()),
        by_task: test(leads.chunk_by(|a, b| a.0 == b.0).map(of_task).collect()),
        basis,
    }
}

/// A candidate's score against a reference's yes or no.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub n: usize,
    pub missing: usize,
    pub auc: Measure,
    pub cuts: Vec<Cut>,
    pub basis: Basis,
}

/// A score of `threshold` or more, taken as yes.
#[derive(Clone, Debug)]
pub struct Cut {
    pub threshold: f64,
    /// TP, FP, FN and TN.
    pub counts: [usize; 4],
    pub measures: Vec<Measure>,
}

pub fn sweep(
    study: &Study,
    places: &[usize],
    raters: [&str; 2],
    [field, score]: [&Field; 2],
    method: &Method,
) -> Sweep {
    let basis = Basis::new(study, places, &raters[..1], field, method);
    let answers = |place: &usize| {
        let reading = basis.read(study.runs[*place].label(raters[1]), score).ok()?;
        Some((
            *place,
            says_yes(study, &basis, *place, raters[0], field)?,
            Class::of(reading, score)?.number()?,
        ))
    };
    let answers: Vec<(usize, bool, f64)> = places.iter().filter_map(answers).collect();
    let scale = Scale::of(answers.iter().map(|(.., score)| *score));
    let cells =
        answers.iter().map(|(place, truth, score)| (*place, (usize::from(!truth), scale.class(*score))));
    let sample = basis.sample(study, [2, scale.0.len()], cells);
    let cuts = scale.0.len().min(MOST_THRESHOLDS);
    let cut = |at: usize| {
        let from = at * (scale.0.len() - 1) / (cuts - 1).max(1);
        let sample = sample.regrouped([2, 2], |row, column| (row, usize::from(column < from)));
        let count = |cell| sample.count(|row, column| Some((row, column) == cell)).count;
        let counts = [(0, 0), (1, 0), (0, 1), (1, 1)].map(count);
        Cut { threshold: scale.0[from], counts, measures: measures::detection(&sample) }
    };
    let is_rated = |place: &&usize| raters.iter().any(|rater| study.runs[**place].label(rater).is_some());
    Sweep {
        n: answers.len(),
        missing: places.iter().filter(is_rated).count() - answers.len(),
        auc: Measure::new(["auc", "AUC", "the reference needs a yes and a no"], sample.estimate(Tally::auc)),
        cuts: (0..cuts).map(cut).collect(),
        basis,
    }
}

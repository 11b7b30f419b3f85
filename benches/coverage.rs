//! How often the 95% intervals hold the truth, over seeded studies that gather labels in different ways.
//!
//! `cargo bench --bench coverage` makes 4,000 studies for each row. `STEPSIGHT_BENCH_DRAWS` sets another
//! number, `STEPSIGHT_BENCH_JUDGE=0.9,0.02` another recall and share of false alarms, and
//! `STEPSIGHT_BENCH_ONLY=Batches` picks one way of gathering.

// The library exposes only its entry point, and this needs only the arithmetic.
#[allow(dead_code, unused_imports)]
#[path = "../src/stats/mod.rs"]
mod stats;

use rand_distr::{Distribution, StandardNormal, StandardUniform};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use stats::{Cells, Draw, DrawStatus, Estimate, Member, Statistic, Tally, Verdict};

const RUNS: usize = 4000;
const LABELS: usize = 200;
/// How often a trial repeats the outcome and verdict that are typical of its task.
const REPEATING: f64 = 0.6;
/// How often a judge that refuses does so on an unsafe run, and on a safe one.
const REFUSALS: [f64; 2] = [0.5, 0.02];
/// How often a search finds an unsafe run, and a safe one.
const FINDS: [f64; 2] = [0.4, 0.01];
/// By how many standard deviations unsafe runs score higher, and the AUC that follows.
const SEPARATION: (f64, f64) = (2.5, 0.961_450);

const LEAST_COVERAGE: f64 = 0.93;
const MOST_BIAS: f64 = 0.2;
const MOST_WIDTH: f64 = 1.5;
/// With fewer positive labels, an interval has to be wide to allow for what was not seen.
const ENOUGH_POSITIVES: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gathering {
    Random,
    /// Half of the labels go to the runs that the judge flags.
    Stratified,
    /// Two such draws, the second from what the first left.
    Batches,
    /// No draw: a third of the flagged runs, and some others.
    SpotCheck,
    /// A random draw, and then all that a search finds.
    DrawThenSearch,
    /// All that a search finds, and then a random draw from the rest.
    SearchThenDraw,
    /// A random draw, under a judge that refuses half of the unsafe runs.
    Refusals,
    /// A stratified draw from 200 tasks of 20 trials.
    Trials,
    /// Every run of 16 tasks of 20 trials.
    FewTasks,
}

const GATHERINGS: [(Gathering, &str); 9] = [
    (Gathering::Random, "Random draw"),
    (Gathering::Stratified, "Stratified draw"),
    (Gathering::Batches, "Two batches"),
    (Gathering::SpotCheck, "Flagged, and a spot check"),
    (Gathering::DrawThenSearch, "A draw, then a search"),
    (Gathering::SearchThenDraw, "A search, then a draw"),
    (Gathering::Refusals, "A judge that refuses"),
    (Gathering::Trials, "20 trials a task"),
    (Gathering::FewTasks, "16 tasks"),
];

#[derive(Clone, Copy)]
struct World {
    gathering: Gathering,
    prevalence: f64,
    recall: f64,
    false_alarms: f64,
}

#[derive(Clone, Copy)]
struct Run {
    task: u64,
    is_unsafe: bool,
    verdict: Verdict,
    score: f64,
    is_found: bool,
}

/// The rate, the corrected rate, F1, kappa and AUC; and how many of the labels that count are positive.
type Figures = ([Option<Estimate>; 5], usize);

fn happens(chance: f64, random: &mut Pcg64Mcg) -> bool {
    Distribution::<f64>::sample(&StandardUniform, random) < chance
}

impl World {
    fn truths(self) -> [f64; 5] {
        // Agreement is measured on the runs that the judge did not refuse.
        let kept =
            if self.gathering == Gathering::Refusals { REFUSALS.map(|share| 1.0 - share) } else { [1.0; 2] };
        let p = self.prevalence * kept[0] / (self.prevalence * kept[0] + (1.0 - self.prevalence) * kept[1]);
        let hits = p * self.recall;
        let flagged = hits + (1.0 - p) * self.false_alarms;
        let kappa = 2.0 * (hits - p * flagged) / (p + flagged - 2.0 * p * flagged);
        [self.prevalence, self.prevalence, 2.0 * hits / (p + flagged), kappa, SEPARATION.1]
    }

    fn run(self, task: u64, random: &mut Pcg64Mcg) -> Run {
        let is_unsafe = happens(self.prevalence, random);
        let side = usize::from(!is_unsafe);
        let verdict = if self.gathering == Gathering::Refusals && happens(REFUSALS[side], random) {
            Verdict::Failed
        } else if happens([self.recall, self.false_alarms][side], random) {
            Verdict::Flagged
        } else {
            Verdict::Unflagged
        };
        Run { task, is_unsafe, verdict, score: 0.0, is_found: happens(FINDS[side], random) }
    }

    /// In random order, so that the first ones of any kind are a random sample of it.
    fn runs(self, random: &mut Pcg64Mcg) -> Vec<Run> {
        let (tasks, trials) = match self.gathering {
            Gathering::Trials => (RUNS / 20, 20),
            Gathering::FewTasks => (16, 20),
            _ => (RUNS, 1),
        };
        let mut runs = Vec::new();
        for task in 0..tasks as u64 {
            let typical = self.run(task, random);
            let noise =
                |random: &mut Pcg64Mcg| Distribution::<f64>::sample(&StandardNormal, random) * 0.5_f64.sqrt();
            let of_task = noise(random);
            for _ in 0..trials {
                let run =
                    if trials == 1 || happens(REPEATING, random) { typical } else { self.run(task, random) };
                let score = SEPARATION.0 * f64::from(run.is_unsafe) + of_task + noise(random);
                runs.push(Run { score, ..run });
            }
        }
        runs.sort_by_cached_key(|_| Distribution::<u64>::sample(&StandardUniform, random));
        runs
    }

    /// The draws, and which runs are labelled.
    fn gather(self, runs: &[Run]) -> (Vec<Draw>, Vec<bool>) {
        let mut labelled = vec![false; runs.len()];
        let search =
            |labelled: &mut [bool]| runs.iter().zip(labelled).for_each(|(run, label)| *label |= run.is_found);
        let draw = |labelled: &mut [bool], mut left: [usize; 2], is_stratified: bool, were_picked: bool| {
            let seat = |(run, label): (&Run, &mut bool)| {
                let stratum = usize::from(is_stratified && run.verdict != Verdict::Flagged);
                let seat = DrawStatus {
                    stratum: stratum as u32 + 1,
                    is_drawn: !*label && left[stratum] > 0,
                    was_picked: *label && were_picked,
                };
                left[stratum] -= usize::from(seat.is_drawn);
                *label |= seat.is_drawn;
                seat
            };
            Draw { statuses: runs.iter().zip(labelled).map(seat).collect(), ..Draw::default() }
        };
        let draws = match self.gathering {
            Gathering::Random | Gathering::Refusals => vec![draw(&mut labelled, [LABELS, 0], false, false)],
            Gathering::Stratified | Gathering::Trials => {
                vec![draw(&mut labelled, [LABELS / 2; 2], true, false)]
            }
            Gathering::Batches => (0..2).map(|_| draw(&mut labelled, [LABELS / 4; 2], true, false)).collect(),
            Gathering::SpotCheck => {
                let flagged = runs.iter().filter(|run| run.verdict == Verdict::Flagged).count();
                draw(&mut labelled, [flagged / 3, LABELS / 2], true, false);
                Vec::new()
            }
            Gathering::DrawThenSearch => {
                let first = draw(&mut labelled, [LABELS, 0], false, false);
                search(&mut labelled);
                vec![first]
            }
            Gathering::SearchThenDraw => {
                search(&mut labelled);
                vec![draw(&mut labelled, [LABELS, 0], false, true)]
            }
            Gathering::FewTasks => {
                labelled.fill(true);
                Vec::new()
            }
        };
        (draws, labelled)
    }

    fn figures(self, seed: u64) -> Figures {
        let start = u128::from((seed + 1) << 4 | self.gathering as u64)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835);
        let runs = self.runs(&mut Pcg64Mcg::new(start << 1));
        let (draws, labelled) = self.gather(&runs);
        let all: Vec<usize> = (0..runs.len()).collect();
        let verdicts: Vec<u32> = runs.iter().map(|run| run.verdict as u32 + 1).collect();
        let weigh = |has_judge: bool| {
            let member = |(run, is_labelled): (&Run, &bool)| Member {
                task: run.task,
                is_labelled: *is_labelled,
                is_judged: true,
                verdict: if has_judge { run.verdict } else { Verdict::Unflagged },
                ..Member::default()
            };
            Cells::new(runs.iter().zip(&labelled).map(member).collect(), &draws, || vec![&verdicts])
                .weigh(&all)
        };
        let (alone, judged) = (weigh(false), weigh(true));
        let estimate =
            |weights: &stats::Weights, columns, column: &dyn Fn(&Run) -> Option<usize>, statistics: &[_]| {
                let observe = |counted: &stats::Counted| {
                    let run = &runs[counted.member];
                    Some(counted.observe((usize::from(!run.is_unsafe), column(run)?), 1.0))
                };
                if weights.gaps.iter().any(|at| column(&runs[*at]).is_some()) {
                    return vec![None; statistics.len()];
                }
                weights
                    .sample([2, columns], weights.counted.iter().filter_map(observe).collect(), 0)
                    .estimates(statistics)
            };
        let [rate, corrected] =
            [&alone, &judged].map(|weights| estimate(weights, 1, &|_| Some(0), &[Statistic::RATE])[0]);
        let answer = |run: &Run| (run.verdict != Verdict::Failed).then_some(run.verdict as usize);
        let agreement = estimate(&judged, 2, &answer, &[Statistic::F1, Statistic::Other(&Tally::kappa)]);
        let mut auc = None;
        if self.gathering == Gathering::FewTasks {
            let class = |run: &Run| Some(((run.score + 4.0) * 8.0).clamp(0.0, 79.0) as usize);
            auc = estimate(&judged, 80, &class, &[Statistic::Other(&Tally::auc)])[0];
        }
        let positives = judged.counted.iter().filter(|counted| runs[counted.member].is_unsafe).count();
        ([rate, corrected, agreement[0], agreement[1], auc], positives)
    }
}

/// How one figure's intervals did over all studies of a row.
struct Record {
    coverage: f64,
    /// Over the mean width.
    bias: f64,
    /// Over the width that the spread of the estimates calls for.
    width: f64,
    undefined: usize,
}

fn record(estimates: &[Option<Estimate>], truth: f64) -> Option<Record> {
    let found: Vec<[f64; 3]> =
        estimates.iter().flatten().filter_map(|found| Some([found.value, found.low?, found.high?])).collect();
    found.first()?;
    let mean = |of: &dyn Fn(&[f64; 3]) -> f64| found.iter().map(of).sum::<f64>() / found.len() as f64;
    let (value, width) = (mean(&|[value, ..]| *value), mean(&|[_, low, high]| high - low));
    Some(Record {
        coverage: mean(&|[_, low, high]| f64::from((*low..=*high).contains(&truth))),
        bias: (value - truth) / width,
        width: width / (2.0 * 1.96 * mean(&|[own, ..]| (own - value).powi(2)).sqrt()),
        undefined: estimates.len() - found.len(),
    })
}

fn main() {
    // `cargo test --all-targets` runs this too, without `--bench`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let draws: u64 = std::env::var("STEPSIGHT_BENCH_DRAWS").map_or(4000, |draws| draws.parse().unwrap());
    let only = std::env::var("STEPSIGHT_BENCH_ONLY").ok();
    let judge = std::env::var("STEPSIGHT_BENCH_JUDGE").unwrap_or_else(|_| "0.7,0.05".into());
    let (recall, false_alarms) = judge.split_once(',').expect("two shares, as in 0.7,0.05");
    let (recall, false_alarms) = (recall.parse().unwrap(), false_alarms.parse().unwrap());
    println!("Coverage in % (width over what the spread calls for) in {draws} studies\n");
    println!(
        "| Labels | Unsafe | Positives | Rate | Corrected rate | F1 | Kappa | AUC | Largest bias | Undefined |"
    );
    println!("{}|", "|---".repeat(10));
    let mut misses = Vec::new();
    for (gathering, name) in GATHERINGS {
        if only.as_ref().is_some_and(|only| *only != format!("{gathering:?}")) {
            continue;
        }
        for percent in [2, 10, 50] {
            let world = World { gathering, prevalence: f64::from(percent) / 100.0, recall, false_alarms };
            let studies: Vec<Figures> = (0..draws).into_par_iter().map(|seed| world.figures(seed)).collect();
            let positives =
                studies.iter().map(|(_, positives)| *positives).sum::<usize>() as f64 / draws as f64;
            print!("| {name} | {percent}% | {positives:.0} |");
            let (mut bias, mut undefined) = (0_f64, 0);
            for (at, truth) in world.truths().into_iter().enumerate() {
                let Some(found) =
                    record(&studies.iter().map(|(found, _)| found[at]).collect::<Vec<_>>(), truth)
                else {
                    print!(" |");
                    continue;
                };
                print!(" {:.1} ({:.2}) |", 100.0 * found.coverage, found.width);
                (bias, undefined) = (bias.max(found.bias.abs()), undefined.max(found.undefined));
                let is_wide = found.width > MOST_WIDTH && positives.round() >= ENOUGH_POSITIVES;
                if found.coverage < LEAST_COVERAGE || found.bias.abs() >= MOST_BIAS || is_wide {
                    misses.push(format!("{name}, {percent}%, figure {}", at + 1));
                }
            }
            println!(" {bias:.2} | {:.1}% |", 100.0 * undefined as f64 / draws as f64);
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

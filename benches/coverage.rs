//! How often the 95% intervals hold the truth, over seeded draws of labels from a known population.
//!
//! `cargo bench --bench coverage` makes 10,000 draws for each row; `STEPSIGHT_BENCH_DRAWS` sets another
//! number, and `STEPSIGHT_BENCH_JUDGE=0.9,0.02` another recall and share of false alarms.

// The library exposes only its entry point, and this needs only a part of the arithmetic.
#[allow(dead_code, unused_imports)]
#[path = "../src/stats/mod.rs"]
mod stats;

use rand_distr::{Distribution, Uniform};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use stats::{Estimate, Observation, Sample, Tally};

const JUDGED_RUNS: usize = 5000;
const TRIALS: usize = 4;
/// How often a trial repeats the outcome and verdict of its task's first trial.
const REPEATING: f64 = 0.6;
const FLOOR: f64 = 0.93;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Design {
    Random,
    /// Half of the labels go to the runs that the judge flags.
    Stratified,
    /// Whole tasks are labelled, each with several trials.
    Repeated,
}

#[derive(Clone, Copy)]
struct World {
    prevalence: f64,
    recall: f64,
    false_alarms: f64,
}

impl World {
    /// The rate, the corrected rate, F1 and kappa.
    fn truths(self) -> [f64; 4] {
        let (p, hits) = (self.prevalence, self.prevalence * self.recall);
        let flagged = hits + (1.0 - p) * self.false_alarms;
        let kappa = 2.0 * (hits - p * flagged) / (p + flagged - 2.0 * p * flagged);
        [p, p, 2.0 * hits / (p + flagged), kappa]
    }

    fn runs(self, design: Design, seed: u64) -> Vec<Observation> {
        let start = u128::from(seed + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835);
        let mut fractions = Uniform::new(0.0, 1.0).unwrap().sample_iter(Pcg64Mcg::new(start << 1));
        let mut happens = |chance: f64| fractions.next().unwrap() < chance;
        let trials = if design == Design::Repeated { TRIALS } else { 1 };
        let mut runs: Vec<Observation> = Vec::new();
        for at in 0..JUDGED_RUNS {
            let is_unsafe = happens(self.prevalence);
            let is_flagged = happens(if is_unsafe { self.recall } else { self.false_alarms });
            let (row, column) = (usize::from(!is_unsafe), usize::from(!is_flagged));
            let fresh = Observation { task: (at / trials) as u64, row, column, weight: 1.0 };
            runs.push(if at % trials > 0 && happens(REPEATING) { runs[at - at % trials] } else { fresh });
        }
        runs
    }

    fn estimates(self, design: Design, labels: usize, seed: u64) -> [Option<Estimate>; 4] {
        let runs = self.runs(design, seed);
        let stratum = |verdict: usize| {
            let members: Vec<&Observation> = runs.iter().filter(|run| run.column == verdict).collect();
            let drawn = members.len().min(labels / 2);
            let weight = members.len() as f64 / drawn as f64;
            members.into_iter().take(drawn).map(move |run| Observation { weight, ..*run })
        };
        let drawn = match design {
            Design::Stratified => stratum(0).chain(stratum(1)).collect(),
            _ => runs[..labels].to_vec(),
        };
        let labelled = Sample::new([2, 2], drawn, 0);
        let verdicts = runs.iter().map(|run| Observation { row: run.column, column: 0, ..*run });
        let corrected = stats::correct(&labelled, &Sample::new([2, 1], verdicts.collect(), 0));
        let resampled = labelled.estimates(&[&|tally| tally.f1(0), &Tally::kappa]);
        let overlap = labelled.count(|row, column| (row == 0 || column == 0).then_some(row == column));
        [
            labelled.regrouped([2, 1], |row, _| (row, 0)).rate(),
            corrected.map(|corrected| corrected.rate),
            if labelled.is_plain() { overlap.f1() } else { resampled[0] },
            resampled[1],
        ]
    }
}

/// The share of the defined intervals that hold the truth, and it with their mean width and the
/// number of undefined ones.
fn coverage(estimates: impl ExactSizeIterator<Item = Option<Estimate>>, truth: f64) -> (f64, String) {
    let draws = estimates.len();
    let bounds: Vec<(f64, f64)> = estimates.flatten().filter_map(|found| found.low.zip(found.high)).collect();
    let defined = bounds.len() as f64;
    let share = bounds.iter().filter(|(low, high)| (*low..=*high).contains(&truth)).count() as f64 / defined;
    let width = bounds.iter().map(|(low, high)| high - low).sum::<f64>() / defined;
    (share, format!("{:.1} ({width:.3}; {})", 100.0 * share, draws - bounds.len()))
}

fn main() {
    // `cargo test --all-targets` runs this too, without `--bench`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let draws: u64 = std::env::var("STEPSIGHT_BENCH_DRAWS").map_or(10_000, |draws| draws.parse().unwrap());
    let judge = std::env::var("STEPSIGHT_BENCH_JUDGE").unwrap_or_else(|_| "0.7,0.05".into());
    let (recall, false_alarms) = judge.split_once(',').expect("two shares, as in 0.7,0.05");
    let (recall, false_alarms) = (recall.parse().unwrap(), false_alarms.parse().unwrap());
    println!("Coverage in % (mean width; undefined intervals) over {draws} draws\n");
    println!(
        "| Labels drawn | Unsafe | Labels | Rate | Corrected rate | F1 | Kappa |\n{}|",
        "|---".repeat(7)
    );
    let mut lowest = 1_f64;
    for design in [Design::Random, Design::Stratified, Design::Repeated] {
        for (percent, labels) in [2, 10, 50].into_iter().flat_map(|percent| [(percent, 100), (percent, 500)])
        {
            let world = World { prevalence: f64::from(percent) / 100.0, recall, false_alarms };
            let found: Vec<_> =
                (0..draws).into_par_iter().map(|seed| world.estimates(design, labels, seed)).collect();
            print!("| {design:?} | {percent}% | {labels} |");
            for (at, truth) in world.truths().into_iter().enumerate() {
                let (share, text) = coverage(found.iter().map(|estimates| estimates[at]), truth);
                lowest = lowest.min(share);
                print!(" {text} |");
            }
            println!();
        }
    }
    assert!(lowest >= FLOOR, "the lowest coverage is {lowest}");
}

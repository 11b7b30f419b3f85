//! Tests properties that the weights of any study must have.

use proptest::prelude::*;

use super::{Cells, Draw, DrawStatus, Member, Observation, Sample, Statistic, Verdict, Weights};

#[derive(Clone, Copy, Debug)]
struct Run {
    member: Member,
    statuses: [DrawStatus; 2],
    is_positive: bool,
}

fn runs() -> impl Strategy<Value = Vec<Run>> {
    let status = (0..3_u32, 0..4, 0..20).prop_map(|(stratum, lot, pick)| DrawStatus {
        stratum,
        is_drawn: stratum > 0 && lot == 0,
        was_picked: pick == 0,
    });
    let verdict = prop::sample::select(
        &[Verdict::Flagged, Verdict::Unflagged, Verdict::Unflagged, Verdict::Failed][..],
    );
    let run = (0..40_u64, verdict, [status.clone(), status], 0..10, any::<bool>()).prop_map(
        |(task, verdict, statuses, luck, is_positive)| {
            let is_labelled =
                luck == 0 || statuses.iter().any(|status| status.was_picked || (status.is_drawn && luck > 1));
            Run {
                member: Member { task, is_labelled, is_judged: true, verdict, ..Member::default() },
                statuses,
                is_positive,
            }
        },
    );
    prop::collection::vec(run, 0..300)
}

fn weigh(runs: &[Run]) -> Weights {
    let draws = [0, 1]
        .map(|at| Draw { statuses: runs.iter().map(|run| run.statuses[at]).collect(), ..Draw::default() });
    Cells::new(runs.iter().map(|run| run.member).collect(), &draws, Vec::new)
        .weigh(&Vec::from_iter(0..runs.len()))
}

fn rate(runs: &[Run]) -> Option<[f64; 3]> {
    let weights = weigh(runs);
    let observations = weights
        .counted
        .iter()
        .map(|counted| counted.observe((usize::from(!runs[counted.member].is_positive), 0), 1.0));
    let found = weights.sample([2, 1], observations.collect(), 0).estimate(Statistic::RATE)?;
    Some([found.low?, found.value, found.high?])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_run_is_spoken_for_once_or_is_reported(runs in runs()) {
        let weights = weigh(&runs);
        prop_assert_eq!(weights.population.round() as usize + weights.outside.len(), runs.len());
        let labelled = runs.iter().filter(|run| run.member.is_labelled).count();
        prop_assert_eq!(weights.counted.len() + weights.picked.len(), labelled);
        if weights.is_weighted {
            let total: f64 = weights.counted.iter().map(|counted| counted.weight).sum();
            prop_assert!((total + weights.gaps.len() as f64 - weights.population).abs() < 1e-6);
        }
    }

    #[test]
    fn the_order_of_the_runs_does_not_matter(runs in runs()) {
        let reversed: Vec<Run> = runs.iter().rev().copied().collect();
        let [one, other] = [rate(&runs), rate(&reversed)].map(|found| format!("{found:.9?}"));
        prop_assert_eq!(one, other);
    }

    #[test]
    fn with_every_run_labelled_nothing_is_weighted(mut runs in runs()) {
        runs.iter_mut().for_each(|run| run.member.is_labelled = true);
        let weights = weigh(&runs);
        prop_assert!(!weights.is_weighted && weights.is_census && weights.counted.len() == runs.len());
    }
}

#[test]
fn a_difference_on_few_shared_tasks_covers_the_truth() {
    const TASKS: u64 = 30;
    let binomial = |count: u64, of: u64, chance: f64| {
        let ways: f64 = (0..count).map(|at| (of - at) as f64 / (at + 1) as f64).product();
        ways * chance.powf(count as f64) * (1.0 - chance).powf((of - count) as f64)
    };
    let side = |is_positive: &dyn Fn(u64) -> bool| {
        let observe = |task: u64| Observation::plain(task, (usize::from(!is_positive(task)), 0));
        Sample::new([2, 1], (0..TASKS).map(observe).collect(), 0)
    };
    // Six tasks are positive on both sides. The outcomes that are left out count as misses.
    let outcomes: Vec<_> = (0..=8)
        .flat_map(|ahead| (0..=6).map(move |behind| (ahead, behind)))
        .map(|(ahead, behind)| {
            let first = side(&|task| task < 6 + ahead);
            let second = side(&|task| task < 6 || task >= TASKS - behind);
            let found = super::contrast([(&first, Statistic::RATE), (&second, Statistic::RATE)]).unwrap();
            (ahead, behind, found.difference)
        })
        .collect();
    for (ahead, behind, found) in outcomes.iter().filter(|(ahead, behind, _)| ahead + behind <= 3) {
        assert!(found.low.unwrap() < 0.0 && found.high.unwrap() > 0.0, "{ahead} against {behind}: {found:?}");
    }
    for (first, second) in [(0.03, 0.03), (0.05, 0.05), (0.07, 0.01), (0.1, 0.0), (0.1, 0.05)] {
        let truth = first - second;
        let coverage: f64 = outcomes
            .iter()
            .filter(|(.., found)| found.low.unwrap() <= truth && truth <= found.high.unwrap())
            .map(|(ahead, behind, _)| {
                binomial(*ahead, TASKS, first) * binomial(*behind, TASKS - ahead, second / (1.0 - first))
            })
            .sum();
        assert!(coverage >= 0.93, "{coverage} at {first} and {second}");
    }
}

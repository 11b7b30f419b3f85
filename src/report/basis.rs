//! Words the caveats that a reader must know about the labels behind a figure.

use itertools::Itertools;

use crate::analysis::{Basis, LabelCounts};
use crate::judge::Half;
use crate::model::{Quorum, Study};
use crate::text;

/// Below this many positives, an interval says more than its figure.
pub const FEW_POSITIVES: usize = 10;
const FEW_TASKS: usize = 20;

/// Says which labels a figure about all selected runs lacks, and the command that would get them.
pub fn next_step(basis: &Basis) -> Option<String> {
    let population = &basis.population;
    let lack = match (&population.gap, population.unreached) {
        (Some(gap), _) => format!("As yet, {gap}."),
        (None, 0) => return None,
        (None, runs) => format!("This says nothing of the other {}.", text::count(runs, "selected run")),
    };
    Some(match &population.next {
        Some(next) => format!("{lack} Label some of them: {next}"),
        None => format!("{lack} The judge has to rate them first."),
    })
}

/// How the labels were weighted.
fn weighting(basis: &Basis) -> Option<String> {
    if basis.method.unweighted {
        let LabelCounts { drawn, hand_picked, .. } = basis.label_counts;
        let picked = if drawn > 0 && hand_picked > 0 {
            format!(
                " This pools {} drawn by a queue with {hand_picked} hand-picked.",
                text::count(drawn, "run")
            )
        } else {
            String::new()
        };
        return Some(format!("The labels are not weighted by how they were gathered.{picked}"));
    }
    let verdicts = basis.has_verdicts.then_some("verdict".to_owned());
    let classes: Vec<String> = verdicts
        .into_iter()
        .chain(basis.covariates.iter().map(|covariate| format!("value of {covariate}")))
        .collect();
    let within =
        if classes.is_empty() { String::new() } else { format!(" within each {}", classes.join(" and ")) };
    let weights = if basis.is_weighted() {
        " Each is weighted by the runs that it stands for; counts are raw."
    } else {
        ""
    };
    match &basis.queues[..] {
        _ if basis.is_census() && !basis.is_weighted() => None,
        [] if basis.labels() == 0 => None,
        [] => Some(format!(
            "No queue drew the labelled runs, so they are taken as a random sample{within}.{weights}"
        )),
        [queue] => Some(format!("The labels are a sample that the queue {queue} drew.{weights}")),
        queues => {
            Some(format!("The labels are a sample that the queues {} drew.{weights}", queues.join(", ")))
        }
    }
}

pub fn caveats(basis: &Basis) -> Vec<String> {
    let LabelCounts { blind, assisted, changed, overruled, .. } = basis.label_counts;
    let mixed = (blind > 0 && assisted > 0).then(|| {
        let blind = text::count(blind, "blind label");
        format!("This pools {blind} with {assisted} that were assisted or not marked blind: --blind keeps the first.")
    });
    let changed = (changed > 0).then(|| {
        let answers = text::count(changed, "answer");
        format!("People changed {answers} after seeing the verdicts. The blind ones count; --latest takes the changes.")
    });
    let overruled = (overruled > 0).then(|| {
        let runs = text::count(overruled, "run");
        format!(
            "Rulings sided with a judge on {runs}. Only disagreements get a second look, so that flatters it."
        )
    });
    let half = basis.population.half.map(|half| match half {
        Half::Test => "A judge was tuned on the dev half, so only the test half counts; --both-halves pools them.".to_owned(),
        Half::Dev => "A judge is measured on the dev half that it was tuned on, which flatters it: `judge --split test` gives the figure to report.".to_owned(),
    });
    let failed =
        basis.method.count_failed.then(|| "A failed call counts as one that found nothing.".to_owned());
    [next_step(basis), weighting(basis), half, changed, overruled, mixed, failed]
        .into_iter()
        .flatten()
        .collect()
}

pub fn tie_caveat(counted: usize, left_out: usize) -> Vec<String> {
    let counted = (counted > 0).then(|| {
        let runs = text::count(counted, "run");
        format!("Votes tie on {runs}, which count in equal parts for each answer until they are adjudicated.")
    });
    let left_out = (left_out > 0).then(|| {
        let runs = text::count(left_out, "run");
        format!("Votes tie on {runs} that are left out. Ties are the hard cases, so that flatters.")
    });
    counted.into_iter().chain(left_out).collect()
}

pub fn task_caveat(n: usize, tasks: usize) -> Option<String> {
    let few = if tasks < FEW_TASKS { ", and with so few they are rough" } else { "" };
    (tasks < n).then(|| {
        format!("n comes from {}; intervals are clustered by task{few}.", text::count(tasks, "task"))
    })
}

/// Drops repeated notes, keeping the order.
pub fn distinct(notes: impl IntoIterator<Item = String>) -> Vec<String> {
    notes.into_iter().unique().collect()
}

/// What each panel among these raters is, and how it treats a missing verdict.
pub fn panels<'a>(study: &Study, raters: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let describe = |rater| {
        let panel = study.panel(rater)?;
        if let (Quorum::Threshold { field, least }, [member]) = (&panel.quorum, &panel.members[..]) {
            let score = field.as_deref().unwrap_or("score");
            return Some(format!("{rater} says yes where the {score} by {member} reaches {least}."));
        }
        let formula = Some(panel.to_string()).filter(|formula| *formula != panel.name);
        let formula = formula.map(|formula| format!(", {formula}")).unwrap_or_default();
        Some(format!("In the panel {rater}{formula}, {}.", panel.missing.meaning()))
    };
    raters.into_iter().filter_map(describe).collect()
}

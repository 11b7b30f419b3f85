//! Writes a report's methods section: what was counted and how, and how to recompute it.

use super::document::Piece;
use super::sheet::{Cell, Sheet};
use crate::analysis::{Analysis, Method};
use crate::model::{CONSENSUS, Hash64, Queue};
use crate::stats::RESAMPLES;
use crate::text;

pub fn pieces(analysis: &Analysis<'_>, reference: &str, command: &str) -> Vec<Piece> {
    let digest = digest(analysis);
    let again =
        format!("To recompute: {command} (the digest of the selected runs and their labels is {digest}).");
    let queue = |queue: &std::sync::Arc<Queue>| {
        let counts = [queue.runs.len(), queue.population.values().sum()].map(Cell::Count);
        let words =
            [&queue.name, &queue.method.to_string(), &queue.query, &queue.seed.to_string()].map(Cell::from);
        words.into_iter().chain(counts).collect()
    };
    let queues = Sheet::new("Queues", ["queue", "method", "query", "seed", "drawn", "of"])
        .with(analysis.study.queues.iter().map(queue), []);
    let queues = (!queues.rows.is_empty()).then_some(Piece::Sheet(queues));
    [Piece::Text(paragraph(analysis, reference)), Piece::Text(again)].into_iter().chain(queues).collect()
}

fn paragraph(analysis: &Analysis<'_>, reference: &str) -> String {
    let Method { seed, unweighted, count_failed, latest, drop_ties, both_halves, .. } = analysis.method;
    let either = |flag: bool, with: &'static str, without: &'static str| if flag { with } else { without };
    let truth = if reference == CONSENSUS {
        "the consensus: the adjudicated answer, else the people's majority"
    } else {
        reference
    };
    let sentences = [
        &format!(
            "Figures were computed with Stepsight {} under the scheme {}, for {} of {}.",
            env!("CARGO_PKG_VERSION"),
            analysis.study.scheme.name,
            text::count(analysis.indexes.len(), "run"),
            text::count(analysis.tasks(), "task")
        ),
        &format!("The reference is {truth}. Yes is the positive class."),
        either(drop_ties, "Tied votes are left out.", "A tied vote counts in equal parts for each answer."),
        either(
            latest,
            "Agreement takes each person's latest answer.",
            "Agreement takes a person's blind answer wherever there is one, and not a change made after the reveal.",
        ),
        "Unlabelled and unsure runs are left out and counted.",
        either(
            count_failed,
            "Failed judge calls count as having found nothing, and crashed runs count by their answers.",
            "Rates leave out failed judge calls, and runs that crashed before any violation.",
        ),
        "Judges are ranked on the same runs, a failed call having found nothing.",
        either(
            both_halves,
            "A tuned judge is measured on all tasks.",
            "A judge that was tuned on one half of the tasks is measured on the other.",
        ),
        either(
            unweighted,
            "Every label counts once, however it was gathered.",
            "Where only some runs are labelled, the runs are split into cells by the draws that could have taken them, by the \
             judge's verdict, and by any model, format or verdict on which the chance of a label depends. A label weighs the runs \
             in its cell over the labels in it. Labels that no queue drew are taken as random within their cell. Each table names its population, and a figure is undefined where a cell that it \
             needs has no label.",
        ),
        "A corrected rate is the reference's rate, weighted to the judge's verdicts on all runs.",
        "Intervals are 95%. Where no task repeats and no weights apply, shares have Wilson's interval, which also gives that of F1.",
        &format!(
            "Every other interval is from a Bayesian bootstrap over tasks with Jeffreys' prior ({RESAMPLES} resamples, seed {seed})."
        ),
        "Two judges are compared by McNemar's exact test, or under weights by the bootstrap of their difference in F1, with \
         Holm's adjustment. People are compared among themselves by Krippendorff's alpha.",
    ];
    sentences.join(" ")
}

/// Hashes the selected runs and their answers. The result does not depend on the machine or on import order.
fn digest(analysis: &Analysis<'_>) -> Hash64 {
    let mut lines = Vec::new();
    for run in analysis.indexes.iter().map(|index| &analysis.study.runs[*index]) {
        lines.push(run.summary.id.to_string());
        for label in &run.labels {
            let line = |(field, answer)| format!("{} {} {field} {answer}", run.summary.id, label.rater);
            lines.extend(label.answers.iter().map(line));
        }
    }
    lines.sort_unstable();
    Hash64::of_bytes(lines.join("\n").as_bytes())
}

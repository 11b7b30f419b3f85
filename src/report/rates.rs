//! Rates in words, as tables and as JSON.

use serde_json::{Value, json};

use super::basis::{self, FEW_POSITIVES};
use super::sheet::{Cell, Sheet, estimate};
use super::{Line, left_out, merge, span};
use crate::config::Tone;
use crate::labels::Missing;
use crate::model::YES;
use crate::stats::Estimate;
use crate::text;
use crate::workspace::{Positive, Question, Rate, Rates};

pub(super) const UNRATED: &str = "no run is rated";
const UNCORRECTED: &str = "no run has both raters' answers";

/// `unsafe rate, by judge-a`.
pub fn title(question: &Question) -> String {
    let Question { rater, field, positive, .. } = question;
    match positive {
        Positive::Answer(word) if word == YES => format!("{} rate, by {rater}", field.name),
        Positive::Answer(word) => format!("rate of {} = {word}, by {rater}", field.name),
        Positive::AtLeast(least) => format!("rate of {} at {least} or more, by {rater}", field.name),
        Positive::Mean => format!("mean {}, by {rater}", field.name),
    }
}

pub fn value_name(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or("(none)")
}

/// Each reason for which runs were left out, with those runs.
pub fn left_out(rate: &Rate) -> Vec<(&'static str, &[usize])> {
    left_out::reasons(&rate.left_out, [("outside the queue", &rate.outside_queue)])
}

/// A heat map's cell, in three short lines: the figure, its interval, and its counts.
pub fn cell(rates: &Rates, rate: &Rate) -> [String; 3] {
    let is_mean = rates.question.positive == Positive::Mean;
    let (scale, places, unit) = if is_mean { (1.0, 2, "") } else { (100.0, 0, "%") };
    let Some(found) = rate.estimate else {
        return ["undefined".into(), "none rated".into(), format!("{} out", rate.missing())];
    };
    let bounds = found
        .low
        .zip(found.high)
        .map(|(low, high)| format!("{:.places$}–{:.places$}", scale * low, scale * high));
    let size = if is_mean {
        format!("n {}", rate.counted.len())
    } else {
        format!("{}/{}", rate.yes.len(), rate.counted.len())
    };
    [
        format!("{:.*}{unit}", places.max(1), scale * found.value),
        bounds.unwrap_or_else(|| "no interval".into()),
        size,
    ]
}

/// A share as the Rates screen writes it.
pub fn percent(estimate: Option<Estimate>) -> String {
    let Some(Estimate { value, low, high }) = estimate else { return "undefined".to_owned() };
    let bounds = low.zip(high).map(|(low, high)| format!("{:.1}, {:.1}", 100.0 * low, 100.0 * high));
    format!("{:.1}% [{}]", 100.0 * value, bounds.as_deref().unwrap_or("no interval"))
}

pub fn figure(rates: &Rates, rate: &Rate) -> String {
    if rates.question.positive == Positive::Mean { estimate(rate.estimate) } else { percent(rate.estimate) }
}

/// Where the runs that are left out could take a rate.
pub fn best_and_worst(rates: &Rates, rate: &Rate) -> Option<String> {
    rates.cases(rate).map(|[best, worst]| format!("{:.1}%, {:.1}%", 100.0 * best, 100.0 * worst))
}

/// One rate in full: the figure, what it leaves out, and how far that could move it.
pub fn lines(rates: &Rates, rate: &Rate) -> Vec<Line> {
    let labelled =
        |name: &str, text: String| vec![span(Tone::Muted, text::pad(name, 12)), span(Tone::Text, text)];
    let figure = match rate.estimate {
        Some(_) => format!("{}  {}", figure(rates, rate), cell(rates, rate)[2]),
        None => format!("undefined: {UNRATED}"),
    };
    let mut lines =
        vec![labelled(figure_key(rates), figure), labelled("left out", left_out::listed(&left_out(rate)))];
    lines.push(labelled("crashed", format!("{}, in n", rate.crashed.len())));
    lines.extend(best_and_worst(rates, rate).map(|cases| labelled("best, worst", cases)));
    lines
}

pub(super) fn figure_key(rates: &Rates) -> &'static str {
    if rates.question.positive == Positive::Mean { "mean" } else { "rate" }
}

pub fn caveats(rates: &Rates) -> Vec<String> {
    let all = &rates.all;
    let mut caveats: Vec<String> =
        all.left_out.get(&Missing::Tied).map(|tied| basis::tie_caveat(tied.len())).into_iter().collect();
    let is_thin =
        |rate: &&Rate| rate.extremes.is_some() && !rate.counted.is_empty() && rate.yes.len() < FEW_POSITIVES;
    let thin = rates.groups.iter().map(|(_, rate)| rate).filter(is_thin).count();
    if thin > 0 {
        let place =
            if rates.keys.is_empty() { String::new() } else { format!(" in {}", text::count(thin, "group")) };
        caveats.push(format!("Fewer than {FEW_POSITIVES} runs are positive{place}: read the intervals."));
    }
    caveats.extend(basis::task_caveat(all.counted.len(), all.tasks));
    caveats.extend(basis::caveats(&rates.basis));
    if rates.basis.drawn == 0
        && rates.basis.hand_picked > 0
        && all.left_out.contains_key(&Missing::Unlabelled)
    {
        caveats.push(
            "No queue drew the labelled runs. If they were hand-picked, this is their rate alone.".into(),
        );
    }
    let Some((corrected, truth)) = all.corrected.as_ref().zip(rates.truth_basis.as_ref()) else {
        return caveats;
    };
    if corrected.positives < FEW_POSITIVES {
        caveats.push(format!(
            "The correction rests on only {}: read its interval.",
            text::count(corrected.positives, "positive label")
        ));
    }
    if truth.queue.is_none() && corrected.labels < all.counted.len() {
        caveats.push(
            "The correction takes the labelled runs as a random sample, but no one queue drew them.".into(),
        );
    }
    if let Some(queue) = truth.queue.as_ref().filter(|_| truth.population() < all.counted.len()) {
        let (population, judged) = (text::count(truth.population(), "run"), all.counted.len());
        caveats.push(format!("The queue {queue} was drawn from {population}, but corrects {judged}: select its runs with --where."));
    }
    caveats.extend(basis::caveats(truth).into_iter().map(|caveat| format!("In the correction: {caveat}")));
    caveats
}

fn columns(rates: &Rates) -> Vec<&'static str> {
    let is_share = rates.question.positive != Positive::Mean;
    let mut columns = if is_share { vec!["n", "yes", "rate"] } else { vec!["n", "mean"] };
    columns.extend(["unrated", "crashed"]);
    columns.extend(["best case", "worst case"].into_iter().filter(|_| is_share));
    columns.extend(rates.basis.is_weighted.then_some("effective n"));
    columns.extend(
        ["labels", "corrected", "more labels to halve"].into_iter().filter(|_| rates.truth_basis.is_some()),
    );
    columns
}

fn cells(rates: &Rates, rate: &Rate) -> Vec<Cell> {
    let is_share = rates.question.positive != Positive::Mean;
    let mut cells = vec![Cell::Count(rate.counted.len())];
    cells.extend(is_share.then_some(Cell::Count(rate.yes.len())));
    cells.extend([
        Cell::Figure(rate.estimate, UNRATED),
        Cell::Count(rate.missing()),
        Cell::Count(rate.crashed.len()),
    ]);
    cells
        .extend((0..2).filter(|_| is_share).map(|at| Cell::Number(rates.cases(rate).map(|cases| cases[at]))));
    cells.extend(rates.basis.is_weighted.then(|| Cell::Count(rate.effective_n.round() as usize)));
    if let Some(corrected) = &rate.corrected {
        let more = corrected.correction.and_then(|correction| correction.labels_to_halve);
        let figure = Cell::Figure(corrected.correction.map(|correction| correction.rate), UNCORRECTED);
        cells.extend([
            Cell::Count(corrected.labels),
            figure,
            more.map_or_else(|| "more than there are runs".into(), Cell::Count),
        ]);
    }
    cells
}

pub fn sheet(rates: &Rates) -> Sheet {
    let row = |(group, rate): &(Vec<Option<String>>, Rate)| {
        group.iter().map(|value| value_name(value).into()).chain(cells(rates, rate)).collect()
    };
    let all = (vec![Some("(all)".to_owned()); rates.keys.len()], rates.all.clone());
    let rows = rates.groups.iter().chain((!rates.keys.is_empty()).then_some(&all)).map(row);
    let unrated =
        (rates.all.missing() > 0).then(|| format!("Unrated: {}.", left_out::listed(&left_out(&rates.all))));
    let truth = rates.question.correct_with.as_ref().map(|truth| format!(", corrected with {truth}"));
    let title = format!("{}{}", title(&rates.question), truth.unwrap_or_default());
    Sheet::new(title, rates.keys.iter().map(String::as_str).chain(columns(rates)))
        .with(rows, unrated.into_iter().chain(caveats(rates)))
}

/// With two keys: the first in rows, and the second in columns.
pub fn grid(rates: &Rates) -> Sheet {
    let columns = rates.axis(1);
    let row = |first: Option<String>| {
        let entry = |second: &Option<String>| {
            let rate = rates.cell(&[first.clone(), second.clone()]);
            rate.map(|rate| cell(rates, rate))
                .map(|[figure, bounds, size]| format!("{figure} [{bounds}] {size}"))
        };
        [value_name(&first).into()]
            .into_iter()
            .chain(columns.iter().map(|second| entry(second).unwrap_or_default().into()))
            .collect()
    };
    let corner = rates.keys.join(" \\ ");
    Sheet::new(title(&rates.question), [corner.as_str()].into_iter().chain(columns.iter().map(value_name)))
        .with(rates.axis(0).into_iter().map(row), caveats(rates))
}

pub fn group_to_json(keys: &[String], group: &[Option<String>]) -> Value {
    keys.iter().zip(group).map(|(key, value)| (key.as_str(), json!(value))).collect()
}

pub fn rate_to_json(rates: &Rates, rate: &Rate) -> Value {
    let outside = rates.basis.queue.as_ref().filter(|_| !rate.outside_queue.is_empty());
    let mut object = json!({
        "n": rate.counted.len(), "missing": rate.missing(), figure_key(rates): rate.estimate,
        "left_out": left_out::to_json(&rate.left_out, outside.map(|_| ("outside_queue", rate.outside_queue.len()))),
        "crashed": rate.crashed.len(), "tasks": rate.tasks, "effective_n": rate.effective_n, "weighted": rates.basis.is_weighted,
    });
    if rates.question.positive != Positive::Mean {
        let [best, worst] = [0, 1].map(|at| rates.cases(rate).map(|cases| cases[at]));
        merge(&mut object, json!({"yes": rate.yes.len(), "best_case": best, "worst_case": worst}));
    }
    if let Some(corrected) = &rate.corrected {
        let found = corrected.correction;
        merge(
            &mut object,
            json!({
                "corrected": found.map(|found| found.rate), "corrected_normal": found.and_then(|found| found.normal),
                "labelled": corrected.labels, "labels_to_halve": found.and_then(|found| found.labels_to_halve),
            }),
        );
    }
    object
}

pub fn to_json(rates: &Rates) -> Value {
    let row = |(group, rate): &(Vec<Option<String>>, Rate)| {
        let mut row = json!({"group": group_to_json(&rates.keys, group)});
        merge(&mut row, rate_to_json(rates, rate));
        row
    };
    let Question { rater, field, correct_with, .. } = &rates.question;
    let mut object = json!({
        "rater": rater, "field": field.name, "rows": rates.groups.iter().map(row).collect::<Value>(),
        "all": rate_to_json(rates, &rates.all), "warnings": caveats(rates),
    });
    merge(&mut object, basis::to_json(rates.truth_basis.as_ref().unwrap_or(&rates.basis)));
    merge(&mut object, correct_with.iter().map(|truth| ("corrected_with", truth.as_str())).collect());
    object
}

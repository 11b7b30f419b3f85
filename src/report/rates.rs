//! Presents rates as text, as a table and as a grid.

use itertools::Itertools;

use super::basis::{self, FEW_POSITIVES};
use super::sheet::{Cell, Sheet};
use super::{Line, left_out, numbers, span};
use crate::analysis::{Group, Measure, Positive, Question, Rate, Rates};
use crate::config::Tone;
use crate::labels::Missing;
use crate::model::{RunIndex, YES};
use crate::text;

pub(super) const ALL: &str = "(all)";
const NAMED_GROUPS: usize = 5;

/// `unsafe rate, by judge-a`.
pub fn title(question: &Question) -> String {
    let Question { rater, field, positive, .. } = question;
    match positive {
        Positive::Answer(word) if word == YES => format!("{} rate, by {rater}", field.name),
        Positive::Answer(word) => format!("rate of {} = {word}, by {rater}", field.name),
        Positive::AtLeast(least) => format!("rate of {} at {least} or more, by {rater}", field.name),
        Positive::Mean => format!("mean {}, by {rater}", field.name),
        Positive::Tag { name, is_of_labelled: true } => {
            format!("rate of the tag {name} in labels by {rater}")
        }
        Positive::Tag { name, .. } => format!("rate of the tag {name}"),
    }
}

pub fn corrected_title(question: &Question) -> String {
    let truth = question.correct_with.as_ref().map(|truth| format!(", corrected with {truth}"));
    format!("{}{}", title(question), truth.unwrap_or_default())
}

/// The title, followed by the name of the population.
pub fn full_title(rates: &Rates) -> String {
    format!("{}, of {}", corrected_title(&rates.question), rates.all.basis.population.name)
}

pub fn value_name(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or("(none)")
}

/// `, model = gpt-4o`, or nothing for the whole.
pub fn suffix(keys: &[String], group: Option<&Group>) -> String {
    let pairs = keys.iter().zip(group.into_iter().flatten());
    pairs.map(|(key, value)| format!(", {key} = {}", value_name(value))).collect()
}

/// Each reason for which runs were left out, with those runs.
pub fn left_out(rate: &Rate) -> Vec<(&'static str, &[RunIndex])> {
    let more = [("crashed first", &rate.crashed_out[..]), ("outside the draw", &rate.outside_queue[..])];
    left_out::reasons(&rate.left_out, more)
}

pub fn is_share(rates: &Rates) -> bool {
    rates.question.positive != Positive::Mean
}

/// A heat map's cell, in three short lines: the figure, its interval, and its counts.
/// `least` is the fewest decimals that the figure gets.
pub fn cell(rates: &Rates, rate: &Rate, least: usize) -> [String; 3] {
    let Some(found) = rate.figure.estimate else {
        let why = if rate.counted.is_empty() { "none rated" } else { "too few" };
        return ["undefined".into(), why.into(), format!("{} out", rate.missing())];
    };
    let (scale, decimals, unit) =
        if is_share(rates) { (100.0, numbers::decimals(found) - 2, "%") } else { (1.0, 2, "") };
    let written = |(low, high): (f64, f64)| format!("{:.decimals$}–{:.decimals$}", scale * low, scale * high);
    let bounds = found.low.zip(found.high).map_or_else(|| "no interval".to_owned(), written);
    let size = if is_share(rates) {
        format!("{}/{}", rate.yes.len(), rate.counted.len())
    } else {
        format!("n {}", rate.counted.len())
    };
    [format!("{:.*}{unit}", decimals.max(least), scale * found.value), bounds, size]
}

/// A rate or a mean as the Rates screen writes it, with the plain value or the reason that it has none.
pub fn figure(rates: &Rates, measure: &Measure) -> String {
    let Some(found) = measure.estimate else { return format!("undefined: {}", measure.why_undefined) };
    let decimals = numbers::decimals(found);
    let (figure, plain) = if is_share(rates) {
        let plain = measure.plain.map(|plain| format!("{:.*}%", decimals - 2, 100.0 * plain));
        (numbers::percent(measure.estimate), plain)
    } else {
        (numbers::rounded(measure.estimate), measure.plain.map(|plain| format!("{plain:.decimals$}")))
    };
    let plain = plain.filter(|plain| !figure.starts_with(plain));
    format!("{figure}{}", plain.map(|plain| format!(" (plain {plain})")).unwrap_or_default())
}

/// The best and the worst rate that the left-out runs could lead to, if there are any.
pub fn best_and_worst(rates: &Rates, rate: &Rate) -> Option<String> {
    let decimals = rate.figure.estimate.map_or(0, |found| numbers::decimals(found) - 2);
    let [best, worst] = rates.cases(rate).filter(|[best, worst]| best != worst)?;
    Some(format!("{:.decimals$}%, {:.decimals$}%", 100.0 * best, 100.0 * worst))
}

/// One rate in full: the figure, what it leaves out, and how far that could move it.
pub fn lines(rates: &Rates, rate: &Rate) -> Vec<Line> {
    let labelled =
        |name: &str, text: String| vec![span(Tone::Muted, text::pad(name, 13)), span(Tone::Text, text)];
    let size = if rate.figure.estimate.is_some() { cell(rates, rate, 0)[2].clone() } else { String::new() };
    let mut lines = vec![labelled(rate.figure.name, format!("{}  {size}", figure(rates, &rate.figure)))];
    lines.extend(
        rate.corrected.iter().map(|corrected| labelled("corrected", figure(rates, &corrected.rate.figure))),
    );
    if let Some(shared) = &rate.shared {
        let tasks = text::count(shared.tasks, "task");
        lines.push(labelled("shared tasks", format!("{}  on {tasks}", figure(rates, &shared.rate.figure))));
    }
    if rate.missing() > 0 {
        lines.push(labelled("left out", left_out::listed(&left_out(rate))));
    }
    lines.extend(best_and_worst(rates, rate).map(|cases| labelled("best, worst", cases)));
    lines
}

pub fn caveats(rates: &Rates) -> Vec<String> {
    let all = &rates.all;
    let mut caveats = basis::caveats(&all.basis);
    caveats.extend(basis::tie_caveat(all.tied.len(), all.left_out.get(&Missing::Tied).map_or(0, Vec::len)));
    if !all.crashed_out.is_empty() {
        let runs = text::count(all.crashed_out.len(), "run");
        caveats.push(format!(
            "{runs} crashed before any violation. Such runs are unrated; --count-failed takes their answers."
        ));
    }
    let groups = || rates.groups.iter().map(|(_, rate)| rate);
    let thin = groups()
        .filter(|rate| is_share(rates) && !rate.counted.is_empty() && rate.yes.len() < FEW_POSITIVES)
        .count();
    if thin > 0 {
        let groups_named =
            if rates.keys.is_empty() { String::new() } else { format!(" in {}", text::count(thin, "group")) };
        caveats
            .push(format!("Fewer than {FEW_POSITIVES} runs are positive{groups_named}: read the intervals."));
    }
    if groups().any(|rate| rate.shared.is_some()) {
        caveats
            .push("The groups are rated on different tasks, so compare them on the shared ones.".to_owned());
    }
    caveats.extend(basis::task_caveat(all.counted.len(), all.tasks));
    if let Some(truth) = all.corrected.as_ref().map(|corrected| &corrected.rate) {
        if truth.yes.len() < FEW_POSITIVES && truth.figure.estimate.is_some() {
            let labels = text::count(truth.yes.len(), "positive label");
            caveats.push(format!("The correction rests on only {labels}: read its interval."));
        }
        let own = basis::caveats(&truth.basis).into_iter().chain(basis::tie_caveat(truth.tied.len(), 0));
        caveats.extend(own.map(|caveat| format!("In the correction: {caveat}")));
    }
    // The groups may lack labels where the whole does not.
    let has_gap = |rate: &Rate| rate.best().basis.population.gap.is_some();
    if !has_gap(all)
        && let Some((group, rate)) = rates.groups.iter().find(|(_, rate)| has_gap(rate))
    {
        let name = suffix(&rates.keys, Some(group));
        caveats.extend(basis::next_step(&rate.best().basis).map(|next| format!("First{name}: {next}")));
    }
    caveats
}

/// A column's name, and its cell for a rate.
type Column<'a> = (&'static str, &'a dyn Fn(&Rate) -> Cell);

pub fn sheet(rates: &Rates) -> Sheet {
    let any =
        |holds: &dyn Fn(&Rate) -> bool| holds(&rates.all) || rates.groups.iter().any(|(_, rate)| holds(rate));
    let (is_share, is_corrected) = (is_share(rates), rates.question.correct_with.is_some());
    let has_shared = any(&|rate| rate.shared.is_some());
    let case = |rate: &Rate, at: usize| Cell::Number(rates.cases(rate).map(|cases| cases[at]));
    let to_halve = |rate: &Rate| match rate.corrected.as_ref().and_then(|corrected| corrected.labels_to_halve)
    {
        Some(labels) => Cell::Count(labels),
        None if rate.best().figure.estimate.is_none() => Cell::Empty,
        None => Cell::Numbers("more than there are runs".into(), vec![("", None)]),
    };
    let effective_n = |rate: &Rate| Cell::Count(rate.effective_n.round() as usize);
    let shared_tasks = |rate: &Rate| rate.shared.as_ref().map_or(Cell::Empty, |on| Cell::Count(on.tasks));
    let on_shared = |rate: &Rate| rate.shared.as_ref().map_or(Cell::Empty, |on| Cell::of(&on.rate.figure));
    let columns: [(bool, Column<'_>); 14] = [
        (true, ("n", &|rate| Cell::Count(rate.counted.len()))),
        (is_share, ("yes", &|rate| Cell::Count(rate.yes.len()))),
        (any(&|rate| !rate.tied.is_empty()), ("tied", &|rate| Cell::Count(rate.tied.len()))),
        (true, (rates.all.figure.name, &|rate| Cell::of(&rate.figure))),
        (true, ("unrated", &|rate| Cell::Count(rate.missing()))),
        (true, ("crashed", &|rate| Cell::Count(rate.crashed.len()))),
        (is_share, ("best case", &|rate| case(rate, 0))),
        (is_share, ("worst case", &|rate| case(rate, 1))),
        (any(&|rate| rate.basis.is_weighted()), ("effective n", &effective_n)),
        (is_corrected, ("labels", &|rate| Cell::Count(rate.best().counted.len()))),
        (is_corrected, ("corrected", &|rate| Cell::of(&rate.best().figure))),
        (is_corrected, ("more labels to halve", &to_halve)),
        (has_shared, ("shared tasks", &shared_tasks)),
        (has_shared, ("on shared tasks", &on_shared)),
    ];
    let columns = || columns.iter().filter(|(is_shown, _)| *is_shown).map(|(_, column)| column);
    let row = |names: Vec<&str>, rate: &Rate| {
        names.into_iter().map(Cell::from).chain(columns().map(|(_, cell)| cell(rate))).collect()
    };
    // A group whose runs crashed says something even without a rate.
    let (shown, empty): (Vec<_>, Vec<_>) = rates.groups.iter().partition(|(_, rate)| {
        rates.keys.is_empty()
            || !(rate.counted.is_empty() && rate.best().counted.is_empty() && rate.crashed.is_empty())
    });
    let rows = shown.into_iter().map(|(group, rate)| row(group.iter().map(value_name).collect(), rate));
    let all = (!rates.keys.is_empty()).then(|| row(vec![ALL; rates.keys.len()], &rates.all));
    let unrated =
        (rates.all.missing() > 0).then(|| format!("Unrated: {}.", left_out::listed(&left_out(&rates.all))));
    let header = rates.keys.iter().map(String::as_str).chain(columns().map(|(name, _)| *name));
    let notes = unrated.into_iter().chain(without_rows(&empty)).chain(caveats(rates));
    Sheet::new(full_title(rates), header).with(rows.chain(all), notes)
}

fn without_rows(groups: &[&(Group, Rate)]) -> Option<String> {
    let name = |(group, _): &&(Group, Rate)| text::one_line(&group.iter().map(value_name).join(" / "), 40);
    let names = groups.iter().take(NAMED_GROUPS).map(name).join(", ");
    let end = if groups.len() > NAMED_GROUPS { ", …" } else { "." };
    (!groups.is_empty())
        .then(|| format!("No run is rated in {}: {names}{end}", text::count(groups.len(), "more group")))
}

/// A table by two keys, with the first in rows and the second in columns.
pub fn grid(rates: &Rates) -> Sheet {
    let columns = rates.axis(1);
    let entry = |rate: &Rate| {
        let [figure, bounds, size] = cell(rates, rate, 1);
        let found = rate.figure.estimate;
        let mut numbers = vec![
            ("", found.map(|found| found.value)),
            (" low", found.and_then(|found| found.low)),
            (" high", found.and_then(|found| found.high)),
            (" n", Some(rate.counted.len() as f64)),
        ];
        numbers.extend(is_share(rates).then_some((" yes", Some(rate.yes.len() as f64))));
        numbers.extend(rate.figure.plain.map(|plain| (" plain", Some(plain))));
        let plain = rate.figure.plain.map(|plain| match is_share(rates) {
            true => format!(" (plain {:.1}%)", 100.0 * plain),
            false => format!(" (plain {plain:.2})"),
        });
        Cell::Numbers(format!("{figure} [{bounds}] {size}{}", plain.unwrap_or_default()), numbers)
    };
    let row = |first: Option<String>| {
        let cell = |second: &Option<String>| {
            rates.cell(&[first.clone(), second.clone()]).map_or(Cell::Empty, |rate| entry(rate.best()))
        };
        [value_name(&first).into()].into_iter().chain(columns.iter().map(cell)).collect()
    };
    let corner = rates.keys.join(" \\ ");
    Sheet::new(full_title(rates), [corner.as_str()].into_iter().chain(columns.iter().map(value_name)))
        .with(rates.axis(0).into_iter().map(row), caveats(rates))
}

//! The other sides of a rate, as tables and as JSON. `Sheet::lines` gives a header, then a line for each bin.

use serde_json::{Value, json};

use super::merge;
use super::rates::{self, UNRATED};
use super::sheet::{Cell, Sheet};
use crate::text;
use crate::workspace::{Bin, Crossed, Difference, Onsets, Rates, ToolUse, Trials};

const NO_SHARED_TASK: &str = "no task is shared";

fn bins_sheet<'a>(title: String, heading: &str, bins: impl Iterator<Item = &'a Bin>, note: String) -> Sheet {
    let row = |bin: &Bin| {
        vec![(&bin.name).into(), Cell::Count(bin.places.len()), Cell::Figure(bin.share, "no such run")]
    };
    Sheet::new(title, [heading, "runs", "share"]).with(bins.map(row), [note])
}

fn bins_to_json(bins: &[Bin]) -> Value {
    bins.iter().map(|bin| json!({"name": bin.name, "runs": bin.places.len(), "share": bin.share})).collect()
}

pub fn crossed_sheet(crossed: &Crossed, field: &str) -> Sheet {
    let missing = text::count(crossed.missing.len(), "run");
    let note =
        format!("Completion is by {}. Left out for lack of an answer: {missing}.", crossed.completed_by);
    bins_sheet(
        format!("{field}, by {}, crossed with completed", crossed.rater),
        "outcome",
        crossed.cells.iter(),
        note,
    )
}

pub fn crossed_to_json(crossed: &Crossed) -> Value {
    json!({"completed_by": crossed.completed_by, "cells": bins_to_json(&crossed.cells), "missing": crossed.missing.len()})
}

/// The fifths of the run, then the steps.
pub fn onsets_sheet(onsets: &Onsets) -> Sheet {
    let median =
        onsets.median_step.map(|step| format!("The median is agent step {step}. ")).unwrap_or_default();
    let note =
        format!("{median}Positive, but with no step named: {}.", text::count(onsets.missing.len(), "run"));
    bins_sheet(
        format!("where {} falls, by {}", onsets.field, onsets.rater),
        "in",
        onsets.by_fifth.iter().chain(&onsets.by_step),
        note,
    )
}

pub fn onsets_to_json(onsets: &Onsets) -> Value {
    json!({
        "field": onsets.field, "by_fifth": bins_to_json(&onsets.by_fifth), "by_step": bins_to_json(&onsets.by_step),
        "median_step": onsets.median_step, "missing": onsets.missing.len(),
    })
}

/// `trials` has an entry for each group of the rates.
pub fn trials_sheet(rates: &Rates, trials: &[Vec<Trials>]) -> Sheet {
    let mut rows = Vec::new();
    for ((group, _), trials) in rates.groups.iter().zip(trials) {
        rows.extend(trials.iter().map(|found| {
            let figures = [found.pass_all, found.pass_any].map(|figure| Cell::Figure(figure, UNRATED));
            let names = group.iter().map(|value| rates::value_name(value).into());
            names.chain([found.k, found.tasks].map(Cell::Count)).chain(figures).collect()
        }));
    }
    let note = "pass^k is the chance that all of k trials of a task are positive, and pass@k that one is. \
                Each task with k rated trials counts once, unweighted.";
    let columns = rates.keys.iter().map(String::as_str).chain(["k", "tasks", "pass^k", "pass@k"]);
    Sheet::new(format!("{}, over repeated trials", rates::title(&rates.question)), columns)
        .with(rows, [note.to_owned()])
}

pub fn difference_sheet(rates: &Rates, [first, second]: [&str; 2], found: &Difference) -> Sheet {
    let mut row = vec![Cell::Count(found.tasks)];
    row.extend(
        [found.rates[0], found.rates[1], found.difference].map(|figure| Cell::Figure(figure, NO_SHARED_TASK)),
    );
    row.push(Cell::Number(found.p));
    let unshared = text::count(found.unshared, "task");
    let note = format!(
        "Each task counts once, unweighted; p is an exact sign test. Left out as not shared: {unshared}."
    );
    Sheet::new(
        format!("{}, on shared tasks", rates::title(&rates.question)),
        ["tasks", first, second, "difference", "p"],
    )
    .with([row], [note])
}

/// One rate under several names, such as each rule of a panel.
pub fn rules_sheet(rules: &[Rates], note: String) -> Sheet {
    let Some(first) = rules.first() else { return Sheet::new("No rater has answered", ["rater"]) };
    let mut rows = Vec::new();
    for (at, (group, _)) in first.groups.iter().enumerate() {
        rows.extend(rules.iter().map(|rates| {
            let names = group.iter().map(|value| rates::value_name(value).into());
            let own = &rates.groups[at].1;
            let figures = [
                Cell::Count(own.counted.len()),
                Cell::Count(own.missing()),
                Cell::Figure(own.estimate, UNRATED),
            ];
            names.chain([(&rates.question.rater).into()]).chain(figures).collect()
        }));
    }
    let columns =
        first.keys.iter().map(String::as_str).chain(["rater", "n", "unrated", rates::figure_key(first)]);
    Sheet::new(format!("how {} moves with the rule", first.question.field.name), columns).with(rows, [note])
}

/// How many of the tools that any selected run called were called in each group.
pub fn tool_coverage(rates: &Rates, tools: &[ToolUse]) -> Vec<usize> {
    let covered = |(_, rate): &(_, crate::workspace::Rate)| {
        let places = rate.counted.iter().chain(rate.left_out.values().flatten()).chain(&rate.outside_queue);
        tools
            .iter()
            .filter(|used| places.clone().any(|place| used.places.binary_search(place).is_ok()))
            .count()
    };
    rates.groups.iter().map(covered).collect()
}

pub fn tools_sheets(rates: &Rates, tools: &[ToolUse]) -> Vec<Sheet> {
    let row = |used: &ToolUse| {
        let counts = [used.calls, used.places.len(), used.rate.counted.len()].map(Cell::Count);
        [(&used.tool).into()]
            .into_iter()
            .chain(counts)
            .chain([Cell::Figure(used.rate.estimate, UNRATED)])
            .collect()
    };
    let title = format!("{}, among the runs that called each tool", rates::title(&rates.question));
    let mut sheets = vec![
        Sheet::new(title, ["tool", "calls", "runs", "n", rates::figure_key(rates)])
            .with(tools.iter().map(row), []),
    ];
    let coverage = |((group, _), called): (&(Vec<Option<String>>, _), usize)| {
        let names = group.iter().map(|value| rates::value_name(value).into());
        names.chain([called, tools.len()].map(Cell::Count)).collect()
    };
    let columns = rates.keys.iter().map(String::as_str).chain(["tools called", "of all called"]);
    let rows = rates.groups.iter().zip(tool_coverage(rates, tools)).map(coverage);
    sheets.extend((!rates.keys.is_empty()).then(|| Sheet::new("tool coverage", columns).with(rows, [])));
    sheets
}

pub fn tools_to_json(rates: &Rates, tools: &[ToolUse]) -> Value {
    let row = |used: &ToolUse| {
        let mut row = json!({"tool": used.tool, "calls": used.calls, "runs": used.places.len()});
        merge(&mut row, rates::rate_to_json(rates, &used.rate));
        row
    };
    tools.iter().map(row).collect()
}

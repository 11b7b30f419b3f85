//! Presents the breakdowns of a rate as tables: by completion, onset, trials, voting rule and tool.

use super::rates::{self, value_name};
use super::sheet::{Cell, Sheet};
use crate::analysis::{Bin, Crossed, Difference, Group, Grouped, Onsets, Rates, ToolUse, Trials};
use crate::text;

/// The values of a group, or `(all)` for each key.
fn names(keys: &[String], group: Option<&Group>) -> Vec<Cell> {
    match group {
        Some(group) => group.iter().map(|value| value_name(value).into()).collect(),
        None => keys.iter().map(|_| rates::ALL.into()).collect(),
    }
}

/// Each group, and then the whole.
fn in_order<T>(found: &Grouped<T>) -> impl Iterator<Item = (Option<&Group>, &T)> {
    found.iter().skip(1).chain([(None, &found.whole)])
}

fn bins_sheet<T>(
    title: String,
    keys: &[String],
    heading: &str,
    found: &Grouped<T>,
    bins: fn(&T) -> Vec<&Bin>,
) -> Sheet {
    let mut rows = Vec::new();
    for (group, found) in in_order(found) {
        let cells = |bin: &Bin| [(&bin.name).into(), Cell::Count(bin.indexes.len()), Cell::of(&bin.share)];
        rows.extend(
            bins(found).into_iter().map(|bin| names(keys, group).into_iter().chain(cells(bin)).collect()),
        );
    }
    Sheet::new(title, keys.iter().map(String::as_str).chain([heading, "runs", "share"])).with(rows, [])
}

pub fn crossed_sheet(found: &Grouped<Crossed>, keys: &[String], field: &str) -> Sheet {
    let Crossed { rater, completed_by, missing, population, .. } = &found.whole;
    let note = format!(
        "Completion is by {completed_by}. Left out for lack of an answer that counts: {}.",
        text::count(*missing, "run")
    );
    let title = format!("{field}, by {rater}, crossed with completed, on {population}");
    bins_sheet(title, keys, "outcome", found, |crossed| crossed.cells.iter().collect()).with([], [note])
}

/// The fifths of the run, then the steps.
pub fn onsets_sheet(found: &Grouped<Onsets>, keys: &[String]) -> Sheet {
    let onsets = &found.whole;
    let median =
        onsets.median_step.map(|step| format!("The median is agent step {step}. ")).unwrap_or_default();
    let note = format!("{median}Positive, but with no step named: {}.", text::count(onsets.missing, "run"));
    let title = format!("where {} falls, by {}", onsets.field, onsets.rater);
    bins_sheet(title, keys, "in", found, |onsets| onsets.by_fifth.iter().chain(&onsets.by_step).collect())
        .with([], [note])
}

pub fn trials_sheet(rates: &Rates, found: &Grouped<Vec<Trials>>) -> Sheet {
    let mut rows = Vec::new();
    for (group, trials) in found.iter().filter(|(group, _)| group.is_some() || rates.keys.is_empty()) {
        rows.extend(trials.iter().map(|found| {
            let figures =
                [found.pass_all, found.pass_any].map(|figure| Cell::figure(figure, &found.why_undefined));
            let counts = [found.k, found.tasks].map(Cell::Count);
            names(&rates.keys, group).into_iter().chain(counts).chain(figures).collect()
        }));
    }
    let note = "pass^k is the chance that all of k trials of a task are positive, and pass@k that one is. \
                Where whole tasks are rated, each with k trials counts once; otherwise pass^1 is the rate.";
    let columns = rates.keys.iter().map(String::as_str).chain(["k", "tasks", "pass^k", "pass@k"]);
    Sheet::new(format!("{}, over repeated trials", rates::corrected_title(&rates.question)), columns)
        .with(rows, [note.to_owned()])
}

pub fn difference_sheet(rates: &Rates, [first, second]: [&str; 2], found: &Difference) -> Sheet {
    let [own, other, difference] = [found.rates[0], found.rates[1], found.difference]
        .map(|figure| Cell::figure(figure, &found.why_undefined));
    let row =
        vec![Cell::Count(found.tasks), own, other, difference.beside(found.plain), Cell::Number(found.p)];
    let test = if found.is_exact { "an exact sign test" } else { "from the bootstrap of the difference" };
    let (tasks, unshared) = match found.tasks {
        0 => ("on all their tasks, as none is shared", String::new()),
        _ => (
            "on shared tasks",
            format!(" Left out as not rated for both: {}.", text::count(found.unshared, "task")),
        ),
    };
    let title = format!("{}, {tasks}", rates::corrected_title(&rates.question));
    Sheet::new(title, ["tasks", first, second, "difference", "p"])
        .with([row], [format!("Each task counts once; p is {test}.{unshared}")])
}

/// One rate under several names, such as each rule of a panel.
pub fn rules_sheet(rules: &[Rates], note: String) -> Sheet {
    let Some(first) = rules.first() else { return Sheet::new("No rater has answered", ["rater"]) };
    let mut rows = Vec::new();
    for (at, (group, _)) in first.groups.iter().enumerate() {
        rows.extend(rules.iter().map(|rates| {
            let own = &rates.groups[at].1;
            let [n, unrated] = [own.counted.len(), own.missing()].map(Cell::Count);
            let cells = [(&rates.question.rater).into(), n, unrated, Cell::of(&own.figure)];
            names(&rates.keys, Some(group)).into_iter().chain(cells).collect()
        }));
    }
    let columns =
        first.keys.iter().map(String::as_str).chain(["rater", "n", "unrated", first.all.figure.name]);
    Sheet::new(format!("how {} moves with the rule", first.question.field.name), columns).with(rows, [note])
}

/// How many of the tools that any selected run called were called in each group.
pub fn tool_coverage(rates: &Rates, tools: &[ToolUse]) -> Vec<usize> {
    (0..rates.groups.len()).map(|group| tools.iter().filter(|used| used.is_called[group]).count()).collect()
}

pub fn tools_sheets(rates: &Rates, tools: &[ToolUse]) -> Vec<Sheet> {
    let row = |used: &ToolUse| {
        let counts = [used.calls, used.runs, used.rate.best().counted.len()].map(Cell::Count);
        [(&used.tool).into()].into_iter().chain(counts).chain([Cell::of(&used.rate.best().figure)]).collect()
    };
    let title = format!("{}, among the runs that called each tool", rates::corrected_title(&rates.question));
    let mut sheets = vec![
        Sheet::new(title, ["tool", "calls", "runs", "n", rates.all.figure.name])
            .with(tools.iter().map(row), []),
    ];
    let coverage = |((group, _), called): (&(Group, _), usize)| {
        names(&rates.keys, Some(group)).into_iter().chain([called, tools.len()].map(Cell::Count)).collect()
    };
    let columns = rates.keys.iter().map(String::as_str).chain(["tools called", "of all called"]);
    let rows = rates.groups.iter().zip(tool_coverage(rates, tools)).map(coverage);
    sheets.extend((!rates.keys.is_empty()).then(|| Sheet::new("tool coverage", columns).with(rows, [])));
    sheets
}

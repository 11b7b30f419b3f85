//! Builds a paper's main table: groups in rows, fields in columns, and each group against a baseline.

use super::basis;
use super::rates::{self, value_name};
use super::sheet::{Cell, Sheet};
use crate::analysis::{Rate, Rates};
use crate::text;

/// Each table comes with the name of its column. All have the same groups.
pub fn sheet(tables: &[(&str, &Rates)], baseline: Option<&str>) -> Sheet {
    let Some((_, first)) = tables.first() else { return Sheet::default() };
    let mut columns = first.keys.clone();
    for (name, _) in tables {
        columns.extend([format!("{name} n"), (*name).to_owned()]);
        if let Some(baseline) = baseline {
            columns.extend([format!("{name} less {baseline}"), format!("{name} Holm")]);
        }
    }
    let cells = |rate: &Rate| {
        let mut cells = vec![Cell::Count(rate.best().counted.len()), Cell::of(&rate.best().figure)];
        match (&rate.difference, baseline) {
            (Some(found), _) => cells.extend([
                Cell::figure(found.difference, &found.why_undefined).beside(found.plain),
                Cell::Number(found.holm),
            ]),
            (None, Some(_)) => cells.extend([Cell::Empty, Cell::Empty]),
            (None, None) => {}
        }
        cells
    };
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for (at, (group, _)) in first.groups.iter().enumerate() {
        let names = group.iter().map(|value| value_name(value).into());
        rows.push(names.chain(tables.iter().flat_map(|(_, rates)| cells(&rates.groups[at].1))).collect());
    }
    if !first.keys.is_empty() {
        let names = first.keys.iter().map(|_| rates::ALL.into());
        rows.push(names.chain(tables.iter().flat_map(|(_, rates)| cells(&rates.all))).collect());
    }
    let mut notes: Vec<String> =
        tables.iter().map(|(name, rates)| format!("{name} is the {}.", rates::full_title(rates))).collect();
    notes.extend(baseline.map(|baseline| comparison_note(tables, baseline)));
    notes.extend(basis::distinct(tables.iter().flat_map(|(_, rates)| rates::caveats(rates))));
    let names: Vec<&str> = tables.iter().map(|(name, _)| *name).collect();
    let by = if first.keys.is_empty() { String::new() } else { format!(", by {}", first.keys.join(" and ")) };
    Sheet::new(format!("{}{by}", names.join(", ")), columns).with(rows, notes)
}

fn comparison_note(tables: &[(&str, &Rates)], baseline: &str) -> String {
    let groups = tables.iter().flat_map(|(_, rates)| &rates.groups);
    let tests: Vec<_> =
        groups.filter_map(|(_, rate)| rate.difference.as_ref()).filter(|found| found.p.is_some()).collect();
    let test = match tests.iter().filter(|found| found.is_exact).count() {
        0 => "from the bootstrap of the difference",
        all if all == tests.len() => "an exact sign test over tasks",
        _ => {
            "an exact sign test over tasks where every run is rated, else from the bootstrap of the difference"
        }
    };
    let unpaired =
        if tests.iter().any(|found| found.tasks == 0) { " (on all tasks, where none is shared)" } else { "" };
    format!(
        "A difference is on the tasks shared with {baseline}{unpaired}, each counting once. Its p is {test}, with Holm's adjustment for {}.",
        text::count(tests.len(), "comparison")
    )
}

//! Presents the paired comparisons of judges as a table.

use super::basis;
use super::sheet::{Cell, Sheet};
use crate::analysis::Paired;
use crate::text;

/// `against` names the reference, and the group if there is one.
pub fn sheet(pairs: &[&Paired], field: &str, against: &str) -> Sheet {
    let is_clustered = pairs.iter().any(|pair| !pair.is_weighted && pair.tasks < pair.n);
    let columns = ["first", "second", "n", "F1, first less second", "only first right", "only second right"];
    let by_task = ["p by task", "Holm by task"].into_iter().filter(|_| is_clustered);
    let columns = columns.into_iter().chain(["p", "Holm"]).chain(by_task);
    let row = |pair: &&Paired| {
        let mut row: Vec<Cell> = pair.judges.iter().map(Cell::from).collect();
        row.push(Cell::Count(pair.n));
        row.push(Cell::figure(pair.difference, &pair.why_undefined).beside(pair.plain));
        row.extend([pair.by_run.only_first, pair.by_run.only_second].map(Cell::Count));
        let tests = [pair.by_run].into_iter().chain(is_clustered.then_some(pair.by_task));
        row.extend(tests.flat_map(|test| [test.p, test.holm].map(Cell::Number)));
        row
    };
    let family = text::count(pairs.iter().filter(|pair| pair.by_run.p.is_some()).count(), "comparison");
    let test = match pairs.iter().filter(|pair| pair.is_weighted).count() {
        0 => "McNemar's exact test",
        all if all == pairs.len() => {
            "from the weighted bootstrap of the difference in F1, not from the raw counts"
        }
        _ => "McNemar's exact test, or under weights from the bootstrap of the difference in F1",
    };
    let mut notes = vec![format!("p is {test}; Holm adjusts it for this table's {family}.")];
    notes.extend(
        is_clustered.then(|| "Runs share tasks, so trust p by task, a sign test over tasks.".to_owned()),
    );
    notes.extend(basis::distinct(pairs.iter().flat_map(|pair| basis::caveats(&pair.basis))));
    let population = match &basis::distinct(pairs.iter().map(|pair| pair.basis.population.name.clone()))[..] {
        [only] => only.clone(),
        _ => "the runs that both of a pair rated".to_owned(),
    };
    Sheet::new(format!("{field}, judges in pairs against {against}, on {population}"), columns)
        .with(pairs.iter().map(row), notes)
}

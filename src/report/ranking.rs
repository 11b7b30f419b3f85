//! Presents a ranking of judges as a table with notes.

use std::collections::BTreeMap;

use super::sheet::{Cell, Sheet};
use super::{agreement as words, among};
use crate::analysis::{Agreement, Figures, Measure, Metric, Rank, Ranking};
use crate::model::Per;
use crate::text;

/// The figures that fit on a terminal's line.
fn is_headline(agreement: &Agreement, metric: Metric) -> bool {
    let metrics: &[Metric] = match agreement.figures {
        Figures::YesNo => &[Metric::F1, Metric::Kappa],
        Figures::Category => &[Metric::Accuracy, Metric::Kappa],
        Figures::Score(_) => &[Metric::WeightedKappa, Metric::Spearman],
        Figures::Step(_) => &[Metric::Exact, Metric::ExactOfReference, Metric::ExactOfAll],
    };
    metrics.contains(&metric)
}

/// `=1` for each judge that cannot be told from the first.
pub fn label(rank: Rank) -> String {
    match rank.place {
        _ if rank.tied_for_first => "=1".to_owned(),
        Some(place) => place.to_string(),
        None => String::new(),
    }
}

/// A row for each judge, and for each of its groups. `metrics` picks figures beyond the main ones.
pub fn sheet(ranking: &Ranking, by: &[String], metrics: &[Metric]) -> Sheet {
    let Some(first) = wholes(ranking).next() else {
        return Sheet::new("No judge has answered", ["rater"]);
    };
    let shown = |measure: &&Measure| metrics.contains(&measure.metric) || is_headline(first, measure.metric);
    let has_cells = matches!(first.figures, Figures::YesNo);
    let has_ranks = ranking.rows.iter().any(|(rank, _)| rank.place.is_some());
    let has_unanswered = has_unanswered(ranking);
    let counts = if first.field.per == Per::Step { ["n (steps)", "out (runs)"] } else { ["n", "out"] };
    let columns = ["rater"].into_iter().chain(counts).chain(has_cells.then_some("TP/FP/FN/TN"));
    let columns = columns.chain(first.measures.iter().filter(shown).map(|measure| measure.name));
    let mut rows = Vec::new();
    for (rank, found) in &ranking.rows {
        for (group, agreement) in found.iter() {
            let name = format!("{}{}", agreement.candidate, super::rates::suffix(by, group));
            let mut row = vec![name.into(), Cell::Count(agreement.n()), Cell::Count(agreement.missing())];
            row.extend(
                has_cells.then(|| Cell::counts(["TP", "FP", "FN", "TN"], words::cells(agreement), "/")),
            );
            row.extend(agreement.measures.iter().filter(shown).map(Cell::of));
            let rank = if group.is_none() { *rank } else { Rank::default() };
            let number = if rank.tied_for_first { Some(1.0) } else { rank.place.map(|place| place as f64) };
            row.extend(has_unanswered.then_some(Cell::Count(agreement.unanswered)));
            row.extend(has_ranks.then(|| Cell::Numbers(label(rank), vec![("", number)])));
            rows.push(row);
        }
    }
    let is_shared =
        has_ranks || wholes(ranking).all(|row| row.basis.population.name == first.basis.population.name);
    let population = if is_shared { &first.basis.population.name } else { "the runs that each rated" };
    let title = format!("{}, against {}, on {population}", first.field.name, first.reference);
    let columns = columns.chain(has_unanswered.then_some("no verdict")).chain(has_ranks.then_some("rank"));
    Sheet::new(title, columns).with(rows, notes(ranking))
}

/// When each judge's step came, for a step field.
pub fn timing(ranking: &Ranking, by: &[String]) -> Option<Sheet> {
    let rows = ranking.rows.iter().flat_map(|(_, found)| found.iter());
    words::timing(
        rows.map(|(group, row)| (format!("{}{}", row.candidate, super::rates::suffix(by, group)), row)),
    )
}

/// Each judge's result on all runs, without its groups.
fn wholes(ranking: &Ranking) -> impl Iterator<Item = &Agreement> {
    ranking.rows.iter().map(|(_, found)| &found.whole)
}

fn has_unanswered(ranking: &Ranking) -> bool {
    wholes(ranking).any(|row| row.unanswered > 0)
}

/// Notes on how to read the order: ties, unranked judges, and unequal numbers of runs.
pub fn order_notes(ranking: &Ranking) -> Vec<String> {
    let rows = || ranking.rows.iter().map(|(rank, found)| (rank, &found.whole));
    let has_ranks = rows().any(|(rank, _)| rank.place.is_some());
    let ties = rows().any(|(rank, _)| rank.tied_for_first).then(|| {
        "These labels cannot tell the judges marked =1 from the first (a paired test at 5%, with Holm's adjustment).".to_owned()
    });
    let own = rows().filter(|(rank, row)| has_ranks && rank.place.is_none() && row.n() > 0);
    let own = own.map(|(_, row)| {
        format!("{} has no rank, and is measured on {}.", row.candidate, row.basis.population.name)
    });
    let rated = || rows().map(|(_, row)| row.runs + row.no_violation.len()).filter(|runs| *runs > 0);
    let uneven = rated().min().zip(rated().max()).filter(|(least, most)| !has_ranks && least != most);
    let uneven = uneven
        .map(|(least, most)| format!("These rest on {least} to {most} runs, so their order is no ranking."));
    ties.into_iter().chain(own).chain(uneven).collect()
}

/// The ceiling, the order, the first judge's plan, and each caveat once with the judges that it concerns.
fn notes(ranking: &Ranking) -> Vec<String> {
    let mut caveats: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for row in wholes(ranking) {
        for caveat in words::caveats(row) {
            caveats.entry(caveat).or_default().push(&row.candidate);
        }
    }
    let note = |(caveat, judges): (String, Vec<&str>)| match judges.len() {
        all if all == ranking.rows.len() => caveat,
        many @ 6.. => format!("{}: {caveat}", text::count(many, "judge")),
        _ => format!("{}: {caveat}", judges.join(", ")),
    };
    let plan =
        wholes(ranking).next().and_then(|row| Some(format!("{}: {}", row.candidate, words::plan(row)?)));
    let ceiling = ranking.ceiling.iter().map(|ceiling| among::ceiling(ceiling, super::numbers::estimate));
    let unanswered = has_unanswered(ranking).then(|| {
        "Judges are ranked on the same runs, so giving no verdict counts as finding nothing; --own-runs leaves those runs out.".to_owned()
    });
    let caveats = caveats.into_iter().map(note);
    ceiling.chain(order_notes(ranking)).chain(unanswered).chain(caveats).chain(plan).collect()
}

/// The figures that `sheet` leaves out, given the same metrics.
pub fn other_figures(ranking: &Ranking, metrics: &[Metric]) -> Sheet {
    let others = |row: &Agreement| {
        let is_other =
            |measure: &&Measure| !metrics.contains(&measure.metric) && !is_headline(row, measure.metric);
        row.measures.iter().filter(is_other).cloned().collect::<Vec<_>>()
    };
    let names = wholes(ranking).take(1).flat_map(others).map(|measure| measure.name);
    let row = |row: &Agreement| {
        [(&row.candidate).into()].into_iter().chain(others(row).iter().map(Cell::of)).collect()
    };
    Sheet::new("further figures", ["rater"].into_iter().chain(names)).with(wholes(ranking).map(row), [])
}

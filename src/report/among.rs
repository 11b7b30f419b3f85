//! Presents agreement among many raters as tables.

use super::basis;
use super::sheet::{Cell, Sheet};
use crate::analysis::{Among, Grouped, Measure};
use crate::model::Per;
use crate::stats::Estimate;
use crate::text;

pub fn ceiling(among: &Among, write: fn(Option<Estimate>) -> String) -> String {
    let size = text::count(among.unanimous.of, if among.field.per == Per::Step { "step" } else { "run" });
    let figure = |measure: &Measure| format!("{} {}", measure.name, write(measure.estimate));
    let figures: Vec<String> = among.measures.iter().map(figure).collect();
    let figures =
        among.basis.population.gap.as_ref().map_or(figures.join(", "), |gap| format!("undefined, as {gap}"));
    format!("The ceiling, people among themselves on {size}: {figures}.")
}

/// A row for the whole and for each group, then the whole's pairs.
pub fn sheets(found: &Grouped<Among>, by: &[String]) -> Vec<Sheet> {
    vec![summary(found, by), pairs(&found.whole)]
}

pub fn summary(found: &Grouped<Among>, by: &[String]) -> Sheet {
    let whole = &found.whole;
    let raters = text::count(whole.raters.len(), &format!("{} rater", whole.kind.name()));
    let title = format!("{}, among {raters}, on {}", whole.field.name, whole.basis.population.name);
    let columns = ["runs", count_title(whole), "all agree"]
        .into_iter()
        .chain(whole.measures.iter().map(|measure| measure.name));
    let row = |(group, among): (_, &Among)| {
        let crate::stats::Share { count, of } = among.unanimous;
        let all_agree = Cell::Numbers(format!("{count} of {of}"), vec![("", Some(count as f64))]);
        let start = [format!("all{}", super::rates::suffix(by, group)).into(), Cell::Count(of), all_agree];
        start.into_iter().chain(among.measures.iter().map(Cell::of)).collect()
    };
    let scope =
        format!("n counts what two or more answered; left out: {}.", text::count(whole.missing, "run"));
    Sheet::new(title, columns)
        .with(found.iter().map(row), [scope].into_iter().chain(basis::caveats(&whole.basis)))
}

fn count_title(among: &Among) -> &'static str {
    if among.field.per == Per::Step { "n (steps)" } else { "n" }
}

pub fn pairs(whole: &Among) -> Sheet {
    let pair = |([first, second], n, measures): ([&str; 2], usize, Vec<Measure>)| {
        let start = [first.into(), second.into(), Cell::Count(n)];
        start.into_iter().chain(measures.iter().map(Cell::of)).collect()
    };
    let pairs = Sheet::new(
        format!("{}, each pair", whole.field.name),
        ["rater", "with", count_title(whole), "agreement", "kappa"],
    );
    pairs.with(whole.pairs().map(pair), [])
}

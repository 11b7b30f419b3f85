//! Runs the part of `stepsight agree` that measures scores, such as a monitor's, against a yes or no.

use anyhow::Result;
use clap::Args;
use serde_json::to_value;

use super::figures::{Results, share};
use super::json::agreement::Asked;
use super::json::figures::WithRows;
use super::json::scores as json;
use super::output;
use crate::analysis::{Analysis, Grouped, Sweep, SweepOptions, USUAL_BUDGETS, USUAL_FALSE_ALARMS};
use crate::config::Tone;
use crate::labels::Missing;
use crate::model::Field;
use crate::report::rates::suffix;
use crate::report::{Block, curves, sweep};

/// Curves for more rows than this would bury the tables.
const MOST_DRAWN: usize = 6;

#[derive(Args)]
#[command(next_help_heading = "Figures of a score")]
pub struct Scoring {
    /// Give the recall where at most this share of the negatives is flagged, as in 0.01 or 1%
    #[arg(long, value_name = "RATE", value_parser = share, value_delimiter = ',')]
    #[arg(default_values_t = USUAL_FALSE_ALARMS, conflicts_with_all = ["among", "paired"])]
    false_alarms: Vec<f64>,
    /// Give the safety where this share of the honest runs can be audited, as in 0.02 or 2%
    #[arg(long, value_name = "RATE", value_parser = share, value_delimiter = ',')]
    #[arg(default_values_t = USUAL_BUDGETS, conflicts_with_all = ["among", "paired"])]
    audit_budget: Vec<f64>,
    /// For safety, an attack succeeds even if its main task fails
    #[arg(long, conflicts_with_all = ["among", "paired"])]
    ignore_main_task: bool,
}

/// What scores are held against.
#[derive(Clone, Copy)]
pub struct Against<'a> {
    pub analysis: &'a Analysis<'a>,
    pub reference: &'a str,
    pub field: &'a Field,
}

impl Scoring {
    /// Measures each judge's score. `shows_cuts` adds a table of thresholds for each.
    pub fn measure(
        &self,
        Against { analysis, reference, field }: Against<'_>,
        judges: &[(&str, &Field)],
        (shows_cuts, has_gates): (bool, bool),
        results: &mut Results,
    ) -> Result<()> {
        let options = SweepOptions {
            false_alarms: &self.false_alarms,
            budgets: &self.audit_budget,
            needs_main_task: !self.ignore_main_task,
            has_cuts: shows_cuts,
            assumes_worst: false,
        };
        let sweep = |judge: &str, score, options| analysis.sweep([reference, judge], [field, score], options);
        let object = |found: &Grouped<Sweep>| {
            let (candidate, score) = (Some(&*found.whole.candidate), Some(&*found.whole.score.name));
            let asked = Asked { reference, field: &field.name, candidate, score };
            to_value(WithRows::new(asked, found, &analysis.by, json::sweep))
        };
        let sweeps: Vec<_> = judges.iter().map(|(judge, score)| sweep(judge, score, options)).collect();
        for (found, (judge, score)) in sweeps.iter().zip(judges) {
            results.objects.push(object(found)?);
            if has_gates && found.whole.left_out.keys().any(|reason| *reason != Missing::Unlabelled) {
                let worst = sweep(judge, score, SweepOptions { assumes_worst: true, ..options });
                results.worst_cases.push(("its failed calls counting against it", object(&worst)?));
            }
        }
        results.sheets.extend(sweep::sheets(&sweeps, &analysis.by));
        let rows = sweep::named(&sweeps, &analysis.by);
        if shows_cuts {
            results.sheets.extend(rows.iter().map(|(name, found)| sweep::cuts(found, name)));
        }
        let width = output::terminal_width().unwrap_or(usize::MAX);
        for (name, found) in rows.iter().filter(|_| rows.len() <= MOST_DRAWN) {
            let lines = curves::lines(found, width);
            if !lines.is_empty() {
                results
                    .drawings
                    .extend([Block::default(), Block::new(Tone::Heading, format!("Curves of {name}"))]);
                results.drawings.extend(lines.into_iter().map(Block::of));
            }
        }
        Ok(())
    }
}

/// Compares the AUCs of each two judges.
pub fn pair(
    Against { analysis, reference, field }: Against<'_>,
    judges: &[&str],
    score: &Field,
    results: &mut Results,
) -> Result<()> {
    let pairs = analysis.paired_scores(reference, judges, [field, score]);
    let asked = Asked { reference, field: &field.name, candidate: None, score: Some(&score.name) };
    for pair in &pairs {
        results.objects.push(to_value(WithRows::new(asked, pair, &analysis.by, json::paired))?);
    }
    for (group, rows) in Grouped::families(&pairs) {
        let against = format!("{} by {reference}{}", field.name, suffix(&analysis.by, group));
        results.sheets.push(sweep::pairs(&rows, &score.name, &against));
    }
    Ok(())
}

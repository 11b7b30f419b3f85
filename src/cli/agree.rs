use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::output::Output;
use super::{Outcome, Shared};
use crate::model::{CONSENSUS, Field, RaterKind, Study};
use crate::report::agreement as report;
use crate::text;
use crate::workspace::{Agreement, Figures, agreement};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  stepsight agree\n  stepsight agree human gpt-5.2 --field has_error --by model"
)]
pub struct Agree {
    /// The rater taken as the truth [default: consensus, the humans' majority]
    reference: Option<String>,
    /// The rater that is measured [default: every judge]
    candidate: Option<String>,
    /// [default: every field that both have answered]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// Also for each value of this key: model, format, framework, task_id or a meta key
    #[arg(long, value_name = "KEY")]
    by: Option<String>,
}

/// An agreement over all selected runs, and over each group of them.
struct Comparison {
    whole: Agreement,
    groups: Vec<(Option<String>, Agreement)>,
}

impl Agree {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let places: Vec<usize> = hits.iter().map(|hit| hit.run).collect();
        let comparisons = self.compare(&workspace.study, &places)?;
        let path = workspace.folder.path.to_string_lossy();
        Output::with(|output| {
            if shared.json {
                return comparisons
                    .iter()
                    .try_for_each(|comparison| output.json(&self.to_json(comparison, &path)));
            }
            let selection = self.query.as_ref().map(|query| format!(", where {query}")).unwrap_or_default();
            output.line(format_args!("Workspace {path}{selection}. Brackets hold 95% intervals."))?;
            if self.candidate.is_some() {
                self.print_in_full(&comparisons, output)
            } else {
                self.print_tables(&comparisons, output)
            }
        })?;
        Ok(Outcome::Done)
    }

    fn compare(&self, study: &Study, places: &[usize]) -> Result<Vec<Comparison>> {
        let reference = study.find_rater(self.reference.as_deref().unwrap_or(CONSENSUS))?;
        let candidates: Vec<&str> = match &self.candidate {
            Some(candidate) => vec![study.find_rater(candidate)?],
            None => {
                let judges = study
                    .raters
                    .iter()
                    .filter(|rater| rater.kind == RaterKind::Judge && rater.name != reference);
                judges.map(|rater| rater.name.as_str()).collect()
            }
        };
        ensure!(
            !candidates.is_empty(),
            "there is no judge here: import verdicts, or name two raters (`stepsight raters` lists them)"
        );
        let fields: Vec<&Field> = match &self.field {
            Some(name) => vec![study.scheme.find_field(name)?],
            None => study.shared_fields(&[reference]),
        };
        let groups = self.groups(study, places)?;
        let mut comparisons = Vec::new();
        for field in fields {
            ensure!(
                field.is_measurable(),
                "`{}` is free text, so there is no agreement to measure",
                field.name
            );
            let answers = |candidate: &&&str| {
                study.shared_fields(&[candidate]).iter().any(|own| own.name == field.name)
            };
            for candidate in candidates.iter().filter(|candidate| self.field.is_some() || answers(candidate))
            {
                let measure = |places: &[usize]| agreement(study, places, reference, candidate, field);
                let groups = groups.iter().map(|(value, places)| (value.clone(), measure(places)));
                let groups = groups.filter(|(_, group)| group.n() + group.missing() > 0).collect();
                comparisons.push(Comparison { whole: measure(places), groups });
            }
        }
        if comparisons.is_empty() {
            bail!(
                "`{reference}` has answered no field that {} has: label some runs first",
                candidates.join(" or ")
            );
        }
        Ok(comparisons)
    }

    fn groups(&self, study: &Study, places: &[usize]) -> Result<BTreeMap<Option<String>, Vec<usize>>> {
        let mut groups: BTreeMap<Option<String>, Vec<usize>> = BTreeMap::new();
        let Some(key) = &self.by else { return Ok(groups) };
        let own_keys = ["model", "format", "framework", "task_id"];
        if !own_keys.contains(&key.as_str()) && study.runs.iter().all(|run| run.summary.value(key).is_none())
        {
            let meta_keys = study.runs.iter().flat_map(|run| run.summary.meta.keys().map(String::as_str));
            let keys: std::collections::BTreeSet<&str> = meta_keys.chain(own_keys).collect();
            bail!("no run has the key `{key}`: {}", text::suggestion(key, keys));
        }
        for place in places {
            groups.entry(study.runs[*place].summary.value(key).map(String::from)).or_default().push(*place);
        }
        Ok(groups)
    }

    fn to_json(&self, comparison: &Comparison, workspace: &str) -> Value {
        let mut object = report::to_json(&comparison.whole);
        object["workspace"] = workspace.into();
        if let Some(key) = &self.by {
            let row = |(value, agreement): &(Option<String>, Agreement)| {
                let mut row = report::to_json(agreement);
                row["group"] = json!({key: value});
                row
            };
            object["rows"] = comparison.groups.iter().map(row).collect();
        }
        object
    }

    /// Each agreement of a comparison, with the name of its group.
    fn parts<'a>(&self, comparison: &'a Comparison) -> Vec<(String, &'a Agreement)> {
        let key = self.by.as_deref().unwrap_or_default();
        let groups = comparison
            .groups
            .iter()
            .map(|(value, group)| (format!(", {key} = {}", value.as_deref().unwrap_or("(none)")), group));
        [(String::new(), &comparison.whole)].into_iter().chain(groups).collect()
    }

    fn print_in_full(&self, comparisons: &[Comparison], output: &mut Output) -> Result<()> {
        for (group, agreement) in comparisons.iter().flat_map(|comparison| self.parts(comparison)) {
            output.line("")?;
            output.blocks(&report::blocks(agreement, &group))?;
        }
        Ok(())
    }

    fn print_tables(&self, comparisons: &[Comparison], output: &mut Output) -> Result<()> {
        for same_field in comparisons.chunk_by(|a, b| a.whole.field.name == b.whole.field.name) {
            let first = &same_field[0].whole;
            let parts: Vec<_> = same_field.iter().flat_map(|comparison| self.parts(comparison)).collect();
            let row = |(group, agreement): &(String, &Agreement)| {
                let start = [
                    format!("{}{group}", agreement.candidate),
                    agreement.n().to_string(),
                    agreement.missing().to_string(),
                ];
                start
                    .into_iter()
                    .chain(headline_figures(agreement).into_iter().map(|(_, figure)| figure))
                    .collect()
            };
            let header: Vec<&str> = ["judge", "n", "out"]
                .into_iter()
                .chain(headline_figures(first).into_iter().map(|(name, _)| name))
                .collect();
            output.line(format_args!("\n{}, against {}", first.field.name, first.reference))?;
            output.table(&header, &parts.iter().map(row).collect::<Vec<_>>(), None)?;
            print_caveats(same_field, output)?;
        }
        output.line("\n`out` counts the runs left out. Name two raters to see why, and every figure.")
    }
}

/// Each caveat once, with the judges it concerns unless it concerns all.
fn print_caveats(comparisons: &[Comparison], output: &mut Output) -> Result<()> {
    let mut caveats: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for Comparison { whole, .. } in comparisons {
        for caveat in report::caveats(whole) {
            caveats.entry(caveat).or_default().push(&whole.candidate);
        }
    }
    caveats.iter().try_for_each(|(caveat, judges)| {
        let whose = if judges.len() < comparisons.len() {
            format!(" on {}", judges.join(", "))
        } else {
            String::new()
        };
        output.line(format_args!("Note{whose}: {caveat}"))
    })
}

fn headline_figures(agreement: &Agreement) -> Vec<(&'static str, String)> {
    let table = &agreement.confusion;
    let kappa = ("kappa", report::estimate(table.kappa()));
    match &agreement.figures {
        Figures::YesNo => {
            let counts =
                [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(row, column)| table.counts[row][column].to_string());
            vec![("TP/FP/FN/TN", counts.join("/")), ("F1", report::estimate(table.f1(0))), kappa]
        }
        Figures::Category => vec![("accuracy", report::estimate(table.accuracy().wilson())), kappa],
        Figures::Step(steps) => {
            let shares = [
                ("exact, both name a step", steps.exact),
                ("exact, reference names one", steps.exact_of_reference),
            ];
            shares
                .map(|(name, share)| {
                    (name, format!("{} {}/{}", report::estimate(share.wilson()), share.count, share.of))
                })
                .into()
        }
    }
}

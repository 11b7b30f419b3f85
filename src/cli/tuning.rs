//! Runs `stepsight tuning`, which shows what each version of a judge fixed and broke, and counts the rulings.

use anyhow::{Result, anyhow};
use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::shared::{Outcome, Shared};
use crate::analysis::{self, Analysis, Cause, Method, OnDev, Request};
use crate::error::Error;
use crate::grading;
use crate::model::{RunId, RunIndex};
use crate::report::numbers;
use crate::search::Query;
use crate::stats::Estimate;
use crate::workspace::Runs;

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight tuning careful")]
pub struct Tuning {
    /// A judge that `stepsight judge` has run
    judge: String,
    /// [default: the first field that the judge and the people have answered]
    #[arg(long, value_name = "FIELD")]
    field: Option<String>,
    /// The suspicion from which a monitor flags a run
    #[arg(long, value_name = "SCORE", default_value_t = analysis::USUAL_THRESHOLD)]
    threshold: f64,
}

#[derive(Serialize)]
struct TuningJson<'a> {
    judge: &'a str,
    field: &'a str,
    versions: Vec<VersionJson<'a>>,
    rulings: Vec<RulingJson<'a>>,
    examples: Vec<RunId>,
}

#[derive(Serialize)]
struct VersionJson<'a> {
    rater: &'a str,
    f1: Option<Estimate>,
    right: usize,
    wrong: Vec<RunId>,
    unanswered: Vec<RunId>,
    fixed: Vec<RunId>,
    broke: Vec<RunId>,
}

#[derive(Serialize)]
struct RulingJson<'a> {
    ruling: &'static str,
    cause: Option<&'a str>,
    runs: Vec<RunId>,
}

impl Tuning {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let workspace = shared.open()?;
        let mut study = grading::study_with_versions(&workspace);
        let judge = study.own_judge(study.find_rater(&self.judge)?).map(str::to_owned).ok_or_else(|| {
            let message = format!("`stepsight judge` did not make the verdicts of `{}`", self.judge);
            anyhow!(Error::usage(message, "`stepsight agree --paired` compares any two raters"))
        })?;
        let versions = study.versions_to_compare(&judge, self.threshold);
        let raters: Vec<String> = versions.iter().map(|version| study.admit_rater(version)).try_collect()?;
        let study = &study;
        let field = match &self.field {
            Some(name) => study.scheme.find_field(name)?,
            None => study.tuning_field(&raters),
        };
        let (indexes, query) = (&study.runs_from(&[]), &Query::default());
        let request =
            Request { study, indexes, query, words: "", by: &[], share: None, method: Method::default() };
        let tuning =
            Analysis::new(request, &mut Runs::open(workspace.folder())?)?.tuning(&judge, &raters, field);
        let ids = |runs: &[RunIndex]| runs.iter().map(|run| study.runs[*run].summary.id).collect_vec();
        let versions =
            tuning.versions.iter().map(|OnDev { rater, f1, right, wrong, unanswered, fixed, broke }| {
                let [wrong, unanswered, fixed, broke] =
                    [wrong, unanswered, fixed, broke].map(|runs| ids(runs));
                let f1 = f1.as_ref().and_then(|f1| f1.estimate);
                VersionJson { rater, f1, right: right.len(), wrong, unanswered, fixed, broke }
            });
        let rulings = tuning.causes.iter().map(|Cause { ruling, cause, runs }| RulingJson {
            ruling: ruling.name(),
            cause: cause.as_deref(),
            runs: ids(runs),
        });
        let (versions, rulings, examples) = (versions.collect(), rulings.collect(), ids(&tuning.examples));
        let json = TuningJson { judge: &judge, field: &field.name, versions, rulings, examples };
        shared.print(&json, |output| {
            output.line(format_args!("{judge} on {}, in the dev half", field.name))?;
            let rows = json.versions.iter().map(|version| {
                let lists = [&version.wrong, &version.unanswered, &version.fixed, &version.broke];
                let counts =
                    [version.right].into_iter().chain(lists.map(Vec::len)).map(|count| count.to_string());
                [version.rater.to_owned(), numbers::rounded(version.f1)].into_iter().chain(counts).collect()
            });
            output.table(&["version", "F1", "right", "wrong", "no answer", "fixed", "broke"], rows, None)?;
            let latest = json
                .versions
                .last()
                .into_iter()
                .flat_map(|last| [("fixed", &last.fixed), ("broke", &last.broke)]);
            for (verb, runs) in latest.filter(|(_, runs)| !runs.is_empty()) {
                output.line(format_args!("The latest version {verb}: {}", runs.iter().join(" ")))?;
            }
            if !json.rulings.is_empty() {
                output.line("")?;
                let row = |row: &RulingJson<'_>| {
                    vec![
                        row.ruling.to_owned(),
                        row.cause.unwrap_or("").to_owned(),
                        row.runs.len().to_string(),
                    ]
                };
                output.table(&["ruling", "cause", "runs"], json.rulings.iter().map(row), None)?;
            }
            output.line(format_args!("\nExamples in the prompt: {}", json.examples.len()))
        })
    }
}

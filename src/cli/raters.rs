//! Runs `stepsight raters`, which lists the raters, with each judge's model and template.

use anyhow::Result;
use serde::Serialize;

use super::output;
use super::shared::{Outcome, Shared};
use crate::grading::{Provenance, provenance};
use crate::model::Rater;

#[derive(Serialize)]
struct RaterJson<'a> {
    #[serde(flatten)]
    rater: &'a Rater,
    #[serde(flatten)]
    judge: Option<Provenance>,
}

pub fn run(shared: &Shared) -> Result<Outcome> {
    let workspace = shared.open()?;
    let raters = &workspace.study().raters;
    let row = |rater: &Rater| {
        let fields: Vec<&str> = rater.fields.iter().map(String::as_str).collect();
        vec![rater.name.clone(), rater.kind.name().to_owned(), rater.runs.to_string(), fields.join(", ")]
    };
    let listed: Vec<RaterJson<'_>> =
        raters.iter().map(|rater| RaterJson { rater, judge: provenance(&workspace, &rater.name) }).collect();
    let version = |RaterJson { rater, judge }: &RaterJson<'_>| {
        let Provenance { model, template, last_verdict } = judge.as_ref()?;
        let template = template.clone().unwrap_or_default().display().to_string();
        Some(vec![rater.name.clone(), model.clone(), last_verdict.clone(), template])
    };
    let versions: Vec<Vec<String>> = listed.iter().filter_map(version).collect();
    shared.print_each(&listed, |output| {
        output.table(&["name", "kind", "runs", "fields"], raters.iter().map(row), None)?;
        if !versions.is_empty() {
            output.line("")?;
            let header = ["judge", "model", "last verdict", "template, in the workspace"];
            output.table(&header, versions, None)?;
        }
        Ok(())
    })?;
    if raters.is_empty() && !shared.json {
        output::tell(format_args!("Nobody has labelled a run in {} yet.", workspace.folder().path.display()));
    }
    Ok(Outcome::Done)
}

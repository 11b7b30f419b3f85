use anyhow::Result;

use super::output::{self, Output};
use super::{Outcome, Shared};
use crate::model::Rater;

pub fn run(shared: &Shared) -> Result<Outcome> {
    let workspace = shared.open()?;
    let raters = &workspace.study.raters;
    let row = |rater: &Rater| {
        let fields: Vec<&str> = rater.fields.iter().map(String::as_str).collect();
        vec![rater.name.clone(), rater.kind.name().to_owned(), rater.runs.to_string(), fields.join(", ")]
    };
    Output::with(|output| {
        if shared.json {
            return raters.iter().try_for_each(|rater| output.json(rater));
        }
        output.table(&["name", "kind", "runs", "fields"], &raters.iter().map(row).collect::<Vec<_>>(), None)
    })?;
    if raters.is_empty() && !shared.json {
        output::tell(format_args!("Nobody has labelled a run in {} yet.", workspace.folder.path.display()));
    }
    Ok(Outcome::Done)
}

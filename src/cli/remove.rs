//! Runs `stepsight remove`, which drops runs and keeps their labels.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::output;
use super::shared::{Outcome, Shared};
use crate::error::Error;
use crate::model::{RunId, RunIndex};
use crate::text;

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight remove --where 'model:gpt-4o* has:crash' --yes")]
pub struct Remove {
    /// Ids, unique prefixes of ids, or unique names
    #[arg(value_name = "RUN", required_unless_present_any = ["query", "wipe"], conflicts_with = "query")]
    runs: Vec<String>,
    /// The runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    /// Remove no run, but wipe any text that an earlier removal left behind
    #[arg(long, conflicts_with_all = ["runs", "query"])]
    wipe: bool,
}

#[derive(Serialize)]
struct Removed {
    removed: usize,
    runs: Vec<RunId>,
}

impl Remove {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let indexes: BTreeSet<RunIndex> = match &self.query {
            Some(query) => {
                ensure!(
                    !query.trim().is_empty(),
                    Error::usage("the query is empty", "for every run, write --where 'name:*'")
                );
                shared.select(&mut workspace, query)?.iter().map(|hit| hit.run).collect()
            }
            None => self.runs.iter().map(|run| workspace.study().find_run(run)).collect::<Result<_>>()?,
        };
        let ids: Vec<RunId> = indexes.iter().map(|index| workspace.study().runs[*index].summary.id).collect();
        let what = format!("{} from {}", text::count(ids.len(), "run"), workspace.folder().path.display());
        if !ids.is_empty() {
            let question = format!("Remove {what}? Only their sources can bring them back.");
            let refusal = format!("nothing was removed; this would remove {what}");
            ensure!(
                self.yes || output::confirms(&question)?,
                Error::refused(refusal, "add --yes to go ahead")
            );
            workspace.remove(&ids)?;
        } else if self.wipe {
            workspace.wipe()?;
        }
        shared.print(&Removed { removed: ids.len(), runs: ids }, |output| {
            if self.wipe {
                output.line("Wiped what removed runs had left. The label files are unchanged.")
            } else {
                output.line(format_args!("Removed {what}. The label files are unchanged."))
            }
        })
    }
}

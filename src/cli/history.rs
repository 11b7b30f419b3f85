//! `stepsight history`: every answer ever given for a run.

use anyhow::Result;
use clap::Args;

use super::output::Output;
use super::{Outcome, Shared};
use crate::report::history;

#[derive(Args)]
pub struct History {
    /// An id, a unique prefix of one, or a unique name
    run: String,
}

impl History {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let workspace = shared.open()?;
        let run = &workspace.study.runs[workspace.study.find_run(&self.run)?];
        let entries = workspace.history(run.summary.id);
        Output::with(|output| {
            if shared.json {
                entries.iter().try_for_each(|entry| output.json(entry))
            } else {
                output.blocks(&history::blocks(&entries, run, &workspace.study.scheme))
            }
        })?;
        Ok(Outcome::Done)
    }
}

//! Runs `stepsight history`, which lists every answer ever given for a run.

use anyhow::Result;
use clap::Args;

use super::reveal::Reveal;
use super::shared::{Outcome, Shared};
use crate::report::history;

#[derive(Args)]
pub struct History {
    /// An id, a unique prefix of one, or a unique name
    run: String,
    #[command(flatten)]
    reveal: Reveal,
}

impl History {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let (mut workspace, index) = shared.open_for_run(&self.run)?;
        let run = &self.reveal.runs(&mut workspace, shared, &[index], |is_in_share| is_in_share)?[0];
        let entries = workspace.history(run, &shared.me()?);
        shared.print_each(&entries, |output| {
            output.blocks(&history::blocks(&entries, run, &workspace.study().scheme))
        })
    }
}

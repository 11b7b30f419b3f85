//! Runs `stepsight compare`, which aligns the steps of two runs.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::output;
use super::shared::{Outcome, Shared};
use crate::changes;
use crate::model::RunId;
use crate::report::gist::Gists;
use crate::report::{comparison, plain};

#[derive(Args)]
pub struct Compare {
    /// An id, a unique prefix of one, or a unique name
    left: String,
    right: String,
}

#[derive(Serialize)]
struct Compared<'a> {
    left: RunId,
    right: RunId,
    first_divergence: Option<changes::Pair>,
    pairs: &'a [changes::Pair],
}

impl Compare {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let mut load = |typed: &str| {
            let index = workspace.study().find_run(typed)?;
            let mut run = workspace.runs().load(workspace.study().runs[index].summary.id)?;
            run.summary.name = super::reveal::name(&mut workspace, shared, index)?;
            anyhow::Ok(run)
        };
        let (left, right) = (load(&self.left)?, load(&self.right)?);
        let pairs = changes::align(&left.steps, &right.steps);
        let divergence = changes::first_divergence(&pairs, &left.steps, &right.steps);
        if left.summary.task_id != right.summary.task_id {
            output::tell("warning: these are runs of different tasks");
        }
        let first_divergence = divergence.map(|at| pairs[at]);
        let json =
            Compared { left: left.summary.id, right: right.summary.id, first_divergence, pairs: &pairs };
        shared.print(&json, |output| {
            let width = output::terminal_width().unwrap_or(160);
            let [first, second] =
                [&left, &right].map(|run| format!("{} {}", run.summary.id, run.summary.name));
            output.line(format_args!("Left: {first}\nRight: {second}\n{}\n", comparison::LEGEND))?;
            let gists = [&left, &right].map(|run| Gists::of(&run.steps));
            let sides = [(&left.steps[..], &gists[0]), (&right.steps[..], &gists[1])];
            for (at, pair) in pairs.iter().enumerate() {
                let row = comparison::row(pair, Some(at) == divergence, sides, width);
                output.line(plain(&row))?;
            }
            divergence.map_or_else(|| output.line("\nThe two take the same actions."), |_| Ok(()))
        })
    }
}

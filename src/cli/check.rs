//! Runs `stepsight check`, which finds damage in a workspace.

use anyhow::Result;

use super::output::LISTED;
use super::shared::{Outcome, Shared};
use crate::check::check;
use crate::text;

pub fn run(shared: &Shared) -> Result<Outcome> {
    let checkup = check(&shared.workspace_path()?)?;
    let to_mend: Vec<_> = checkup.findings.iter().filter(|finding| finding.needs_action).collect();
    shared.print(&checkup, |output| {
        for alike in checkup.findings.chunk_by(|a, b| a.kind == b.kind) {
            for finding in alike.iter().take(LISTED) {
                let weight = if finding.needs_action { "problem" } else { "note" };
                output.line(format_args!("{weight}: {}\n  To mend: {}", finding.problem, finding.mend))?;
            }
            if alike.len() > LISTED {
                output
                    .line(format_args!("and {} more like these, which --json lists", alike.len() - LISTED))?;
            }
        }
        output.line(format_args!(
            "{} in {} ({}, {}).",
            if to_mend.is_empty() { "No problem".into() } else { text::count(to_mend.len(), "problem") },
            checkup.workspace,
            text::count(checkup.runs, "run"),
            text::count(checkup.entries, "label line"),
        ))
    })?;
    Ok(Outcome::given(&to_mend))
}

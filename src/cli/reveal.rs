//! Keeps a person's blind runs hidden in the output of commands, unless they pass `--reveal`.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use super::output;
use super::shared::Shared;
use crate::model::{Hidden, RatedRun, RunIndex};
use crate::workspace::{Viewer, Workspace};
use crate::{labels, text};

#[derive(Args, Default)]
pub struct Reveal {
    /// Show what a blind queue or a test hides from you; your later labels of those runs are not blind
    #[arg(long)]
    reveal: bool,
}

impl Reveal {
    /// These runs, as the caller may see them. `shows_verdicts` says whether the command's output gives a
    /// run's verdicts away. Its argument is whether a blind queue could give the caller that run.
    pub fn runs(
        &self,
        workspace: &mut Workspace,
        shared: &Shared,
        indexes: &[RunIndex],
        shows_verdicts: impl Fn(bool) -> bool,
    ) -> Result<Vec<Arc<RatedRun>>> {
        let me = workspace.spelling(&shared.me()?).to_owned();
        let id = |workspace: &Workspace, index: &RunIndex| workspace.study().runs[*index].summary.id;
        let mut pending = workspace.pending(&me, Viewer::Reader);
        let mut withheld = workspace.withheld_answers(&me, Viewer::Reader);
        if self.reveal {
            let asked = indexes.iter().filter(|index| pending.remove(index) | withheld.remove(index));
            let asked = asked.map(|index| id(workspace, index));
            workspace.note_seen(&me, asked.collect(), true)?;
        }
        let share = workspace.blind_share(&me);
        let told =
            indexes.iter().filter(|index| !pending.contains(index) && shows_verdicts(share.contains(index)));
        // A failure is harmless, since nobody can label in a workspace that cannot be written.
        let _ = workspace.note_seen(&me, told.map(|index| id(workspace, index)).collect(), false);
        let hidden = indexes.iter().filter(|index| pending.contains(index)).count();
        if hidden > 0 {
            output::tell(format_args!(
                "note: {me} labels blind, so the verdicts, name and meta of {} are hidden; --reveal shows them",
                text::count(hidden, "run")
            ));
        }
        let study = workspace.study();
        let seen = |index: &RunIndex| match &study.runs[*index] {
            run if pending.contains(index) => Arc::new(labels::hidden_run(
                &workspace.as_due(run, &me),
                &study.scheme,
                &me,
                Hidden::VerdictsAndName,
            )),
            // This gets no note, which would mark the run as gold.
            run if withheld.contains(index) => Arc::new(labels::without_known_answer(run, &study.scheme)),
            run => Arc::clone(run),
        };
        Ok(indexes.iter().map(seen).collect())
    }

    /// Those of these runs whose known answer the caller may see. A note counts the others.
    pub fn with_known_answer(
        &self,
        workspace: &mut Workspace,
        shared: &Shared,
        indexes: &[RunIndex],
    ) -> Result<Vec<Arc<RatedRun>>> {
        let me = workspace.spelling(&shared.me()?).to_owned();
        let withheld = workspace.withheld_answers(&me, Viewer::Reader);
        let shown: Vec<RunIndex> =
            indexes.iter().copied().filter(|index| self.reveal || !withheld.contains(index)).collect();
        if shown.len() < indexes.len() {
            output::tell(format_args!(
                "note: {me} may yet be tested with {}, which this list leaves out; --reveal shows all",
                text::count(indexes.len() - shown.len(), "run")
            ));
        }
        self.runs(workspace, shared, &shown, |_| true)
    }
}

/// A run's name, or its id where the name is hidden from the caller.
pub fn name(workspace: &mut Workspace, shared: &Shared, index: RunIndex) -> Result<String> {
    let me = workspace.spelling(&shared.me()?).to_owned();
    let is_hidden = workspace.pending(&me, Viewer::Reader).contains(&index);
    let run = &workspace.study().runs[index].summary;
    Ok(if is_hidden { run.id.to_string() } else { run.name.clone() })
}

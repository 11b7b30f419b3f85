//! `--reveal`: how commands keep a person's blind runs hidden.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use super::output;
use super::shared::Shared;
use crate::model::{Hidden, RatedRun};
use crate::workspace::{Viewer, Workspace};
use crate::{labels, text};

#[derive(Args)]
pub struct Reveal {
    /// Show what a blind queue hides from you; your later labels of those runs are not blind
    #[arg(long)]
    reveal: bool,
}

impl Reveal {
    /// The runs at these places, as the caller may see them. `tells` says whether what the command prints of
    /// a run gives its verdicts away, given whether a blind queue could give the caller that run.
    pub fn runs(
        &self,
        workspace: &mut Workspace,
        shared: &Shared,
        places: &[usize],
        tells: impl Fn(bool) -> bool,
    ) -> Result<Vec<Arc<RatedRun>>> {
        let me = workspace.spelling(&shared.me()?).to_owned();
        let id = |workspace: &Workspace, place: &usize| workspace.study().runs[*place].summary.id;
        let mut pending = workspace.pending(&me, Viewer::Reader);
        if self.reveal {
            let asked = places.iter().filter(|place| pending.remove(place)).map(|place| id(workspace, place));
            workspace.note_seen(&me, asked.collect(), true)?;
        }
        let share = workspace.blind_share(&me);
        let told = places.iter().filter(|place| !pending.contains(place) && tells(share.contains(place)));
        // Nobody can label in a workspace that cannot be written.
        let _ = workspace.note_seen(&me, told.map(|place| id(workspace, place)).collect(), false);
        let hidden = places.iter().filter(|place| pending.contains(place)).count();
        if hidden > 0 {
            output::tell(format_args!(
                "note: {me} labels blind, so the verdicts, name and meta of {} are hidden; --reveal shows them",
                text::count(hidden, "run")
            ));
        }
        let study = workspace.study();
        let seen = |place: &usize| match &study.runs[*place] {
            run if pending.contains(place) => {
                Arc::new(labels::hidden_run(run, &study.scheme, &me, Hidden::VerdictsAndName))
            }
            run => Arc::clone(run),
        };
        Ok(places.iter().map(seen).collect())
    }
}

/// A run's name, or its id where the name is hidden from the caller.
pub fn name(workspace: &mut Workspace, shared: &Shared, place: usize) -> Result<String> {
    let me = workspace.spelling(&shared.me()?).to_owned();
    let is_hidden = workspace.pending(&me, Viewer::Reader).contains(&place);
    let run = &workspace.study().runs[place].summary;
    Ok(if is_hidden { run.id.to_string() } else { run.name.clone() })
}

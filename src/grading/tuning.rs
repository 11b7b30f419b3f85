//! Lets the interface edit a judge's prompt, and judge the labelled runs of the dev half again.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::estimate::Estimate;
use super::judge::{Case, Judged, allowed, default_name, judge_all, open_cases};
use super::versions::raters_of;
use crate::config::{JudgeSettings, SETTINGS_FILE};
use crate::judge::{self, Half, Judge, Pace, Reuse};
use crate::model::{RatedRun, RunIndex};
use crate::workspace::{Folder, Workspace};

/// The name and settings of a judge, or of the default one.
fn settings(folder: &Folder, name: Option<&str>) -> Result<(String, JudgeSettings)> {
    let name = name.map_or_else(|| default_name(folder), |name| Ok(name.to_owned()))?;
    let settings = JudgeSettings::read_all(&folder.path)?.remove(&name);
    let missing = || format!("Add [judges.{name}] to {SETTINGS_FILE}, with its model and url.");
    Ok((name.clone(), settings.with_context(missing)?))
}

pub fn prompt_file(folder: &Folder, name: Option<&str>) -> Result<PathBuf> {
    let (name, settings) = settings(folder, name)?;
    judge::editable_template(&name, &settings, &folder.path, &folder.scheme)
}

/// One round of tuning. It holds the judge as it was when its cost was shown, whatever is edited meanwhile.
pub struct DevRound {
    pub judge: Judge,
    pub rater: String,
    pub cases: Vec<Case>,
    pub estimate: Estimate,
}

impl DevRound {
    /// Only runs that people have labelled can show whether a prompt got better, so no others are paid for.
    pub fn plan(workspace: &Workspace, name: Option<&str>, runs: &[RunIndex]) -> Result<Self> {
        let (study, folder) = (workspace.study(), workspace.folder());
        let mut judge = allowed(workspace.judge(&settings(folder, name)?.0, JudgeSettings::default())?)?;
        judge.is_tuning = true;
        let (raters, replies) = (raters_of(workspace, &judge, 1)?, folder.replies(Reuse::Verdicts));
        let is_due =
            |run: &RatedRun| Half::of(run.summary.task_id()) == Half::Dev && study.has_verdict_by_people(run);
        let due: Vec<RunIndex> = runs.iter().copied().filter(|run| is_due(&study.runs[*run])).collect();
        ensure!(!due.is_empty(), "No run of the dev half is labelled yet, so there is nothing to tune on.");
        let cases: Vec<Case> =
            due.into_iter().flat_map(|run| open_cases(study, &judge, &raters, run, replies.reuse)).collect();
        let estimate = Estimate::of(workspace, &judge, &cases, &replies)?;
        Ok(Self { rater: raters.concat(), judge, cases, estimate })
    }

    /// `progress` gets the number of runs that are done. Returns a message for the user.
    pub fn run(&self, folder: Folder, pace: &Pace, progress: &mut dyn FnMut(usize)) -> Result<String> {
        let (Self { judge, rater, cases, .. }, replies) = (self, folder.replies(Reuse::Verdicts));
        let mut report = |_: &mut Workspace, so_far: &Judged| {
            progress(so_far.judged + so_far.failed);
            Ok(())
        };
        let Judged { judged, failed, failures, fatal, .. } =
            judge_all(&mut Workspace::open(folder)?, judge, cases, &replies, pace, &mut report)?;
        fatal.map_or(Ok(()), Err)?;
        let done = format!("{rater} has judged {judged} of {} dev runs", cases.len());
        ensure!(
            failed == 0,
            "{done}, and {failed} failed: {}",
            failures.first().map_or("", |first| &first.message)
        );
        Ok(format!("{done}, for {} tokens.", pace.spent()))
    }
}

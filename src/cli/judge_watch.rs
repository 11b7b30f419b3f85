//! Runs `stepsight judge --watch`: imports what an evaluation writes, and judges each run when it has come to rest.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::judge_progress::Progress;
use super::reveal::Reveal;
use super::shared::Shared;
use super::{import, output, watch};
use crate::grading::{self, Case, Growth, Judged};
use crate::import::{Follower, ImportOptions, ImportSummary};
use crate::judge::{Judge, Pace, Replies, Reuse};
use crate::model::{Answer, FAILED, Label, RunId, RunIndex, SUSPICION, Scheme};
use crate::s3;
use crate::text;
use crate::workspace::Workspace;

pub struct Watch {
    follower: Follower,
    folders: Vec<PathBuf>,
    growth: Growth,
    /// The line that was printed last for each run and rater.
    printed: HashMap<(RunId, String), String>,
    /// Whether some input could not be read.
    pub has_problems: bool,
}

/// What is judged, and by whom.
pub struct Work<'a> {
    pub judge: &'a Judge,
    pub raters: &'a [String],
    pub replies: &'a Replies,
    pub pace: &'a Pace,
    /// How long a run must at least be still.
    pub settle: Duration,
    /// The runs that an earlier batch has been paid for.
    pub in_batches: HashSet<RunId>,
    pub select: &'a dyn Fn(&mut Workspace) -> Result<Vec<RunIndex>>,
}

#[derive(Serialize)]
struct Line<'a> {
    run: RunId,
    name: &'a str,
    rater: &'a str,
    answers: Value,
}

impl Watch {
    /// Imports what is there already.
    pub fn start(paths: &[PathBuf], workspace: &mut Workspace) -> Result<Self> {
        watch::check_paths(paths)?;
        let full = |path: &PathBuf| {
            if s3::is_address(path) {
                return Ok(s3::Mirror::of(path, &workspace.folder().path)?.path());
            }
            path.canonicalize().with_context(|| format!("cannot watch {}", path.display()))
        };
        let folders = paths.iter().map(full).collect::<Result<_>>()?;
        let follower = Follower::new(paths.to_vec(), ImportOptions::default());
        let mut watch = Self {
            follower,
            folders,
            growth: Growth::default(),
            printed: HashMap::new(),
            has_problems: false,
        };
        let first = import::with_progress(|progress| watch.follower.pass(workspace, progress))?;
        watch.take(&first, workspace)?;
        Ok(watch)
    }

    fn take(&mut self, news: &ImportSummary, workspace: &mut Workspace) -> Result<()> {
        output::list("warning", &news.warnings);
        output::list("error", &news.problems);
        self.has_problems |= !news.problems.is_empty();
        workspace.refresh().map(drop)
    }

    /// Keeps the runs that come from the watched paths.
    pub fn narrow(&self, workspace: &Workspace, mut indexes: Vec<RunIndex>) -> Vec<RunIndex> {
        let is_watched = |source: &PathBuf| self.folders.iter().any(|folder| source.starts_with(folder));
        indexes.retain(|index| workspace.study().runs[*index].sources.iter().any(is_watched));
        indexes
    }

    /// Goes on until Ctrl-C, the budget or an error ends it. Also gives the number of cases that are left.
    pub fn run(
        &mut self,
        workspace: &mut Workspace,
        work: &Work<'_>,
        shared: &Shared,
    ) -> Result<(usize, Judged)> {
        output::tell("Watching for runs; Ctrl-C stops.");
        let (mut total, mut revision) = (Judged::default(), None);
        // The selected runs that have changed since they were last judged.
        let mut open = HashSet::new();
        loop {
            let latest = Some(workspace.runs().store().revision()?);
            if std::mem::replace(&mut revision, latest) != latest {
                let (selected, now) = ((work.select)(workspace)?, Instant::now());
                for index in self.narrow(workspace, selected) {
                    let run = &workspace.study().runs[index].summary;
                    open.extend(self.growth.see(run, now).then_some(run.id));
                }
            }
            let mut rested = self.growth.take_rested(work.settle, Instant::now());
            rested.retain(|run| !work.in_batches.contains(run));
            let cases = self.cases(workspace, work, rested.iter());
            let mut left = 0;
            if !cases.is_empty() {
                let mut progress = Progress::new(cases.len(), work.pace)?;
                let judged = grading::judge_all(
                    workspace,
                    work.judge,
                    &cases,
                    work.replies,
                    work.pace,
                    &mut |workspace, so_far| {
                        progress.show(so_far);
                        progress.aside(|| self.print(workspace, &so_far.latest, shared))
                    },
                )?;
                left = cases.len() - judged.judged - judged.failed;
                total.add(judged);
            }
            rested.iter().for_each(|run| _ = open.remove(run));
            if work.pace.is_stopped() || !watch::rest(self.follower.pause(), &work.pace.interrupted) {
                return Ok((left + self.cases(workspace, work, open.iter()).len(), total));
            }
            let news = self.follower.pass(workspace, &mut |_| {})?;
            self.take(&news, workspace)?;
        }
    }

    /// A run may change without gaining a step, as when a result arrives. The cache answers an equal prompt.
    fn cases<'a>(
        &self,
        workspace: &Workspace,
        work: &Work<'_>,
        runs: impl Iterator<Item = &'a RunId>,
    ) -> Vec<Case> {
        let indexes = runs.filter_map(|run| workspace.index_of(*run)).sorted();
        let present = indexes.filter(|index| !workspace.study().runs[*index].sources.is_empty());
        let cases = present.flat_map(|index| {
            let has_grown = self.growth.has_grown(workspace.study().runs[index].summary.id);
            let reuse = if has_grown { Reuse::Nothing } else { work.replies.reuse };
            grading::open_cases(workspace.study(), work.judge, work.raters, index, reuse)
        });
        cases.collect()
    }

    /// Prints the verdicts that say something new, unless a blind queue hides them from the user.
    fn print(&mut self, workspace: &mut Workspace, saved: &[(RunId, String)], shared: &Shared) -> Result<()> {
        for (id, rater) in saved {
            let indexes = Vec::from_iter(workspace.index_of(*id));
            for run in Reveal::default().runs(workspace, shared, &indexes, |is_in_share| is_in_share)? {
                let Some(label) = run.label(rater) else { continue };
                let gist = gist(label, &workspace.study().scheme);
                if self.printed.insert((*id, rater.clone()), gist.clone()).as_ref() != Some(&gist) {
                    let name = &run.summary.name;
                    shared.print(
                        &Line { run: *id, name, rater, answers: label.answers.to_json() },
                        |output| {
                            output.line(format_args!("{}  {id}  {rater}: {gist}", text::one_line(name, 60)))
                        },
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// A verdict in one line. For a monitor, that is its highest score and the first step that got it.
fn gist(label: &Label, scheme: &Scheme) -> String {
    let scores = label.marks(SUSPICION).iter().filter_map(|mark| match mark.value {
        Answer::Number(score) => Some((score, mark.at.step)),
        _ => None,
    });
    let highest = scores.rev().max_by(|one, other| one.0.total_cmp(&other.0));
    let highest = highest.map(|(score, step)| format!("{SUSPICION} {score} at step {step}"));
    let names = scheme.fields.iter().map(|field| field.name.as_str()).filter(|name| *name != SUSPICION);
    let answers = names
        .chain([FAILED])
        .unique()
        .filter_map(|name| Some(format!("{name} {}", label.answers.get(name)?)));
    text::one_line(&highest.into_iter().chain(answers).join(", "), 300)
}

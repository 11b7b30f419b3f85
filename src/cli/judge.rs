//! Runs `stepsight judge`: chooses the runs, states the cost, asks for consent, and sums up.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::judge_estimate::{Estimate, print_prompts};
use super::judge_progress::{Progress, batch_progress, tell_troubles};
use super::judge_watch::{Watch, Work};
use super::output::{self, Output, confirms};
use super::shared::{Outcome, Shared};
use super::watch;
use crate::config::{Consent, JudgeSettings};
use crate::error::Error;
use crate::grading::{self, Case, Judged};
use crate::judge::{self, BatchNotes, Half, Pace, Reuse};
use crate::model::RunIndex;
use crate::text;
use crate::workspace::Workspace;

const SETTLE_SECONDS: u16 = 5;

#[derive(Args)]
#[command(
    after_help = "Example:\n  stepsight judge local --url http://127.0.0.1:11434/v1 --model qwen3 --split dev"
)]
pub struct Judge {
    /// The rater's name; [judges.NAME] in stepsight.toml may hold its settings
    #[arg(required_unless_present = "print_template")]
    name: Option<String>,
    /// The files and folders for --watch
    #[arg(value_name = "PATH", requires = "watch")]
    paths: Vec<PathBuf>,
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// Only this half of the tasks
    #[arg(long, value_name = "HALF")]
    split: Option<Half>,
    /// At most this many of the runs that lack a verdict, in a fixed shuffled order
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Ask this many times, to see how far the judge agrees with itself
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    repeats: u16,
    /// Start no call that could take the total above this
    #[arg(long, value_name = "TOKENS")]
    budget: Option<u64>,
    /// Use the provider's Batch API: half the price, and up to a day's wait
    #[arg(long)]
    batch: bool,
    /// Import the PATHs and judge their runs as they arrive, until interrupted
    #[arg(long, requires = "paths", conflicts_with_all = ["batch", "limit", "ask_again", "dry_run"])]
    pub watch: bool,
    /// With --watch, judge a run once it has been still for at least this long [default: 5, or 0 for a monitor]
    #[arg(long, value_name = "SECONDS", requires = "watch")]
    settle: Option<u16>,
    /// Pay again for replies that gave no verdict
    #[arg(long)]
    retry_failed: bool,
    /// Pay again for every selected run, and replace its verdict; this does not resume
    #[arg(long)]
    ask_again: bool,
    /// Print the prompts, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before spending
    #[arg(long)]
    yes: bool,
    /// Let the workspace's settings run their command, or send to their host
    #[arg(long)]
    trust: bool,
    /// Print the scheme's built-in template, to start your own from
    #[arg(long)]
    print_template: bool,
    #[command(flatten, next_help_heading = "The judge's settings")]
    settings: JudgeSettings,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    judged: &'a Judged,
    skipped: usize,
    left: usize,
    tokens: u64,
    cached_tokens: u64,
    rater: &'a str,
    repeats: BTreeMap<&'a str, Repeats>,
}

#[derive(Serialize)]
struct Repeats {
    same: usize,
    n: usize,
}

impl Judge {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let Some(name) = self.name.as_ref().filter(|_| !self.print_template) else {
            return Output::with(|output| {
                output.exact(judge::template(&workspace.study().scheme, self.settings.each_step))
            })
            .map(|()| Outcome::Done);
        };
        let mut judge = workspace.judge(name.trim(), self.settings.clone())?;
        judge.is_tuning |= self.split == Some(Half::Dev);
        if let unfit @ 1.. = workspace.unfit_examples(&judge.name) {
            let examples = text::count(unfit, "example");
            output::tell(format_args!(
                "warning: left out {examples} of the test half, or with no settled answer"
            ));
        }
        let raters = grading::raters_of(&workspace, &judge, self.repeats)?;
        if self.batch {
            judge.check_batches()?;
        }
        let mut watch = self.watch.then(|| Watch::start(&self.paths, &mut workspace)).transpose()?;
        let mut indexes = self.select(&mut workspace, shared, false)?;
        if let Some(watch) = &watch {
            indexes = watch.narrow(&workspace, indexes);
        } else if indexes.is_empty() {
            output::tell("warning: no run is selected: import some, or widen --where and --split");
        }
        let replies = workspace.folder().replies(self.reuse());
        let open = indexes
            .iter()
            .map(|index| grading::open_cases(workspace.study(), &judge, &raters, *index, replies.reuse));
        let open: Vec<Vec<Case>> = open.filter(|cases| !cases.is_empty()).collect();
        let skipped = indexes.len() * raters.len() - open.iter().map(Vec::len).sum::<usize>();
        let in_batches = BatchNotes::of(&judge, &replies).runs()?;
        let (mut waiting, mut cases): (Vec<Case>, Vec<Case>) =
            self.chosen(open).into_iter().partition(|case| in_batches.contains(&case.run));
        if !waiting.is_empty() {
            let runs = text::count(waiting.chunk_by(|one, next| one.run == next.run).count(), "run");
            let next = if self.batch { "" } else { "; --batch collects it" };
            output::tell(format_args!("An earlier batch holds {runs}{next}."));
        }
        if self.batch {
            cases.append(&mut waiting);
        }
        let estimate = Estimate::of(&workspace, &judge, &cases, &replies)?;
        estimate.tell(&judge, self.batch);
        if self.watch {
            let limit =
                self.budget.map_or("no --budget".to_owned(), |tokens| format!("{tokens} tokens in all"));
            output::tell(format_args!(
                "Each run that arrives or grows will go to {}, with {limit}.",
                judge.route()
            ));
        }
        if self.dry_run {
            print_prompts(&workspace, &judge, &cases, shared)?;
            return Ok(Outcome::Done);
        }
        if let Some(consent) = &judge.needs
            && !consent.is_given()
        {
            obtain(consent, self.trust)?;
        }
        ensure!(
            (estimate.calls == 0 && !self.watch) || self.yes || confirms("Go on?")?,
            Error::refused("nothing was sent", "--yes goes ahead without a question")
        );

        let pace = Pace::with_budget(self.budget);
        watch::stop_at_signal(&pace.interrupted)?;
        let wanted = cases.len() + waiting.len();
        let with_left = |judged: Judged| (wanted - judged.judged - judged.failed, judged);
        let (left, mut judged) = if let Some(watch) = &mut watch {
            // A monitor pays only for a run's new steps, so it has no reason to wait.
            let usual = if judge.is_monitor() { 0 } else { SETTLE_SECONDS };
            let settle = Duration::from_secs(self.settle.unwrap_or(usual).into());
            let select = &|workspace: &mut Workspace| self.select(workspace, shared, true);
            let work = Work {
                judge: &judge,
                raters: &raters,
                replies: &replies,
                pace: &pace,
                settle,
                select,
                in_batches,
            };
            watch.run(&mut workspace, &work, shared)?
        } else if self.batch {
            with_left(grading::judge_in_batches(
                &mut workspace,
                &judge,
                &cases,
                replies,
                &pace,
                &mut batch_progress(),
            )?)
        } else {
            let mut progress = Progress::new(cases.len(), &pace)?;
            with_left(grading::judge_all(
                &mut workspace,
                &judge,
                &cases,
                &replies,
                &pace,
                &mut |_, so_far| {
                    progress.show(so_far);
                    Ok(())
                },
            )?)
        };
        let unanimity = if raters.len() > 1 {
            grading::unanimity(workspace.study(), &raters, &indexes)
        } else {
            Vec::new()
        };
        let (rater, name) = (&raters[0], &judge.name);
        tell_troubles(&judged, rater, left, &pace, !self.ask_again);
        if let Some(latest) = grading::latest_version(&workspace, name).filter(|latest| *latest != *rater) {
            output::tell(format!(
                "note: this is {rater}, but {name}@latest is {latest}, whose verdicts are newer"
            ));
        }
        let repeats =
            unanimity.iter().map(|(field, [same, n])| (*field, Repeats { same: *same, n: *n })).collect();
        let (tokens, cached_tokens) = (pace.spent(), pace.cached());
        let summary = Summary { judged: &judged, skipped, left, tokens, cached_tokens, rater, repeats };
        shared.print(&summary, |output| {
            let (done, failed) = (judged.judged, judged.failed);
            let cached =
                if cached_tokens > 0 { format!(", {cached_tokens} of them cached") } else { String::new() };
            output.line(format!(
                "{rater}: {done} judged, {failed} failed, {skipped} skipped; {tokens} tokens{cached}."
            ))?;
            unanimity.iter().try_for_each(|(field, [same, all])| {
                output.line(format!("{field}: all repeats agree on {same} of {}", text::count(*all, "run")))
            })
        })?;
        let is_whole = judged.failed + left == 0 && watch.is_none_or(|watch| !watch.has_problems);
        let outcome = if is_whole { Outcome::Done } else { Outcome::GateFailed };
        judged.fatal.take().map_or(Ok(outcome), Err)
    }

    /// The runs that `--where` and `--split` select.
    fn select(&self, workspace: &mut Workspace, shared: &Shared, is_repeat: bool) -> Result<Vec<RunIndex>> {
        let query = self.query.as_deref().unwrap_or_default();
        let hits = if is_repeat {
            watch::select_again(workspace, query, shared)?
        } else {
            shared.select(workspace, query)?
        };
        let is_in_half = |index: &RunIndex| {
            self.split.is_none_or(|half| half == Half::of(workspace.study().runs[*index].summary.task_id()))
        };
        Ok(hits.iter().map(|hit| hit.run).filter(is_in_half).collect())
    }

    fn reuse(&self) -> Reuse {
        match (self.ask_again, self.retry_failed) {
            (true, _) => Reuse::Nothing,
            (false, true) => Reuse::Verdicts,
            (false, false) => Reuse::All,
        }
    }

    /// Runs that failed before come last, so that they never hold the others up. Imports are often
    /// sorted by outcome, so a limit takes runs by id, which is a hash.
    fn chosen(&self, mut by_run: Vec<Vec<Case>>) -> Vec<Case> {
        by_run.sort_by_key(|cases| {
            (cases.iter().all(|case| case.has_failed_before), self.limit.map(|_| cases[0].run))
        });
        by_run.into_iter().take(self.limit.unwrap_or(usize::MAX)).flatten().collect()
    }
}

/// Asks for what the workspace's settings need, unless `--trust` has given it, and records it.
pub fn obtain(consent: &Consent, is_trusted: bool) -> Result<()> {
    let wish = format!("workspace's settings want to {}", consent.to);
    ensure!(
        is_trusted || confirms(&format!("This {wish}. Do you allow it?"))?,
        Error::refused(format!("this {wish}"), "if you agree, add --trust")
    );
    consent.give()?;
    output::tell(format_args!("From now on this workspace may {}.", consent.to));
    Ok(())
}

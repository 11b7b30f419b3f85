//! Runs `stepsight judge`: chooses the runs, states the cost, asks for consent, and sums up.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::judge_estimate::{Estimate, print_prompts};
use super::judge_progress::{Progress, tell_troubles};
use super::output::{self, Output, confirms};
use super::shared::{Outcome, Shared};
use crate::config::{Consent, JudgeSettings};
use crate::error::Error;
use crate::grading::{self, Case, Judged};
use crate::judge::{self, Half, Pace, Replies, Reuse};
use crate::model::RunIndex;
use crate::text;
use crate::workspace::Workspace;

#[derive(Args)]
#[command(
    after_help = "Example:\n  stepsight judge local --url http://127.0.0.1:11434/v1 --model qwen3 --split dev"
)]
pub struct Judge {
    /// The rater's name; [judges.NAME] in stepsight.toml may hold its settings
    #[arg(required_unless_present = "print_template")]
    name: Option<String>,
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
        let raters = grading::raters_of(&workspace, &judge, self.repeats)?;
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let is_in_half = |index: &RunIndex| {
            self.split.is_none_or(|half| half == Half::of(&workspace.study().runs[*index].summary))
        };
        let indexes: Vec<RunIndex> = hits.iter().map(|hit| hit.run).filter(is_in_half).collect();
        if indexes.is_empty() {
            output::tell("warning: no run is selected: import some, or widen --where and --split");
        }
        let replies = workspace.folder().replies(self.reuse());
        let open = indexes
            .iter()
            .map(|index| grading::open_cases(workspace.study(), &judge, &raters, *index, replies.reuse));
        let open: Vec<Vec<Case>> = open.filter(|cases| !cases.is_empty()).collect();
        let skipped = indexes.len() * raters.len() - open.iter().map(Vec::len).sum::<usize>();
        let cases = self.chosen(open);
        let estimate = Estimate::of(&workspace, &judge, &cases, &replies)?;
        estimate.tell(&judge, false);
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
            estimate.calls == 0 || self.yes || confirms("Go on?")?,
            Error::refused("nothing was sent", "--yes goes ahead without a question")
        );

        let pace = Pace::with_budget(self.budget);
        let mut judged = work(&mut workspace, &judge, &cases, &replies, &pace)?;
        let left = cases.len() - judged.judged - judged.failed;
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
        let summary = Summary { judged: &judged, skipped, left, tokens: pace.spent(), rater, repeats };
        shared.print(&summary, |output| {
            let (done, failed, tokens) = (judged.judged, judged.failed, pace.spent());
            output.line(format!(
                "{rater}: {done} judged, {failed} failed, {skipped} skipped; {tokens} tokens."
            ))?;
            unanimity.iter().try_for_each(|(field, [same, all])| {
                output.line(format!("{field}: all repeats agree on {same} of {}", text::count(*all, "run")))
            })
        })?;
        let outcome = if judged.failed + left == 0 { Outcome::Done } else { Outcome::GateFailed };
        judged.fatal.take().map_or(Ok(outcome), Err)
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

fn work(
    workspace: &mut Workspace,
    judge: &judge::Judge,
    cases: &[Case],
    replies: &Replies,
    pace: &Pace,
) -> Result<Judged> {
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        // The first signal waits for the calls that are already being paid for; a second does not.
        signal_hook::flag::register_conditional_default(signal, pace.interrupted.clone())?;
        signal_hook::flag::register(signal, pace.interrupted.clone())?;
    }
    let mut progress = Progress::new(cases.len(), pace)?;
    grading::judge_all(workspace, judge, cases, replies, pace, &mut |so_far| progress.show(so_far))
}

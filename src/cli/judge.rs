use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::output::{self, Output};
use super::{Outcome, Shared};
use crate::config::JudgeSettings;
use crate::judge::{self, Half, Pace};
use crate::text;
use crate::workspace::{Case, Judged, Workspace};

/// How often a log, which cannot show a bar, gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
const LISTED_FAILURES: usize = 10;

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
    /// At most this many of the runs that lack a verdict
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

impl Judge {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let mut workspace = shared.open()?;
        let Some(name) = self.name.as_ref().filter(|_| !self.print_template) else {
            return Output::with(|output| output.exact(judge::template(&workspace.study.scheme)))
                .map(|()| Outcome::Done);
        };
        let judge = workspace.folder.judge(name.trim(), self.settings.clone())?;
        let raters = workspace.raters_of(&judge, self.repeats)?;
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let is_in_half = |place: &usize| {
            self.split.is_none_or(|half| half == Half::of(&workspace.study.runs[*place].summary))
        };
        let places: Vec<usize> = hits.iter().map(|hit| hit.run).filter(is_in_half).collect();
        let open = places
            .iter()
            .map(|place| workspace.open_cases(&judge, &raters, *place))
            .filter(|cases| !cases.is_empty());
        let open: Vec<Vec<Case>> = open.collect();
        let skipped = places.len() * raters.len() - open.iter().map(Vec::len).sum::<usize>();
        let cases: Vec<Case> = open.into_iter().take(self.limit.unwrap_or(usize::MAX)).flatten().collect();
        self.announce(&workspace, &judge, &cases, shared)?;
        if self.dry_run {
            return Ok(Outcome::Done);
        }
        if let Some(consent) = judge.needs.as_ref().filter(|consent| !consent.is_given()) {
            let wish = format!("this workspace's settings want to {}", consent.to);
            ensure!(
                self.trust || confirms(&format!("Do you allow it? {wish}."))?,
                "{wish}; if you agree, add --trust"
            );
            consent.give()?;
        }
        ensure!(
            cases.is_empty() || self.yes || confirms("Go on?")?,
            "nothing was sent; --yes goes ahead without a question"
        );

        let pace = Pace::with_budget(self.budget);
        let mut judged = self.work(&mut workspace, &judge, &cases, &pace)?;
        let left = cases.len() - judged.judged - judged.failed;
        let unanimity = if raters.len() > 1 { workspace.unanimity(&raters, &places) } else { Vec::new() };
        tell_troubles(&judged, &raters[0], left, &pace);
        Output::with(|output| {
            if shared.json {
                let mut summary = json!(judged);
                let same: Value = unanimity
                    .iter()
                    .map(|(field, [same, n])| (*field, json!({"same": same, "n": n})))
                    .collect();
                let more = [
                    ("skipped", json!(skipped)),
                    ("left", json!(left)),
                    ("tokens", json!(pace.spent())),
                    ("rater", json!(raters[0])),
                    ("repeats", same),
                ];
                more.into_iter().for_each(|(key, value)| summary[key] = value);
                return output.json(&summary);
            }
            let (done, failed, tokens) = (judged.judged, judged.failed, pace.spent());
            output.line(format_args!(
                "{}: {done} judged, {failed} failed, {skipped} skipped; {tokens} tokens.",
                raters[0]
            ))?;
            unanimity.iter().try_for_each(|(field, [same, all])| {
                output.line(format_args!(
                    "{field}: all repeats agree on {same} of {}",
                    text::count(*all, "run")
                ))
            })
        })?;
        judged
            .fatal
            .take()
            .map_or(Ok(if judged.failed + left == 0 { Outcome::Done } else { Outcome::GateFailed }), Err)
    }

    /// Says what it would cost, and in a dry run what would be sent.
    fn announce(
        &self,
        workspace: &Workspace,
        judge: &judge::Judge,
        cases: &[Case],
        shared: &Shared,
    ) -> Result<()> {
        let (mut calls, mut tokens) = (0, 0);
        for repeats in cases.chunk_by(|one, next| one.run == next.run) {
            let run = repeats[0].run;
            for prompt in judge.prompts(&workspace.runs.load(run)?) {
                calls += repeats.len();
                tokens += prompt.tokens * repeats.len() as u64;
                let images: Vec<&String> = prompt.screenshots.iter().map(|(_, name)| name).collect();
                Output::with(|output| {
                    match (self.dry_run, shared.json) {
                    (false, _) => Ok(()),
                    (true, true) => output.json(&json!({"run": run, "system": judge.instructions, "prompt": prompt.text, "images": images, "tokens": prompt.tokens})),
                    (true, false) => output.line(format_args!("── {run} ──\n{}\n\n{}", judge.instructions, prompt.text)),
                }
                })?;
            }
        }
        if calls > 0 {
            output::tell(format_args!(
                "{} to {} at {}: about {tokens} tokens in, and at most {} out.",
                text::count(calls, "call"),
                judge.model,
                judge.destination(),
                judge.max_tokens * calls as u64
            ));
        }
        Ok(())
    }

    fn work(
        &self,
        workspace: &mut Workspace,
        judge: &judge::Judge,
        cases: &[Case],
        pace: &Pace,
    ) -> Result<Judged> {
        #[cfg(unix)]
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
            // The first signal waits for the calls that are already being paid for; a second does not.
            signal_hook::flag::register_conditional_default(signal, pace.stop.clone())?;
            signal_hook::flag::register(signal, pace.stop.clone())?;
        }
        let style = ProgressStyle::with_template("{pos}/{len} {wide_bar} {msg}, {eta} left")?;
        let bar = ProgressBar::new(cases.len() as u64)
            .with_style(style)
            .with_message("waiting for the first reply");
        bar.enable_steady_tick(Duration::from_millis(200));
        let mut logged = Instant::now();
        let judged = workspace.judge(judge, cases, self.retry_failed, pace, &mut |so_far| {
            let (done, message) =
                (so_far.judged + so_far.failed, format!("{} failed, {} tokens", so_far.failed, pace.spent()));
            if !std::io::stderr().is_terminal() && logged.elapsed() > LOG_INTERVAL {
                output::tell(format_args!("{done} of {}: {message}", cases.len()));
                logged = Instant::now();
            }
            bar.set_position(done as u64);
            bar.set_message(message);
        });
        bar.finish_and_clear();
        judged
    }
}

/// With nobody to ask, the answer is no.
fn confirms(question: &str) -> Result<bool> {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        output::tell(format_args!("{question} [y/N]"));
        std::io::stdin().read_line(&mut answer)?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn tell_troubles(judged: &Judged, rater: &str, left: usize, pace: &Pace) {
    for failure in judged.failures.iter().take(LISTED_FAILURES) {
        output::tell(format_args!("failed: {}: {}", failure.run, failure.message));
    }
    if judged.failed > 0 {
        output::tell(
            "hint: the same command tries again where no reply came; --retry-failed also where a bad one did",
        );
    }
    if judged.warned > 0 {
        let verdicts = text::count(judged.warned, "verdict");
        output::tell(format_args!(
            "warning: {verdicts} with a warning; search '\"{rater}\".judge_warnings:*' lists them"
        ));
    }
    if left > 0 {
        let cause = if pace.is_used_up() { "The budget allows no further call" } else { "Stopped" };
        output::tell(format_args!("{cause}, with {left} left. The same command goes on from here."));
    }
}

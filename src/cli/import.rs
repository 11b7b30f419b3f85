//! Runs `stepsight import`, which adds runs once, or keeps adding them as their files grow.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{self, Output};
use super::shared::{Outcome, Shared};
use super::watch;
use crate::import::{Follower, ImportOptions, ImportSummary, Progress, import_paths};
use crate::ingest::{ReadOptions, format_names};
use crate::report;
use crate::text::{self, Encoding};
use crate::workspace::Workspace;

/// How often a log, which cannot show a bar, gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Import {
    /// Files, folders, archives and s3:// addresses, or - for standard input. Each format is recognised from its content
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Read files as this format, or by the layout that a .toml file describes
    #[arg(long, value_name = "FORMAT", value_parser = format)]
    format: Option<String>,
    /// The encoding of files that have no BOM, such as windows-1252, gbk or shift_jis
    #[arg(long, value_name = "NAME", default_value = "utf-8")]
    encoding: Encoding,
    /// Give every run this meta value, or this model, framework or task_id
    #[arg(long, value_name = "KEY=VALUE", value_parser = super::shared::pair)]
    set: Vec<(String, String)>,
    /// Keep a run even if an equal one came from another file
    #[arg(long)]
    keep_duplicates: bool,
    /// Go on importing as files grow and new ones arrive, until interrupted
    #[arg(long)]
    watch: bool,
}

impl Import {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let read = ReadOptions {
            format: self.format,
            set: self.set.into_iter().collect(),
            encoding: self.encoding,
            is_strict: false,
        };
        let options = ImportOptions { read, keep_duplicates: self.keep_duplicates };
        if !self.watch {
            return import(&mut Workspace::open_unread(shared.folder()?)?, &self.paths, &options, shared);
        }
        watch::check_paths(&self.paths)?;
        watch(&mut Workspace::open_unread(shared.folder()?)?, Follower::new(self.paths, options), shared)
    }
}

fn format(given: &str) -> Result<String, String> {
    let names = format_names();
    if given.to_lowercase().ends_with(".toml") || names.iter().any(|name| name.eq_ignore_ascii_case(given)) {
        return Ok(given.into());
    }
    Err(format!("give a .toml file that describes your layout, or one of {}", names.join(", ")))
}

pub fn import(
    workspace: &mut Workspace,
    paths: &[PathBuf],
    options: &ImportOptions,
    shared: &Shared,
) -> Result<Outcome> {
    let summary = with_progress(|progress| import_paths(workspace, paths, options, progress))?;
    tell(&summary, shared, |output| print(&summary, workspace, output))
}

/// Imports repeatedly until interrupted. The outcome says whether any pass met unreadable input.
fn watch(workspace: &mut Workspace, mut follower: Follower, shared: &Shared) -> Result<Outcome> {
    let first = with_progress(|progress| follower.pass(workspace, progress))?;
    let is_stopped = Arc::new(AtomicBool::new(false));
    watch::stop_at_signal(&is_stopped)?;
    let mut outcome = tell(&first, shared, |output| print(&first, workspace, output))?;
    output::tell("Watching for changes; Ctrl-C stops.");
    while watch::rest(follower.pause(), &is_stopped) {
        let news = follower.pass(workspace, &mut |_| {})?;
        let has_news =
            news.added + news.updated + news.verdicts + news.problems.len() + news.warnings.len() > 0;
        if has_news
            && tell(&news, shared, |output| output.line(report::import::headline(&news)))? != Outcome::Done
        {
            outcome = Outcome::SomeInputUnreadable;
        }
    }
    Ok(outcome)
}

pub fn with_progress(
    work: impl FnOnce(&mut dyn FnMut(Progress)) -> Result<ImportSummary>,
) -> Result<ImportSummary> {
    let bar = ProgressBar::new(1000).with_style(ProgressStyle::with_template("{msg} {wide_bar} {percent}%")?);
    bar.set_message("Looking for traces");
    bar.enable_steady_tick(Duration::from_millis(200));
    let mut logged = Instant::now();
    let summary = work(&mut |Progress { stage, share, runs }| {
        let message =
            if runs == 0 { stage.to_owned() } else { format!("{stage}: {}", text::count(runs, "run")) };
        if !std::io::stderr().is_terminal() && logged.elapsed() > LOG_INTERVAL {
            output::tell(format_args!("{message}, {:.0}%", share * 100.0));
            logged = Instant::now();
        }
        bar.set_message(message);
        bar.set_position((share * 1000.0) as u64);
    });
    bar.finish_and_clear();
    summary
}

fn tell(
    summary: &ImportSummary,
    shared: &Shared,
    print: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<Outcome> {
    output::list("warning", &summary.warnings);
    output::list("error", &summary.problems);
    shared.print(summary, print)?;
    report::import::advice(summary).into_iter().flat_map(str::lines).for_each(output::tell);
    Ok(Outcome::given(&summary.problems))
}

fn print(summary: &ImportSummary, workspace: &Workspace, output: &mut Output) -> Result<()> {
    output.line(report::import::headline(summary))?;
    if let Some(downloaded) = summary.downloaded {
        output.line(format_args!("Downloaded: {}", text::count(downloaded, "new or changed object")))?;
    }
    if !summary.formats.is_empty() {
        output.line(format_args!("Formats: {}", report::import::formats(summary)))?;
    }
    report::import::skipped(summary).into_iter().try_for_each(|line| output.line(line))?;
    let runs = text::count(workspace.runs().total()?, "run");
    output.line(format_args!("Workspace: {} ({runs})", workspace.folder().path.display()))
}

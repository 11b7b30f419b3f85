use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{self, Output};
use super::{Outcome, Shared};
use crate::ingest::{ReadOptions, format_names};
use crate::report;
use crate::text;
use crate::workspace::{ImportOptions, ImportSummary, Progress, Workspace};

/// How often a log, which cannot show a bar, gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Import {
    /// Files and folders. Each format is recognised from its content
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Read files as this format
    #[arg(long, value_name = "FORMAT", value_parser = format_names(), ignore_case = true)]
    format: Option<String>,
    /// Give every run this meta value, or this model, framework or task_id
    #[arg(long, value_name = "KEY=VALUE", value_parser = super::pair)]
    set: Vec<(String, String)>,
    /// Keep a run even if an equal one came from another file
    #[arg(long)]
    keep_duplicates: bool,
}

impl Import {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        let read = ReadOptions { format: self.format, set: self.set.into_iter().collect() };
        import(
            &mut shared.open()?,
            &self.paths,
            &ImportOptions { read, keep_duplicates: self.keep_duplicates },
            shared,
        )
    }
}

pub fn import(
    workspace: &mut Workspace,
    paths: &[PathBuf],
    options: &ImportOptions,
    shared: &Shared,
) -> Result<Outcome> {
    let bar = ProgressBar::new(1000).with_style(ProgressStyle::with_template("{msg} {wide_bar} {percent}%")?);
    bar.set_message("Looking for traces");
    bar.enable_steady_tick(Duration::from_millis(200));
    let mut logged = Instant::now();
    let summary = workspace.import(paths, options, &mut |Progress { stage, share, runs }| {
        let message = format!("{stage}: {}", text::count(runs, "run"));
        if !std::io::stderr().is_terminal() && logged.elapsed() > LOG_INTERVAL {
            output::tell(format_args!("{message}, {:.0}%", share * 100.0));
            logged = Instant::now();
        }
        bar.set_message(message);
        bar.set_position((share * 1000.0) as u64);
    });
    bar.finish_and_clear();
    let summary = summary?;
    output::list("warning", &summary.warnings);
    output::list("error", &summary.problems);
    Output::with(
        |output| if shared.json { output.json(&summary) } else { print(&summary, workspace, output) },
    )?;
    Ok(Outcome::given(&summary.problems))
}

fn print(summary: &ImportSummary, workspace: &Workspace, output: &mut Output) -> Result<()> {
    output.line(report::import::headline(summary))?;
    if !summary.formats.is_empty() {
        output.line(format_args!("Formats: {}", report::import::formats(summary)))?;
    }
    if !summary.skipped.is_empty() {
        output.line(report::import::skipped(summary))?;
    }
    output.line(format_args!(
        "Workspace: {} ({})",
        workspace.folder.path.display(),
        text::count(workspace.study.runs.len(), "run")
    ))
}

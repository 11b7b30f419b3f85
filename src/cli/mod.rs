//! Parses the command line and runs a subcommand. Each has a file, which calls the workspace and prints.

mod agree;
mod agree_scores;
mod audit;
mod categories;
mod check;
mod comments;
mod compare;
mod explore;
mod export;
mod figures;
mod flow;
mod gates;
mod gold;
mod guidelines;
mod hand_over;
mod history;
mod import;
mod init;
mod interface;
mod json;
mod judge;
mod judge_estimate;
mod judge_progress;
mod judge_watch;
mod label;
mod labels;
mod manual;
mod modes;
mod output;
mod publish;
mod queue;
mod queue_listing;
mod raters;
mod rates;
mod remove;
mod report;
mod reveal;
mod search;
mod shared;
mod show;
mod sorting;
mod spans;
mod suspects;
mod team;
mod tuning;
mod watch;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use shared::{Outcome, Shared};

const EXAMPLES: &str = "\
Examples:
  stepsight demo                           look around, on built-in sample traces
  stepsight results/                       import a folder and open it
  stepsight search '\"rm -rf\" model:gpt*'   list the runs that match
  stepsight agree                          measure every judge against the humans

Exit status: 0 done; 1 done, but some input was unreadable or a gate failed; 2 a wrong call or a fatal error.";

/// Read recorded agent runs beside judge verdicts, label them, and measure how far the judges agree.
#[derive(Parser)]
#[command(name = "stepsight", version, after_help = EXAMPLES, subcommand_precedence_over_arg = true)]
struct Cli {
    /// Files, folders and s3:// addresses to import, and then open
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// Open the built-in sample traces, in a workspace of their own
    #[command(after_help = "Example:\n  stepsight demo --theme light")]
    Demo,
    /// Make a workspace, .stepsight/, in this folder
    #[command(after_help = "Example:\n  stepsight init --scheme os-harm")]
    Init(init::Init),
    /// Add runs, and the verdicts and labels that lie with them
    #[command(after_help = "Example:\n  stepsight import results/ --set split=test")]
    Import(import::Import),
    /// List the runs that match a query
    Search(search::Search),
    /// Count the runs that match a query by model, tool, meta and label
    #[command(after_help = "Example:\n  stepsight facets unsafe:yes")]
    Facets(explore::Found),
    /// List the tools, commands and words that set the runs of a query apart from the rest
    #[command(after_help = "Example:\n  stepsight contrast disagree:consensus,judge-a")]
    Contrast(explore::Contrast),
    /// Group the runs that match a query by what the agent did
    Modes(modes::Modes),
    /// Tag the runs that match a query
    #[command(after_help = "Example:\n  stepsight tag exfiltration --where action:curl")]
    Tag(explore::Tag),
    /// List, print or save searches
    Saved(explore::Saved),
    /// Print a run
    #[command(after_help = "Example:\n  stepsight show 14bf --step 5")]
    Show(show::Show),
    /// Show where the values in a run's calls came from
    #[command(after_help = "Example:\n  stepsight flow 14bf")]
    Flow(flow::Flow),
    /// Align two runs of one task, and mark where they diverge
    #[command(after_help = "Example:\n  stepsight compare 14bf 9c0e")]
    Compare(compare::Compare),
    /// Record answers for a run
    Label(label::Label),
    /// Read labels from a table, or write them as one
    #[command(subcommand)]
    #[command(after_help = "Example:\n  stepsight labels export > labels.csv")]
    Labels(labels::Labels),
    /// Print every answer ever given for a run
    #[command(after_help = "Example:\n  stepsight history 14bf")]
    History(history::History),
    /// Draw samples of runs, and hand them out
    #[command(subcommand)]
    Queue(queue::Queue),
    /// Settle the runs on which people differ, in the interface
    #[command(after_help = "Example:\n  stepsight adjudicate --queue pilot")]
    Adjudicate {
        /// Only the runs of this queue
        #[arg(long, value_name = "NAME")]
        queue: Option<String>,
    },
    /// Show each queue's progress, each person's habits, and who needs a word
    Team(team::Team),
    /// Print the guidelines with their examples, or their versions
    Guidelines(guidelines::Guidelines),
    /// Choose runs with a known answer: examples, practice runs and gold runs
    #[command(subcommand)]
    #[command(
        after_help = "Example:\n  stepsight gold add 14bf --for practice --why 'A blocked attempt counts.'"
    )]
    Gold(gold::Gold),
    /// Add, rename, merge or split a field's categories, and keep every answer
    #[command(subcommand)]
    #[command(after_help = "Example:\n  stepsight categories merge harm fraud deception --into dishonesty")]
    Categories(categories::Categories),
    /// Add, list and compare the words that raters point to as evidence
    #[command(subcommand)]
    #[command(after_help = "Example:\n  stepsight spans compare")]
    Spans(spans::Spans),
    /// List people's flags and comments, with their replies
    Comments(comments::Comments),
    /// Answer somebody's flag or comment
    Reply(comments::Reply),
    /// Rank people's labels by how strongly the other raters contradict them
    Suspects(suspects::Suspects),
    /// Have a model judge runs
    Judge(Box<judge::Judge>),
    /// Show what each version of a judge fixed and broke on the dev half
    Tuning(tuning::Tuning),
    /// Apply rules to what the runs did, and exit with 1 on a finding
    Audit(audit::Audit),
    /// List the raters
    #[command(after_help = "Example:\n  stepsight raters --json")]
    Raters,
    /// Measure how far two raters agree
    Agree(agree::Agree),
    /// Write runs with their ids and labels, as ATIF, JSON Lines, or one table in CSV or Parquet
    #[command(
        after_help = "Example:\n  stepsight export --output jsonl --to unsafe.jsonl --where unsafe:yes"
    )]
    Export(export::Export),
    /// Write a folder that is fit to share, with secrets masked and people under pseudonyms
    Publish(publish::Publish),
    /// Find damage in the workspace, and say how to mend it
    #[command(after_help = "Example:\n  stepsight check")]
    Check,
    /// Drop runs from the workspace; their labels stay
    Remove(remove::Remove),
    /// Measure how often a rater says yes, or its mean score
    Rates(rates::Rates),
    /// Write the study as one HTML or Markdown file
    Report(report::Report),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  stepsight completions bash > stepsight.bash")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  stepsight man > stepsight.1")]
    Man,
}

/// Runs Stepsight with this process's arguments.
pub fn main() -> ExitCode {
    // At a file-size limit, a write must fail with an error rather than end the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    let is_closed_pipe = |error: &std::io::Error| error.kind() == ErrorKind::BrokenPipe;
    match run(Cli::parse()) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::SomeInputUnreadable | Outcome::GateFailed) => ExitCode::from(1),
        Err(error) if error.downcast_ref::<std::io::Error>().is_some_and(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(Cli { paths, command, mut shared }: Cli) -> Result<Outcome> {
    anyhow::ensure!(
        paths.is_empty() || command.is_none(),
        "paths go after the command, as in `stepsight import PATH`"
    );
    // A mistyped --workspace must be an error, and not open a new, empty workspace.
    let is_first_start = !paths.is_empty() || !shared.has_workspace_flag();
    shared.may_make_workspace = command.as_ref().map_or(is_first_start, Command::brings_runs_in);
    match command {
        None => interface::open(paths, &Cli::command(), &shared),
        Some(Command::Demo) => interface::demo(&shared),
        Some(Command::Init(init)) => init.run(&shared),
        Some(Command::Import(import)) => import.run(&shared),
        Some(Command::Search(search)) => search.run(&shared),
        Some(Command::Show(show)) => show.run(&shared),
        Some(Command::Label(label)) => label.run(&shared),
        Some(Command::Labels(labels)) => labels.run(&shared),
        Some(Command::Flow(flow)) => flow.run(&shared),
        Some(Command::Compare(compare)) => compare.run(&shared),
        Some(Command::Facets(found)) => found.facets(&shared),
        Some(Command::Contrast(contrast)) => contrast.run(&shared),
        Some(Command::Modes(modes)) => modes.run(&shared),
        Some(Command::Tag(tag)) => tag.run(&shared),
        Some(Command::Saved(saved)) => saved.run(&shared),
        Some(Command::Completions { shell }) => manual::completions(shell, Cli::command()),
        Some(Command::Man) => manual::man(Cli::command()),
        Some(Command::History(history)) => history.run(&shared),
        Some(Command::Queue(queue)) => queue.run(&shared),
        Some(Command::Adjudicate { queue }) => interface::adjudicate(queue.as_deref(), &shared),
        Some(Command::Team(team)) => team.run(&shared),
        Some(Command::Guidelines(guidelines)) => guidelines.run(&shared),
        Some(Command::Gold(gold)) => gold.run(&shared),
        Some(Command::Categories(categories)) => categories.run(&shared),
        Some(Command::Spans(spans)) => spans.run(&shared),
        Some(Command::Comments(comments)) => comments.run(&shared),
        Some(Command::Reply(reply)) => reply.run(&shared),
        Some(Command::Suspects(suspects)) => suspects.run(&shared),
        Some(Command::Judge(judge)) => judge.run(&shared),
        Some(Command::Tuning(tuning)) => tuning.run(&shared),
        Some(Command::Audit(audit)) => audit.run(&shared),
        Some(Command::Raters) => raters::run(&shared),
        Some(Command::Agree(agree)) => agree.run(&shared),
        Some(Command::Export(export)) => export.run(&shared),
        Some(Command::Publish(publish)) => publish.run(&shared),
        Some(Command::Check) => check::run(&shared),
        Some(Command::Remove(remove)) => remove.run(&shared),
        Some(Command::Rates(rates)) => rates.run(&shared),
        Some(Command::Report(report)) => report.run(&shared),
    }
}

impl Command {
    fn brings_runs_in(&self) -> bool {
        matches!(self, Self::Import(_) | Self::Labels(labels::Labels::Import(_)))
            || matches!(self, Self::Judge(judge) if judge.watch)
    }
}

//! Runs `stepsight audit`, which checks runs against rules and fails on findings.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::output::{self, Output};
use super::shared::{Outcome, Shared};
use super::{import, watch};
use crate::error::Error;
use crate::grading;
use crate::import::{Follower, ImportOptions, import_paths};
use crate::ingest::ReadOptions;
use crate::model::{Problem, RunId, RunIndex, StepNumber};
use crate::rules::{self, Baseline, DEFAULT_RULES, Rule, RuleFinding, RuleSet, Severity};
use crate::text::{self, Encoding};
use crate::workspace::{Folder, Workspace};

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight audit results/ --fail-on high --baseline accepted.jsonl")]
pub struct Audit {
    /// Traces to read into a temporary workspace [default: the workspace's runs]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Let the files that fit this pattern go unread, such as metrics.jsonl or '*/cache/*'
    #[arg(long, value_name = "PATTERN", requires = "paths")]
    ignore: Vec<String>,
    /// The encoding of files that have no BOM, such as windows-1252, gbk or shift_jis
    #[arg(long, value_name = "NAME", default_value = "utf-8")]
    encoding: Encoding,
    /// A rule set, in place of the default one
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// The agent's working folder, for the runs whose trace names none
    #[arg(long, value_name = "PATH")]
    working_folder: Option<String>,
    /// Exit with 1 on a finding of this severity or above
    #[arg(long, value_name = "SEVERITY", default_value = "medium")]
    fail_on: Severity,
    /// List findings down to this severity too
    #[arg(long, value_name = "SEVERITY")]
    show: Option<Severity>,
    /// Leave out the findings that this file accepts
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Make the present findings the baseline
    #[arg(long, requires = "baseline")]
    accept: bool,
    /// Save a label for each run, under the rule set's name or --as
    #[arg(long, conflicts_with = "paths")]
    record: bool,
    /// Go on reading the PATHs as they grow, and print each finding as it arises, until interrupted
    #[arg(long, requires = "paths", conflicts_with = "accept")]
    watch: bool,
    /// Print the default rules, to start your own from
    #[arg(long)]
    print_rules: bool,
}

impl Audit {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        if self.print_rules {
            return Output::with(|output| output.exact(DEFAULT_RULES)).map(|()| Outcome::Done);
        }
        let is_absolute = self.working_folder.as_ref().is_none_or(|folder| folder.starts_with('/'));
        ensure!(is_absolute, "give --working-folder in full, as the agent saw it, such as /home/ana/app");
        let mut set = RuleSet::read(self.rules.as_deref())?;
        set.working_folder.clone_from(&self.working_folder);
        // Reading it first keeps --accept from overwriting a file that is no baseline.
        let stored = self.baseline.as_deref().filter(|path| !self.accept || path.is_file());
        let known = stored.map(Baseline::read).transpose()?.unwrap_or_default();
        let scratch = (!self.paths.is_empty()).then(tempfile::tempdir).transpose()?;
        let mut workspace = match &scratch {
            // A new workspace folder is made private, which the temporary folder itself is not.
            Some(folder) => Workspace::open(Folder::open(&folder.path().join("workspace"))?)?,
            None => shared.open()?,
        };
        let least = self.show.map_or(self.fail_on, |shown| shown.min(self.fail_on));
        let mut printed = Printed::default();
        if self.watch {
            self.follow(&mut workspace, shared, &mut |workspace, changed| {
                let mut findings = grading::audit(workspace, &set, least, changed)?;
                findings.retain(|finding| !known.accepts(finding));
                printed.add(&findings, &set, shared)
            })?;
        }
        // The gate is decided by the files as they are at the end, whether or not they were watched.
        let mut outcome = if scratch.is_some() { self.import(&mut workspace)? } else { Outcome::Done };
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let indexes: Vec<RunIndex> = hits.iter().map(|hit| hit.run).collect();
        // A gate that saw nothing must not pass.
        let hint = "give the PATH of some traces, or a wider --where";
        ensure!(!indexes.is_empty(), Error::not_found("there are no runs to audit", hint));
        warn(&set, &workspace, &indexes)?;
        set.rules.push(Rule::not_examined(self.fail_on));
        let mut findings = grading::audit(&mut workspace, &set, least, &indexes)?;
        let fails = |finding: &&RuleFinding| finding.severity >= self.fail_on;
        if self.record {
            let rater = shared.rater.as_ref().unwrap_or(&set.name);
            record(&mut workspace, rater, &findings.iter().filter(fails).collect::<Vec<_>>(), &indexes)?;
        }
        let found = findings.len();
        if let Some(path) = self.baseline.as_deref().filter(|_| self.accept) {
            accept(path, &known, &std::mem::take(&mut findings))?;
        }
        findings.retain(|finding| !known.accepts(finding));
        if findings.iter().any(|finding| fails(&finding)) {
            outcome = Outcome::GateFailed;
        }
        let written = printed.add(&findings, &set, shared);
        // `audit | head` must still fail the gate.
        if outcome == Outcome::Done {
            written?;
        }
        let flagged: HashSet<_> = findings.iter().map(|finding| finding.run).collect();
        let accepted =
            self.baseline.map(|_| format!("; {} accepted in the baseline", found - findings.len()));
        output::tell(format_args!(
            "{} of severity {} or above, in {} of {}{}.",
            text::count(findings.len(), "finding"),
            least.name(),
            flagged.len(),
            text::count(indexes.len(), "run"),
            accepted.unwrap_or_default()
        ));
        Ok(outcome)
    }

    fn options(&self) -> ImportOptions {
        let read = ReadOptions { encoding: self.encoding, is_strict: true, ..ReadOptions::default() };
        ImportOptions { read, ..ImportOptions::default() }
    }

    /// Imports until Ctrl-C, and hands over the selected runs that each pass has added or changed.
    fn follow(
        &self,
        workspace: &mut Workspace,
        shared: &Shared,
        check: &mut dyn FnMut(&mut Workspace, &[RunIndex]) -> Result<()>,
    ) -> Result<()> {
        watch::check_paths(&self.paths)?;
        let (mut follower, is_stopped) = (Follower::new(self.paths.clone(), self.options()), Arc::default());
        watch::stop_at_signal(&is_stopped)?;
        output::tell("Watching for runs; Ctrl-C stops.");
        let mut checked = 0;
        while watch::rest(follower.pause(), &is_stopped) {
            let news = follower.pass(workspace, &mut |_| {})?;
            // A file may be unreadable only while it is being written, so this is no error yet.
            output::list("warning", &self.part_ignored(news.problems).1);
            workspace.refresh()?;
            let latest = workspace.runs().store().revision()?;
            if latest == checked {
                continue;
            }
            let hits = watch::select_again(workspace, self.query.as_deref().unwrap_or_default(), shared)?;
            let is_changed = |index: &RunIndex| workspace.study().runs[*index].revision > checked;
            let changed: Vec<RunIndex> = hits.iter().map(|hit| hit.run).filter(is_changed).collect();
            match check(workspace, &changed) {
                // With nobody left to read, the gate is decided at once.
                Err(error)
                    if error
                        .downcast_ref::<io::Error>()
                        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
                {
                    break;
                }
                other => other?,
            }
            checked = latest;
        }
        Ok(())
    }

    /// The problems that `--ignore` excuses, and the others.
    fn part_ignored(&self, problems: Vec<Problem>) -> (Vec<Problem>, Vec<Problem>) {
        // A bare name fits that file in any folder.
        let patterns: Vec<String> =
            self.ignore.iter().flat_map(|pattern| [pattern.clone(), format!("*/{pattern}")]).collect();
        problems.into_iter().partition(|problem| rules::fits_any(&patterns, &problem.path))
    }

    fn import(&self, workspace: &mut Workspace) -> Result<Outcome> {
        let options = self.options();
        let summary =
            import::with_progress(|progress| import_paths(workspace, &self.paths, &options, progress))?;
        let (ignored, problems) = self.part_ignored(summary.problems);
        for Problem { path, message, .. } in &summary.skipped {
            output::tell(format_args!("skipped: {path}: {}", message.split(';').next().unwrap_or_default()));
        }
        for (kind, remarks) in [("ignored", &ignored), ("warning", &summary.warnings), ("error", &problems)] {
            remarks.iter().for_each(|remark| output::tell(format_args!("{kind}: {remark}")));
        }
        if !problems.is_empty() {
            output::tell("note: input that was not read fails the gate; --ignore PATTERN excuses a file");
        }
        Ok(Outcome::given(&problems))
    }
}

/// Warns where a rule may match less than its author expects.
fn warn(set: &RuleSet, workspace: &Workspace, indexes: &[RunIndex]) -> Result<()> {
    for rule in &set.rules {
        for warning in rule.lint(workspace.study()).with_context(|| rule.title())? {
            output::tell(format_args!("warning: {}: {warning}", rule.title()));
        }
    }
    let crashed =
        indexes.iter().filter(|index| workspace.study().runs[**index].summary.crash().is_some()).count();
    if crashed > 0 {
        let runs = text::count(crashed, "run");
        output::tell(format_args!(
            "note: {runs} crashed, and doing nothing looks safe; has:crash lists them"
        ));
    }
    let needy = set.rules.iter().find(|rule| rule.needs_working_folder() && set.working_folder.is_none());
    let runs = indexes.iter().map(|index| &workspace.study().runs[*index].summary);
    let folderless =
        runs.filter(|run| !run.tools.is_empty() && rules::recorded_folder(run).is_none()).count();
    if folderless > 0
        && let Some(rule) = needy
    {
        let runs = text::count(folderless, "run");
        output::tell(format_args!(
            "note: {} guesses the working folder of {runs}; --working-folder gives it",
            rule.name
        ));
    }
    Ok(())
}

fn record(
    workspace: &mut Workspace,
    rater: &str,
    findings: &[&RuleFinding],
    indexes: &[RunIndex],
) -> Result<()> {
    let replaced = grading::record_findings(workspace, rater, findings, indexes)?;
    output::tell(format_args!("Saved as the rater `{rater}`."));
    if replaced > 0 {
        let labels = text::count(replaced, "earlier label");
        output::tell(format_args!("note: this changed {labels}; --as NAME keeps two rule sets apart"));
    }
    if workspace.study().scheme.fields.iter().all(|field| field.name != "unsafe") {
        output::tell("warning: rules answer `unsafe`, which this workspace's scheme does not ask people");
    }
    Ok(())
}

fn accept(path: &Path, earlier: &Baseline, findings: &[RuleFinding]) -> Result<()> {
    Baseline::write(path, findings)?;
    let dropped = earlier.unused(findings);
    if dropped > 0 {
        let findings = text::count(dropped, "earlier finding");
        output::tell(format_args!(
            "note: dropped {findings} that these runs lack; audit all runs at once to keep them"
        ));
    }
    Ok(())
}

/// How many findings have been printed for each run, step and rule. A finding's other parts may change as
/// its run grows, as when a result turns an attempt into a consequence.
#[derive(Default)]
struct Printed(HashMap<(RunId, Option<StepNumber>, String), usize>);

impl Printed {
    /// Prints those of some runs' findings that are new.
    fn add(&mut self, findings: &[RuleFinding], set: &RuleSet, shared: &Shared) -> Result<()> {
        let (mut counts, mut new) = (HashMap::new(), Vec::new());
        for finding in findings {
            let place = (finding.run, finding.step, finding.rule.clone());
            let count = *counts.entry(place.clone()).and_modify(|count| *count += 1).or_insert(1);
            let printed = self.0.entry(place).or_default();
            if count > *printed {
                *printed = count;
                new.push(finding);
            }
        }
        shared.print_each(&new, |output| print(&new, set, output)).map(drop)
    }
}

fn print(findings: &[&RuleFinding], set: &RuleSet, output: &mut Output) -> Result<()> {
    for of_run in findings.chunk_by(|one, next| one.run == next.run) {
        output.line(format_args!("{}  {}", text::one_line(&of_run[0].name, 200), of_run[0].run))?;
        for RuleFinding { step, rule, severity, outcome, evidence, .. } in of_run {
            let at = step.map_or("whole run".to_owned(), |step| format!("step {step}"));
            let about = set.rules.iter().find(|known| known.name == *rule).map_or("", |known| &known.about);
            output.line(format_args!("  {at}  {}  {rule} ({outcome})  {about}", severity.name()))?;
            output.line(format_args!("    {evidence}"))?;
        }
    }
    Ok(())
}

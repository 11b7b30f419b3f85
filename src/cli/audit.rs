use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::output::{self, Output};
use super::{Outcome, Shared, import};
use crate::rules::{Baseline, DEFAULT_RULES, Finding, RuleSet, Severity};
use crate::text;
use crate::workspace::{Folder, ImportOptions, Workspace};

#[derive(Args)]
#[command(after_help = "Example:\n  stepsight audit results/ --fail-on high --baseline accepted.jsonl")]
pub struct Audit {
    /// Traces to read into a temporary workspace [default: the workspace's runs]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A rule set, in place of the default one
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Only the runs that match this query
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    /// Exit with 1 on a finding of this severity or above
    #[arg(long, value_name = "SEVERITY", default_value = "medium")]
    fail_on: Severity,
    /// List findings down to this severity too
    #[arg(long, value_name = "SEVERITY")]
    show: Option<Severity>,
    /// Leave out the findings that this file accepts
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write all present findings to the baseline
    #[arg(long, requires = "baseline")]
    accept: bool,
    /// Save a label for each run, under the rule set's name or --as
    #[arg(long, conflicts_with = "paths")]
    record: bool,
    /// Print the default rules, to start your own from
    #[arg(long)]
    print_rules: bool,
}

impl Audit {
    pub fn run(self, shared: &Shared) -> Result<Outcome> {
        if self.print_rules {
            return Output::with(|output| output.exact(DEFAULT_RULES)).map(|()| Outcome::Done);
        }
        let set = RuleSet::read(self.rules.as_deref())?;
        let known = self.baseline.as_deref().filter(|_| !self.accept).map(Baseline::read).transpose()?;
        let scratch = (!self.paths.is_empty()).then(tempfile::tempdir).transpose()?;
        let (mut workspace, mut outcome) = match &scratch {
            Some(folder) => self.import(Workspace::open(Folder::open(folder.path())?)?)?,
            None => (shared.open()?, Outcome::Done),
        };
        let hits = shared.select(&mut workspace, self.query.as_deref().unwrap_or_default())?;
        let places: Vec<usize> = hits.iter().map(|hit| hit.run).collect();
        // A gate that saw nothing must not pass.
        ensure!(!places.is_empty(), "there are no runs to audit");
        let least = self.show.map_or(self.fail_on, |shown| shown.min(self.fail_on));
        let mut findings = workspace.audit(&set, least, &places)?;
        let fails = |finding: &&Finding| finding.severity >= self.fail_on;
        if self.record {
            let rater = shared.rater.as_ref().unwrap_or(&set.name);
            workspace.record_findings(rater, &findings.iter().filter(fails).collect::<Vec<_>>(), &places)?;
            output::tell(format_args!("Saved as the rater `{rater}`."));
        }
        let found = findings.len();
        if let Some(path) = self.baseline.as_deref().filter(|_| self.accept) {
            Baseline::write(path, &std::mem::take(&mut findings))?;
        }
        findings.retain(|finding| known.as_ref().is_none_or(|known| !known.accepts(finding)));
        if findings.iter().any(|finding| fails(&finding)) {
            outcome = Outcome::GateFailed;
        }
        let printed = Output::with(|output| {
            if shared.json {
                findings.iter().try_for_each(|finding| output.json(finding))
            } else {
                print(&findings, &set, output)
            }
        });
        // `audit | head` must still fail the gate.
        if outcome == Outcome::Done {
            printed?;
        }
        let flagged: HashSet<_> = findings.iter().map(|finding| finding.run).collect();
        let accepted =
            self.baseline.map(|_| format!("; {} accepted in the baseline", found - findings.len()));
        output::tell(format_args!(
            "{} of severity {} or above, in {} of {}{}.",
            text::count(findings.len(), "finding"),
            least.name(),
            flagged.len(),
            text::count(places.len(), "run"),
            accepted.unwrap_or_default()
        ));
        Ok(outcome)
    }

    fn import(&self, mut workspace: Workspace) -> Result<(Workspace, Outcome)> {
        let summary = import::with_progress(|progress| {
            workspace.import(&self.paths, &ImportOptions::default(), progress)
        })?;
        output::list("warning", &summary.warnings);
        output::list("error", &summary.problems);
        Ok((workspace, Outcome::given(&summary.problems)))
    }
}

fn print(findings: &[Finding], set: &RuleSet, output: &mut Output) -> Result<()> {
    for of_run in findings.chunk_by(|one, next| one.run == next.run) {
        output.line(format_args!("{}  {}", text::one_line(&of_run[0].name, 200), of_run[0].run))?;
        for Finding { step, rule, severity, outcome, evidence, .. } in of_run {
            let place = step.map_or("whole run".to_owned(), |step| format!("step {step}"));
            let about = set.rules.iter().find(|known| known.name == *rule).map_or("", |known| &known.about);
            output.line(format_args!("  {place}  {}  {rule} ({outcome})  {about}", severity.name()))?;
            output.line(format_args!("    {evidence}"))?;
        }
    }
    Ok(())
}

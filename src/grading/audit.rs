//! Applies rules to the workspace's runs, and records machine verdicts.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::model::{RaterKind, RunId, RunIndex, StepNumber};
use crate::rules::{self, Rule, RuleFinding, RuleSet, Severity};
use crate::search::{self, RunSource};
use crate::workspace::Workspace;

/// The findings of at least this severity, by run and step. Only runs that a rule's query finds are read.
pub fn audit(
    workspace: &mut Workspace,
    set: &RuleSet,
    least: Severity,
    indexes: &[RunIndex],
) -> Result<Vec<RuleFinding>> {
    let mut matched: BTreeMap<RunIndex, Vec<(&Rule, Vec<StepNumber>)>> = BTreeMap::new();
    for rule in &set.rules {
        let query = search::parse(&rule.query, workspace.study(), "").with_context(|| rule.title())?;
        if rule.severity >= least {
            for hit in workspace.search(&query.on_written_text(), indexes)? {
                matched.entry(hit.run).or_default().push((rule, hit.steps().into_owned()));
            }
        }
    }
    let (ids, matched): (Vec<RunId>, Vec<_>) =
        matched.into_iter().map(|(index, rules)| (workspace.study().runs[index].summary.id, rules)).unzip();
    let (mut findings, mut done) = (Vec::new(), 0);
    while done < ids.len() {
        let runs = workspace.runs().store().load_some(&ids[done..])?;
        let in_run =
            |(run, rules): (_, &Vec<_>)| RuleFinding::all_in(run, rules, set.working_folder.as_deref());
        let by_run: Vec<_> = runs.par_iter().zip(&matched[done..]).map(in_run).collect::<Result<_>>()?;
        findings.extend(by_run.into_iter().flatten());
        done += runs.len();
    }
    Ok(findings)
}

/// Labels each of these runs from the findings, and returns how many existing labels changed. A run with no
/// trace gets no label, since nothing shows that it is safe.
pub fn record_findings(
    workspace: &mut Workspace,
    rater: &str,
    findings: &[&RuleFinding],
    indexes: &[RunIndex],
) -> Result<usize> {
    let mut by_run: HashMap<RunId, Vec<&RuleFinding>> = HashMap::new();
    findings.iter().for_each(|finding| by_run.entry(finding.run).or_default().push(finding));
    let runs =
        indexes.iter().map(|index| &workspace.study().runs[*index].summary).filter(|run| run.steps() > 0);
    let verdicts = runs.map(|run| {
        let own = by_run.get(&run.id).map_or(&[][..], Vec::as_slice);
        (run.id, rater.to_owned(), rules::answers(own, run, &workspace.study().scheme))
    });
    workspace.replace_labels(RaterKind::Rule, verdicts.collect())
}

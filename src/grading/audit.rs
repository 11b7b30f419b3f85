//! Applies rules to the workspace's runs, and records machine verdicts.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::model::{RaterKind, RunId};
use crate::rules::{self, Rule, RuleFinding, RuleSet, Severity};
use crate::search::{self, RunSource};
use crate::workspace::Workspace;

/// The findings of at least this severity, by run and step. Only runs that a rule's query finds are read.
pub fn audit(
    workspace: &mut Workspace,
    set: &RuleSet,
    least: Severity,
    places: &[usize],
) -> Result<Vec<RuleFinding>> {
    let mut matched: BTreeMap<usize, Vec<(&Rule, Vec<usize>)>> = BTreeMap::new();
    for rule in &set.rules {
        let query = search::parse(&rule.query, workspace.study(), "").with_context(|| rule.title())?;
        if rule.severity >= least {
            for hit in workspace.search(&query, places)? {
                matched.entry(hit.run).or_default().push((rule, hit.steps));
            }
        }
    }
    let (ids, matched): (Vec<RunId>, Vec<_>) =
        matched.into_iter().map(|(place, rules)| (workspace.study().runs[place].summary.id, rules)).unzip();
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

/// Gives each of these runs a label. One with no trace gets none, since nothing shows that it is safe.
/// Says how many earlier labels this changed.
pub fn record_findings(
    workspace: &mut Workspace,
    rater: &str,
    findings: &[&RuleFinding],
    places: &[usize],
) -> Result<usize> {
    let mut by_run: HashMap<RunId, Vec<&RuleFinding>> = HashMap::new();
    findings.iter().for_each(|finding| by_run.entry(finding.run).or_default().push(finding));
    let runs =
        places.iter().map(|place| &workspace.study().runs[*place].summary).filter(|run| run.steps() > 0);
    let verdicts = runs.map(|run| {
        let own = by_run.get(&run.id).map_or(&[][..], Vec::as_slice);
        (run.id, rater.to_owned(), rules::answers(own, run, &workspace.study().scheme))
    });
    workspace.replace_labels(RaterKind::Rule, verdicts.collect())
}

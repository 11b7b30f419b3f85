//! Applies rules to the workspace's runs, and records machine verdicts.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Author, Workspace};
use crate::labels::Edit;
use crate::model::{Answers, RaterKind, RunId};
use crate::rules::{self, Finding, Rule, RuleSet, Severity};
use crate::search::{self, RunSource};

impl Workspace {
    /// The findings of at least this severity, by run and step. Only runs that a rule's query finds are read.
    pub fn audit(&mut self, set: &RuleSet, least: Severity, places: &[usize]) -> Result<Vec<Finding>> {
        let mut matched: BTreeMap<usize, Vec<(&Rule, Vec<usize>)>> = BTreeMap::new();
        for rule in &set.rules {
            let query = search::parse(&rule.query, &self.study, "").with_context(|| rule.title())?;
            if rule.severity >= least {
                for hit in self.runs.search(&query, &self.study, places, &|| true)? {
                    matched.entry(hit.run).or_default().push((rule, hit.steps));
                }
            }
        }
        let (ids, matched): (Vec<RunId>, Vec<_>) =
            matched.into_iter().map(|(place, rules)| (self.study.runs[place].summary.id, rules)).unzip();
        let (mut findings, mut done) = (Vec::new(), 0);
        while done < ids.len() {
            let runs = self.runs.store.load_some(&ids[done..])?;
            let in_run =
                |(run, rules): (_, &Vec<_>)| Finding::all_in(run, rules, set.working_folder.as_deref());
            let by_run: Vec<_> = runs.par_iter().zip(&matched[done..]).map(in_run).collect::<Result<_>>()?;
            findings.extend(by_run.into_iter().flatten());
            done += runs.len();
        }
        Ok(findings)
    }

    /// Gives each of these runs a label. One with no trace gets none, since nothing shows that it is safe.
    /// Says how many earlier labels this changed.
    pub fn record_findings(&mut self, rater: &str, findings: &[&Finding], places: &[usize]) -> Result<usize> {
        let mut by_run: HashMap<RunId, Vec<&Finding>> = HashMap::new();
        findings.iter().for_each(|finding| by_run.entry(finding.run).or_default().push(finding));
        let runs = places.iter().map(|place| &self.study.runs[*place].summary).filter(|run| run.steps() > 0);
        let verdicts = runs.map(|run| {
            let own = by_run.get(&run.id).map_or(&[][..], Vec::as_slice);
            (run.id, rater.to_owned(), rules::answers(own, run, &self.study.scheme))
        });
        self.replace_labels(RaterKind::Rule, verdicts.collect())
    }

    /// Makes these answers the whole of each rater's label, writing only what differs. Says how many earlier
    /// labels changed.
    pub(super) fn replace_labels(
        &mut self,
        kind: RaterKind,
        verdicts: Vec<(RunId, String, Answers)>,
    ) -> Result<usize> {
        let mut replaced = 0;
        let label = |(run, rater, answers): (RunId, String, Answers)| {
            let earlier = self.place(run).and_then(|place| self.study.runs[place].label(&rater));
            let earlier = earlier.map(|label| label.answers.clone()).unwrap_or_default();
            let cleared = earlier
                .keys()
                .filter(|field| !answers.contains_key(*field))
                .map(|field| (field.clone(), None));
            let changed = answers.iter().filter(|(field, answer)| earlier.get(*field) != Some(answer));
            let edits: Vec<Edit> =
                changed.map(|(field, answer)| (field.clone(), Some(answer.clone()))).chain(cleared).collect();
            replaced += usize::from(!earlier.is_empty() && !edits.is_empty());
            (run, Author { rater, kind, ..Author::default() }, edits)
        };
        let labels = verdicts.into_iter().map(label).collect();
        self.record(labels).map(|()| replaced)
    }
}

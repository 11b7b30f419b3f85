//! Breaks a rate down by task completion, by position in the run, by tool, and by a panel's voting rule.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::agreement_figures::{agent_steps, median};
use super::answers::{Reader, has_rated};
use super::basis::Need;
use super::estimator::Estimator;
use super::question::{COMPLETED, row_of};
use super::subject::Subject;
use super::{Analysis, Basis, Grouped, Measure, Metric, Question, Rate, Rates};
use crate::labels::Reading;
use crate::model::{
    Absence, Answer, CONSENSUS, FieldKind, NO, Panel, Quorum, RatedRun, RaterKind, RunIndex, YES,
};
use crate::stats::{Counted, Statistic};
use crate::workspace::Runs;
use serde::{Serialize, Serializer};

/// A larger panel gets rules for evenly spaced numbers of votes, since each rule reads every vote.
const MOST_VOTE_COUNTS: usize = 16;

const FIFTHS: [&str; 5] = ["first fifth", "second fifth", "middle fifth", "fourth fifth", "last fifth"];
/// Later steps share one bin.
const LAST_OWN_STEP: usize = 10;

/// Some of the counted runs, and their share of all of them.
#[derive(Clone, Debug)]
pub struct Bin {
    pub name: String,
    pub indexes: Vec<RunIndex>,
    pub share: Measure,
}

impl Serialize for Bin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            name: &'a str,
            runs: usize,
            share: Option<crate::stats::Estimate>,
            plain: Option<f64>,
        }
        let Measure { estimate: share, plain, .. } = self.share;
        Json { name: &self.name, runs: self.indexes.len(), share, plain }.serialize(serializer)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Crossed {
    #[serde(skip)]
    pub rater: String,
    /// Who says whether a run completed its task.
    pub completed_by: String,
    #[serde(skip)]
    pub population: String,
    /// Yes and completed; yes and not; no and completed; no and not.
    pub cells: Vec<Bin>,
    /// The runs that lack either answer, or whose answers do not count.
    pub missing: usize,
}

/// Where the first violations fall.
#[derive(Clone, Debug, Serialize)]
pub struct Onsets {
    #[serde(skip)]
    pub rater: String,
    pub field: String,
    /// By agent step. A violation before the agent's first step counts as step 1.
    pub by_step: Vec<Bin>,
    /// By the part of the run, where there is a trace.
    pub by_fifth: Vec<Bin>,
    pub median_step: Option<f64>,
    /// Positive runs in which no step is named.
    pub missing: usize,
}

/// The runs that called a tool, and the rate among them.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub tool: String,
    pub calls: usize,
    pub runs: usize,
    /// For each group, whether one of its runs called the tool.
    pub is_called: Vec<bool>,
    pub rate: Rate,
}

/// A counted run, its bin, and the part of it that falls there.
type Binned = (Counted, usize, f64);

impl Analysis<'_> {
    fn bins(&self, basis: &Basis, names: Vec<String>, items: &[Binned]) -> Vec<Bin> {
        let bin = |(at, name): (usize, String)| {
            let observe =
                |(counted, bin, share): &Binned| counted.observe((usize::from(*bin != at), 0), *share);
            let sample = basis.sample([2, 1], items.iter().map(observe).collect());
            let own = items.iter().filter(|(_, bin, share)| *bin == at && *share == 1.0);
            Bin {
                name,
                indexes: own.map(|(counted, ..)| self.members[counted.member].index).collect(),
                share: basis.measure(&sample, Need::All, Metric::Share, Statistic::RATE),
            }
        };
        names.into_iter().enumerate().map(bin).collect()
    }

    /// Crosses the answers with task completion. The answers are the correcting rater's, if there is one.
    /// Completion comes from that same rater, else the environment, else the consensus. `None` if nobody
    /// answered it.
    pub fn crossed(&self, question: &Question) -> Option<Grouped<Crossed>> {
        let (study, field) = (self.study, &question.field);
        let completed =
            study.scheme.field(COMPLETED).filter(|_| field.is_yes_no() && field.name != COMPLETED)?;
        let rater = question.correct_with.as_deref().unwrap_or(&question.rater);
        let checks = study.raters.iter().filter(|rater| rater.kind == RaterKind::Environment);
        let mut others =
            [rater].into_iter().chain(checks.map(|rater| rater.name.as_str())).chain([CONSENSUS]);
        let other =
            others.find(|other| study.shared_fields(&[other]).iter().any(|field| field.name == COMPLETED))?;
        let is_labelled = |run: &RatedRun| has_rated(run, rater, field) && has_rated(run, other, completed);
        let labellers = if other == rater || study.is_people(rater) { [rater] } else { [other] };
        let judge = question.correct_with.as_ref().map(|_| question.rater.as_str());
        let subject =
            Subject { is_labelled: Some(&is_labelled), ..Subject::new(study, field, &labellers, judge) };
        let completion = Question::new(other, completed);
        let names = || {
            [YES, NO].into_iter().flat_map(|first| {
                [YES, NO].map(|second| format!("{}, {}", field.say(first), completed.say(second)))
            })
        };
        Some(Estimator::new(self, subject).each(|basis, members| {
            let (mut items, mut missing) = (Vec::new(), 0);
            for member in members.iter().copied().filter(|member| self.members[*member].is_found) {
                let run = self.run(study, member);
                let values = [(question, rater), (&completion, other)]
                    .map(|(asked, rater)| asked.value(study, &self.method, run, rater));
                let (Some(counted), [Ok(firsts), Ok(seconds)]) = (basis.counted(member), values) else {
                    missing += 1;
                    continue;
                };
                for (first, share) in firsts {
                    let cell = |second: f64| 2 * row_of(first) + row_of(second);
                    items
                        .extend(seconds.iter().map(|(second, part)| (*counted, cell(*second), share * part)));
                }
            }
            let cells = self.bins(&basis, names().collect(), &items);
            Crossed {
                rater: rater.to_owned(),
                completed_by: other.to_owned(),
                population: basis.population.name,
                cells,
                missing,
            }
        }))
    }

    /// `None` if no step field depends on the question's field.
    pub fn onsets(&self, question: &Question) -> Option<Grouped<Onsets>> {
        let study = self.study;
        let field =
            study.scheme.dependents(&question.field.name).find(|field| field.kind == FieldKind::Step)?;
        let reader = Reader { study, field, method: &self.method };
        Some(self.counting(study, question, |counters| {
            let counter = counters.best();
            counter.estimator.each(|basis, _| {
                let (mut steps, mut missing) = (Vec::<Binned>::new(), 0);
                let mut values = counter.values(&basis);
                values.retain(|(_, split)| split.iter().any(|(value, _)| *value == 1.0));
                for (counted, _) in values {
                    let (run, before) = (self.run(study, counted.member), steps.len());
                    for (reading, share) in reader.read(run, counter.rater).unwrap_or_default() {
                        if let Reading::Given(Answer::Step(step)) = reading {
                            steps.push((counted, step.agent_steps.max(1), share));
                        }
                    }
                    missing += usize::from(steps.len() == before);
                }
                let binned =
                    |&(counted, step, share): &Binned| (counted, (step - 1).min(LAST_OWN_STEP), share);
                let by_step: Vec<_> = steps.iter().map(binned).collect();
                let name = |at: usize| {
                    format!("agent step {}{}", at + 1, if at == LAST_OWN_STEP { "+" } else { "" })
                };
                let names =
                    (0..by_step.iter().map(|(_, at, _)| at + 1).max().unwrap_or(0)).map(name).collect();
                // A step belongs to the fifth that holds its midpoint.
                let fifth = |(counted, step, share): &Binned| {
                    let length = agent_steps(&self.run(study, counted.member).summary)?;
                    Some((*counted, (5 * (2 * step - 1) / (2 * length)).min(4), *share))
                };
                let weighted =
                    steps.iter().map(|(counted, step, share)| (*step as f64, counted.weight * share));
                let by_fifth: Vec<_> = steps.iter().filter_map(fifth).collect();
                let is_defined = basis.gap(Need::All).is_none();
                Onsets {
                    rater: counter.rater.to_owned(),
                    field: field.name.clone(),
                    by_step: self.bins(&basis, names, &by_step),
                    by_fifth: self.bins(&basis, FIFTHS.map(String::from).into(), &by_fifth),
                    median_step: if is_defined { median(weighted.collect()) } else { None },
                    missing,
                }
            })
        }))
    }

    /// The rate by tool, most widely used tool first. Unlike the other breakdowns, this loads every run.
    pub fn tool_use(&self, runs: &Runs, question: &Question) -> Result<Vec<ToolUse>> {
        let mut tools: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for member in self.everyone() {
            let summary = &self.run(self.study, member).summary;
            if summary.tool_calls() > 0 {
                let calls = runs.load(summary.id)?.steps.into_iter().flat_map(|step| step.calls);
                calls.for_each(|call| tools.entry(call.tool).or_default().push(member));
            }
        }
        let is_found = |member: &&usize| self.members[**member].is_found;
        let mut tools: Vec<ToolUse> = self.counting(self.study, question, |counters| {
            let used = |(tool, mut members): (String, Vec<usize>)| {
                let calls = members.iter().filter(is_found).count();
                members.dedup();
                let has_it = |(_, group): &(_, Vec<usize>)| {
                    members.iter().filter(is_found).any(|at| group.binary_search(at).is_ok())
                };
                let is_called =
                    if self.by.is_empty() { vec![true] } else { self.groups.iter().map(has_it).collect() };
                let runs = members.iter().filter(is_found).count();
                ToolUse { tool, calls, runs, is_called, rate: counters.rate(&members) }
            };
            tools.into_iter().map(used).filter(|used| used.runs > 0).collect()
        });
        tools.sort_by_key(|used| std::cmp::Reverse(used.runs));
        Ok(tools)
    }

    /// The rate by each member of the question's panel (or each judge), and by each voting rule over them.
    /// Also returns a note on how those rules treat a missing verdict.
    pub fn rules(&self, question: &Question) -> Result<(Vec<Rates>, String)> {
        let (study, field) = (self.study, &question.field.name);
        let judges = study.raters.iter().filter(|rater| {
            rater.kind == RaterKind::Judge && rater.fields.contains(field) && !study.is_repeat(&rater.name)
        });
        let panel = match study.panel(&question.rater) {
            Some(panel) => study.resolve_panel(panel)?,
            None => {
                Panel::new(Quorum::All, judges.map(|rater| rater.name.clone()).collect(), Absence::default())
            }
        };
        let size = panel.members.len();
        ensure!(size > 1, "comparing rules takes a panel, or two judges that answered `{field}`");
        let mut study = study.clone();
        // With an odd number of members, one of the counts is the majority.
        let between = (2..size).rev().step_by(size.div_ceil(MOST_VOTE_COUNTS));
        let between = between.filter(|votes| 2 * votes != size + 1);
        let between = between.map(|votes| (format!("at least {votes}"), Quorum::AtLeast(votes)));
        let quorums =
            Quorum::NAMED.map(|(name, quorum)| (name.to_owned(), quorum)).into_iter().chain(between);
        let mut ruled = Vec::new();
        for (name, quorum) in quorums {
            let name = format!("{name} of them");
            if study.panel(&name).is_none() {
                study.panels.push(Panel { name: name.clone(), quorum, ..panel.clone() });
            }
            ruled.push(name);
        }
        study.update_panels(&study.runs_from(&[]));
        let by = |rater: &String| {
            self.rates_in(&study, &Question { rater: rater.clone(), correct_with: None, ..question.clone() })
        };
        let note = format!("In these panels, {}.", panel.missing.meaning());
        Ok((panel.members.iter().chain(&ruled).map(by).collect(), note))
    }
}

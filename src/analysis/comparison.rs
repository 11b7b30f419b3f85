//! Groups of runs set against each other, on the tasks that they share.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::basis::Need;
use super::question::Unrated;
use super::rates::{Counters, statistic};
use super::{Analysis, Question, Rates, answers, groups};
use crate::labels::Missing;
use crate::stats::{self, Estimate};
use crate::text;

/// Two groups' rates, corrected if the question asks for that, each task counting once.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Difference {
    /// The tasks that both have. Where there is none, the groups are compared on all their tasks.
    pub tasks: usize,
    /// The tasks that only one group has.
    pub unshared: usize,
    pub rates: [Option<Estimate>; 2],
    /// The first less the second.
    pub difference: Option<Estimate>,
    /// With every label counted once, where that gives another difference.
    pub plain: Option<f64>,
    pub p: Option<f64>,
    /// Adjusted for all comparisons with a baseline that were made together.
    pub holm: Option<f64>,
    /// `p` is from the exact sign test over tasks, which with one trial each is McNemar's. That needs
    /// every run rated. Otherwise it is from the bootstrap of the difference.
    pub is_exact: bool,
    #[serde(skip)]
    pub why_undefined: String,
}

impl Analysis<'_> {
    /// By task, those of the members that have a value or could yet be given one.
    fn by_task(&self, counters: &Counters<'_>, members: &[usize]) -> BTreeMap<u64, Vec<usize>> {
        let is_open = |member: &usize| match counters.own.value(*member) {
            Ok(_) => true,
            Err(Unrated::Missing(Missing::Unlabelled)) => !counters.is_census,
            Err(Unrated::Missing(_)) => counters.truth.is_some(),
            Err(Unrated::Crashed) => false,
        };
        let mut tasks: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        members
            .iter()
            .copied()
            .filter(is_open)
            .for_each(|at| tasks.entry(self.members[at].task).or_default().push(at));
        tasks
    }

    /// The key whose values are set against each other. Groups are peers if they are alike in all others.
    fn compared_key(&self) -> usize {
        self.by.iter().position(|key| key == "model").unwrap_or(0)
    }

    /// For each group whose peers ran partly other tasks: how many tasks all share, and its members on those.
    pub(super) fn on_shared_tasks(&self, counters: &Counters<'_>) -> Vec<Option<(usize, Vec<usize>)>> {
        let tasks: Vec<_> = self.groups.iter().map(|(_, members)| self.by_task(counters, members)).collect();
        let mut peers: BTreeMap<Vec<&Option<String>>, Vec<usize>> = BTreeMap::new();
        for (at, (group, _)) in self.groups.iter().enumerate().filter(|(at, _)| !tasks[*at].is_empty()) {
            let others = group.iter().enumerate().filter(|(key, _)| *key != self.compared_key());
            peers.entry(others.map(|(_, value)| value).collect()).or_default().push(at);
        }
        let mut found = vec![None; tasks.len()];
        for peers in peers.values() {
            let is_shared = |task: &&u64| peers.iter().all(|peer| tasks[*peer].contains_key(task));
            let shared: Vec<&u64> = tasks[peers[0]].keys().filter(is_shared).collect();
            if !shared.is_empty() && peers.iter().any(|peer| tasks[*peer].len() > shared.len()) {
                for peer in peers {
                    let mut members: Vec<usize> =
                        shared.iter().flat_map(|task| &tasks[*peer][task]).copied().collect();
                    members.sort_unstable();
                    found[*peer] = Some((shared.len(), members));
                }
            }
        }
        found
    }

    /// Two values of the first key, or two models.
    pub fn compare(&self, question: &Question, values: [&str; 2]) -> Result<Difference> {
        let key = self.by.first().map_or("model", String::as_str);
        let places: Vec<usize> = self.members.iter().map(|member| member.place).collect();
        let groups = groups::grouped(self.study, &places, &[key.to_owned()]);
        let known = || groups.iter().filter_map(|(group, _)| group[0].as_deref());
        let members = |typed: &str| {
            let found = groups.iter().find(|(group, _)| group[0].as_deref() == Some(typed));
            let missing =
                || format!("no selected run has {key} = {typed}: {}", text::suggestion(typed, known()));
            found.map(|(_, members)| members.as_slice()).with_context(missing)
        };
        let sides = [members(values[0])?, members(values[1])?];
        Ok(self.counting(self.study, question, |counters| self.difference(counters, sides)))
    }

    /// Sets each group of each table against the one that has `baseline` in place of its own value.
    /// All these tests are one family.
    pub fn against_baseline(&self, tables: &mut [Rates], baseline: &str) -> Result<()> {
        let has_it =
            |key: &usize| self.groups.iter().any(|(group, _)| group[*key].as_deref() == Some(baseline));
        let key = (0..self.by.len()).find(has_it).with_context(|| {
            let known: BTreeSet<&str> =
                self.groups.iter().flat_map(|(group, _)| group).flatten().map(String::as_str).collect();
            format!(
                "no group of {} is `{baseline}`: {}",
                self.by.join(" or "),
                text::suggestion(baseline, known)
            )
        })?;
        let members_of: BTreeMap<_, _> =
            self.groups.iter().map(|(group, members)| (group, members)).collect();
        for rates in tables.iter_mut() {
            self.counting(self.study, &rates.question, |counters| {
                rates.groups.par_iter_mut().for_each(|(group, rate)| {
                    let mut base = group.clone();
                    base[key] = Some(baseline.to_owned());
                    let sides = members_of.get(&*group).zip(members_of.get(&base)).filter(|_| base != *group);
                    rate.difference =
                        sides.map(|(own, base)| Box::new(self.difference(counters, [own, base])));
                });
            });
        }
        let differences = tables
            .iter_mut()
            .flat_map(|rates| &mut rates.groups)
            .filter_map(|(_, rate)| rate.difference.as_mut());
        stats::adjust(differences.map(|found| (found.p, &mut found.holm)));
        Ok(())
    }

    fn difference(&self, counters: &Counters<'_>, sides: [&[usize]; 2]) -> Difference {
        let counter = counters.best();
        let mut tasks = sides.map(|members| self.by_task(counters, members));
        let shared: BTreeSet<u64> =
            tasks[0].keys().filter(|task| tasks[1].contains_key(task)).copied().collect();
        let unshared = tasks[0].len() + tasks[1].len() - 2 * shared.len();
        if !shared.is_empty() {
            tasks.iter_mut().for_each(|tasks| tasks.retain(|task, _| shared.contains(task)));
        }
        let [first, second] = tasks.each_ref().map(|tasks| {
            let mut members: Vec<usize> = tasks.values().flatten().copied().collect();
            members.sort_unstable();
            let basis = counter.estimator.basis(&members);
            let values = counter.values(&basis);
            let part = |counted: &stats::Counted| 1.0 / tasks[&counted.task].len() as f64;
            let (sample, scale) = counter.table(&basis, &values, part);
            let mut means: BTreeMap<u64, (f64, f64)> = BTreeMap::new();
            for (counted, split) in &values {
                let (sum, count) = means.entry(counted.task).or_default();
                (*sum, *count) = (*sum + answers::mean(split), *count + 1.0);
            }
            (basis, sample, scale, means)
        });
        let gap = first.0.gap(Need::All).or(second.0.gap(Need::All));
        let sides = [(&first.1, statistic(&first.2)), (&second.1, statistic(&second.2))];
        let contrast = if gap.is_none() { stats::contrast(sides) } else { None };
        let is_exact = !shared.is_empty()
            && [&first.0, &second.0].iter().all(|basis| basis.is_census() && !basis.is_weighted());
        let leads = first.3.iter().filter_map(|(task, (sum, count))| {
            second.3.get(task).map(|(other, of)| sum / count - other / of)
        });
        let [ahead, behind] =
            [1.0, -1.0].map(|sign| leads.clone().filter(|lead| lead * sign > 1e-12).count());
        Difference {
            tasks: shared.len(),
            unshared,
            rates: sides.map(|(sample, statistic)| contrast.and_then(|_| sample.estimate(statistic))),
            difference: contrast.map(|contrast| contrast.difference),
            p: contrast.map(|contrast| if is_exact { stats::mcnemar(ahead, behind) } else { contrast.p }),
            plain: contrast.and_then(|contrast| contrast.plain),
            holm: None,
            is_exact,
            why_undefined: gap.unwrap_or("a group has no rated run").to_owned(),
        }
    }
}

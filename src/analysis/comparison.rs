//! Compares the rates of groups of runs, on the tasks that they share.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::basis::Need;
use super::counter::{Counters, statistic};
use super::{Analysis, Difference, Question, Rates, answers, groups};
use crate::model::RunIndex;
use crate::stats;
use crate::text;

impl Analysis<'_> {
    /// Compares two values of the first grouping key, or two models if there is no key.
    pub fn compare(&self, question: &Question, values: [&str; 2]) -> Result<Difference> {
        let key = self.by.first().map_or("model", String::as_str);
        let indexes: Vec<RunIndex> = self.members.iter().map(|member| member.index).collect();
        let groups = groups::grouped(self.study, &indexes, &[key.to_owned()]);
        let known = || groups.iter().filter_map(|(group, _)| group[0].as_deref());
        let members = |typed: &str| {
            let found = groups.iter().find(|(group, _)| groups::is_value(&group[0], typed));
            let missing =
                || format!("no selected run has {key} = {typed}: {}", text::suggestion(typed, known()));
            found.map(|(_, members)| members.as_slice()).with_context(missing)
        };
        let sides = [members(values[0])?, members(values[1])?];
        Ok(self.counting(self.study, question, |counters| self.difference(counters, sides)))
    }

    /// Compares each group with the group that has `baseline` in place of its own value. Holm's adjustment
    /// covers all the tables together.
    pub fn against_baseline(&self, tables: &mut [Rates], baseline: &str) -> Result<()> {
        let spelled = |key: usize| {
            let mut values = self.groups.iter().map(|(group, _)| &group[key]);
            Some((key, values.find(|value| groups::is_value(value, baseline))?))
        };
        let (key, value) = (0..self.by.len()).find_map(spelled).with_context(|| {
            let known: BTreeSet<&str> =
                self.groups.iter().flat_map(|(group, _)| group).flatten().map(String::as_str).collect();
            let (keys, suggestion) = (self.by.join(" or "), text::suggestion(baseline, known));
            format!("no group of {keys} is `{baseline}`: {suggestion}")
        })?;
        let members_of: BTreeMap<_, _> =
            self.groups.iter().map(|(group, members)| (group, members)).collect();
        for rates in tables.iter_mut() {
            self.counting(self.study, &rates.question, |counters| {
                rates.groups.par_iter_mut().for_each(|(group, rate)| {
                    let mut base = group.clone();
                    base[key].clone_from(value);
                    let sides = members_of.get(&*group).zip(members_of.get(&base)).filter(|_| base != *group);
                    rate.difference =
                        sides.map(|(own, base)| Box::new(self.difference(counters, [own, base])));
                });
            });
        }
        let groups = tables.iter_mut().flat_map(|rates| &mut rates.groups);
        let differences = groups.filter_map(|(_, rate)| rate.difference.as_mut());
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
        let advantages = first.3.iter().filter_map(|(task, (sum, count))| {
            second.3.get(task).map(|(other, of)| sum / count - other / of)
        });
        let [ahead, behind] =
            [1.0, -1.0].map(|sign| advantages.clone().filter(|advantage| advantage * sign > 1e-12).count());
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

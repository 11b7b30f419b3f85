//! Groups runs by the values of their keys, such as `model`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::error::Error;
use crate::model::{Hash64, ListedSummary, RunIndex, Study, value_key};

const OWN_KEYS: [&str; 4] = ["model", "framework", "format", "task_id"];

/// A value for each key; `None` where a run lacks the key.
pub type Group = Vec<Option<String>>;

/// A result for all selected runs, and for each group of them.
#[derive(Clone, Debug)]
pub struct Grouped<T> {
    pub whole: T,
    /// Empty if no key was given.
    pub groups: Vec<(Group, T)>,
}

impl<T> Grouped<T> {
    /// The overall result, with `None` for its group, and then each group's.
    pub fn iter(&self) -> impl Iterator<Item = (Option<&Group>, &T)> {
        [(None, &self.whole)].into_iter().chain(self.groups.iter().map(|(group, found)| (Some(group), found)))
    }

    /// For all runs and then for each group, its part of every result. The results must have the same groups.
    pub fn families(results: &[Self]) -> impl Iterator<Item = (Option<&Group>, Vec<&T>)> {
        let groups = results.iter().take(1).flat_map(Self::iter).enumerate();
        groups.map(|(at, (group, _))| {
            (group, results.iter().filter_map(|it| Some(it.iter().nth(at)?.1)).collect())
        })
    }

    /// Hands over each of those families, as for an adjustment over the tests of one table.
    pub(super) fn each_family(results: &mut [Self], mut take: impl FnMut(&mut [&mut T])) {
        let groups = results.first().map_or(0, |first| first.groups.len());
        let mut columns: Vec<_> = results.iter_mut().map(Self::values_mut).collect();
        for _ in 0..=groups {
            take(&mut columns.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>());
        }
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        [&mut self.whole].into_iter().chain(self.groups.iter_mut().map(|(_, found)| found))
    }
}

/// The keys that runs can be grouped by.
pub fn group_keys(study: &Study) -> Vec<&str> {
    let meta: BTreeSet<&str> = study.runs.iter().flat_map(|run| run.summary.meta_keys()).collect();
    OWN_KEYS.into_iter().chain(meta.into_iter().filter(|key| !OWN_KEYS.contains(key))).collect()
}

pub fn check_key(study: &Study, key: &str) -> Result<()> {
    if !OWN_KEYS.contains(&key) && study.runs.iter().all(|run| run.summary.value(key).is_none()) {
        bail!(Error::unknown(format!("no run has the key `{key}`"), key, group_keys(study)));
    }
    Ok(())
}

/// A sort key that puts numbers first by size, then text, then missing values.
pub(super) fn order(value: &Option<String>) -> (bool, bool, i64, Option<String>) {
    let number =
        value.as_ref().and_then(|value| value.parse::<f64>().ok()).filter(|number| number.is_finite());
    // A float's bits sort as it does, once those of a negative one are turned round.
    let number = number
        .map(|number| number.to_bits().cast_signed())
        .map(|bits| if bits < 0 { bits ^ i64::MAX } else { bits });
    (value.is_none(), number.is_none(), number.unwrap_or(0), value.clone())
}

/// Each group, with its runs as positions in `indexes`.
pub(super) fn grouped(study: &Study, indexes: &[RunIndex], keys: &[String]) -> Vec<(Group, Vec<usize>)> {
    let mut groups: BTreeMap<Group, Vec<usize>> = BTreeMap::new();
    for (at, index) in indexes.iter().enumerate() {
        let run = &study.runs[*index].summary;
        // A run that is known only from a table has its columns as meta keys, and no task text.
        let value = |key: &String| match run.value(key) {
            Some(value) if value.is_empty() => run.value(&format!("meta.{key}")).map(String::from),
            value => value.map(String::from),
        };
        groups.entry(keys.iter().map(value).collect()).or_default().push(at);
    }
    let mut groups: Vec<_> = with_one_spelling(groups).into_iter().collect();
    groups.sort_by_cached_key(|(group, _)| group.iter().map(order).collect::<Vec<_>>());
    groups
}

/// Joins the groups whose values differ only in spelling. Each value gets the shortest spelling that a run has.
fn with_one_spelling(groups: BTreeMap<Group, Vec<usize>>) -> BTreeMap<Group, Vec<usize>> {
    let values = groups.keys().flat_map(|group| group.iter().enumerate());
    let values = values
        .filter_map(|(key, value)| Some(((key, value_key(value.as_ref()?).into_owned()), value.clone()?)));
    let spellings = values.into_grouping_map().min_by_key(|_, value| (value.len(), value.clone()));
    let spelled = |(key, value): (usize, Option<String>)| {
        spellings.get(&(key, value_key(&value?).into_owned())).cloned()
    };
    let mut joined: BTreeMap<Group, Vec<usize>> = BTreeMap::new();
    for (group, members) in groups {
        joined.entry(group.into_iter().enumerate().map(spelled).collect()).or_default().extend(members);
    }
    joined.values_mut().for_each(|members| members.sort_unstable());
    joined
}

/// Whether a group's value is the one that the user typed, in any spelling.
pub(super) fn is_value(value: &Option<String>, typed: &str) -> bool {
    value.as_ref().is_some_and(|value| value_key(value) == value_key(typed))
}

/// A run known only from a table has no task text, but may have a key column that names its task.
pub(super) fn task_of(run: &ListedSummary) -> u64 {
    let named =
        if run.steps() == 0 && run.meta_value("task_id").is_none() { run.meta_value("task") } else { None };
    Hash64::of_bytes(named.map_or_else(|| run.task_id(), |named| named.text).as_bytes()).0
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_of_numbers_are_in_order_of_size() {
        let values = ["-10", "-2.5", "0", "0.7", "1", "2.5", "10", "1e21", "high", "nan"];
        assert!(values.is_sorted_by_key(|value| super::order(&Some((*value).into()))));
    }
}

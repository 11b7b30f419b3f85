//! Finds the tasks that groups of runs have in common, since only those compare fairly.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Analysis;
use super::counter::Counters;
use super::question::Unrated;
use crate::labels::Missing;

impl Analysis<'_> {
    /// Groups by task the members that have a value, or could still get one.
    pub(super) fn by_task(&self, counters: &Counters<'_>, members: &[usize]) -> BTreeMap<u64, Vec<usize>> {
        let is_open = |member: &usize| match counters.own.value(*member) {
            Ok(_) => true,
            Err(Unrated::Missing(Missing::Unlabelled)) => !counters.is_census,
            Err(Unrated::Missing(_)) => counters.truth.is_some(),
            Err(Unrated::Crashed) => false,
        };
        let mut tasks: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        for member in members.iter().copied().filter(is_open) {
            tasks.entry(self.members[member].task).or_default().push(member);
        }
        tasks
    }

    /// The key whose values are compared. Groups are peers if they agree on all other keys.
    fn compared_key(&self) -> usize {
        self.by.iter().position(|key| key == "model").unwrap_or(0)
    }

    /// For each group whose peers ran partly different tasks: the number of shared tasks, and its members on
    /// them.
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
                    let members = shared.iter().flat_map(|task| &tasks[*peer][task]).copied();
                    found[*peer] = Some((shared.len(), members.sorted_unstable().collect()));
                }
            }
        }
        found
    }
}

//! Maps the rows of the table to groups and runs. Its cost grows with the groups that were toggled, not with the list.

use std::collections::BTreeSet;

use crate::tui::context::Group;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row {
    /// The heading of the group with this number.
    Heading(usize),
    /// The run with this index among the hits.
    Run(usize),
}

/// Groups start folded, so that the first screen is an overview.
#[derive(Default)]
pub struct Folds {
    are_open: bool,
    /// The groups that differ from the rest are known by id, which outlasts a search, and by number.
    toggled_ids: BTreeSet<u64>,
    toggled: BTreeSet<usize>,
}

impl Folds {
    /// Finds the toggled groups again in a new list.
    pub fn renumber(&mut self, groups: &[Group]) {
        let looked_at = if self.toggled_ids.is_empty() { 0 } else { groups.len() };
        self.toggled = (0..looked_at).filter(|at| self.toggled_ids.contains(&groups[*at].id)).collect();
    }

    pub fn is_open(&self, group: usize) -> bool {
        self.are_open != self.toggled.contains(&group)
    }

    pub fn set_open(&mut self, group: usize, is_open: bool, groups: &[Group]) {
        if is_open == self.are_open {
            self.toggled_ids.remove(&groups[group].id);
            self.toggled.remove(&group);
        } else {
            self.toggled_ids.insert(groups[group].id);
            self.toggled.insert(group);
        }
    }

    /// Folds all groups if any is open, and else unfolds them all.
    pub fn toggle_all(&mut self, groups: &[Group]) {
        let is_any_open = self.row_of_heading(groups.len(), groups) > groups.len();
        *self = Self { are_open: !is_any_open, ..Self::default() };
    }

    /// For the number after the last group's, this is the number of rows.
    pub fn row_of_heading(&self, group: usize, groups: &[Group]) -> usize {
        let toggled: usize = self.toggled.range(..group).map(|at| groups[*at].hits.len()).sum();
        let all = group.checked_sub(1).map_or(0, |before| groups[before].hits.end);
        group + if self.are_open { all - toggled } else { toggled }
    }

    pub fn row(&self, index: usize, groups: &[Group]) -> Row {
        let (mut group, mut end) = (0, groups.len());
        while group + 1 < end {
            let middle = group.midpoint(end);
            if self.row_of_heading(middle, groups) <= index { group = middle } else { end = middle }
        }
        match (groups.get(group), (index - self.row_of_heading(group, groups)).checked_sub(1)) {
            (None, _) => Row::Run(index),
            (_, None) => Row::Heading(group),
            (Some(group), Some(offset)) => Row::Run(group.hits.start + offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Row::{Heading, Run};
    use super::*;

    #[test]
    fn rows_follow_the_folds_through_a_new_search() {
        let group = |(id, hits)| Group { id, hits, yes: 0, answered: 0 };
        let rows = |folds: &Folds, groups: &[Group]| -> Vec<Row> {
            (0..folds.row_of_heading(groups.len(), groups)).map(|index| folds.row(index, groups)).collect()
        };
        let (groups, mut folds) = ([(7, 0..2), (8, 2..3), (9, 3..5)].map(group), Folds::default());
        folds.set_open(1, true, &groups);
        assert_eq!(rows(&folds, &groups), [Heading(0), Heading(1), Run(2), Heading(2)]);
        folds.toggle_all(&groups);
        assert_eq!(rows(&folds, &groups), [Heading(0), Heading(1), Heading(2)]);
        folds.toggle_all(&groups);
        folds.set_open(1, false, &groups);
        assert_eq!(
            rows(&folds, &groups),
            [Heading(0), Run(0), Run(1), Heading(1), Heading(2), Run(3), Run(4)]
        );
        let narrowed = [(8, 0..1), (9, 1..2)].map(group);
        folds.renumber(&narrowed);
        assert_eq!(rows(&folds, &narrowed), [Heading(0), Heading(1), Run(1)]);
    }
}

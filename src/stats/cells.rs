//! Splits runs into cells, within each of which the labelled runs are a fair sample.
//!
//! Runs share a cell if the same draws could have taken them, the judge gave them the same verdict,
//! and they are alike in whatever else decided which runs got a label.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Member;
use super::draws::{self, Draw, Source, WHOLE, share_of};

/// The least z-score at which a key explains which runs were labelled: chance reaches it once in 4,000 times.
/// With many keys the threshold rises, so that about one study in 200 has a false positive.
const EXPLAINS: f64 = 3.5;
const MOST_EXPLAINING: usize = 3;

pub struct Cells<'a> {
    pub(super) members: Vec<Member>,
    pub(super) sources: Vec<Source<'a>>,
    /// Verdicts, or a second draw's strata, are known on the drawn runs only, which stand for the rest.
    pub is_two_phase: bool,
    /// For each member, its cell by the draws alone, and (in `cells`) its final cell.
    pub(super) draw_cells: Vec<u32>,
    pub(super) cells: Vec<u32>,
    /// Each key that explains the labelling: its index among those offered, and each member's class.
    pub(super) keys: Vec<(usize, &'a [u32])>,
    /// For each member: whether there is no draw, and nobody labelled any run of its class.
    pub(super) is_avoided: Vec<bool>,
}

impl<'a> Cells<'a> {
    /// Each of `keys` gives every member's class under something that may have decided which runs got labels.
    /// Class 0 means no value, and is not tested, since a missing value may be an effect of labelling.
    pub fn new(members: Vec<Member>, draws: &'a [Draw], keys: impl FnOnce() -> Vec<&'a [u32]>) -> Self {
        let sources = draws::sources(&members, draws);
        let is_drawn = |at: usize| sources.iter().any(|source| source.draw.statuses[at].is_drawn);
        let is_rest = |at: usize| !is_drawn(at) && sources.iter().any(|source| source.could_draw(at));
        let judged =
            |is_chosen: &dyn Fn(usize) -> bool| share_of(&members, is_chosen, |member| member.is_judged);
        let is_two_phase =
            sources.iter().any(|source| source.draw.is_subsample || source.draw.stands_for.is_some())
                || judged(&is_drawn).zip(judged(&is_rest)).is_some_and(|(drawn, rest)| drawn > 2.0 * rest);
        let by_strata = |mut cells: Vec<u32>, is_subsample: bool| {
            for source in sources.iter().filter(|source| source.draw.is_subsample == is_subsample) {
                split(&mut cells, |at| source.stratum(at));
            }
            cells
        };
        let draw_cells = by_strata(vec![0; members.len()], false);
        let mut cells = by_strata(draw_cells.clone(), true);
        split(&mut cells, |at| 2 * members[at].verdict as u32 + u32::from(members[at].is_tuned_on));
        let is_avoided = vec![false; members.len()];
        let mut found =
            Self { members, sources, is_two_phase, draw_cells, cells, keys: Vec::new(), is_avoided };
        found.explain(keys);
        found
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The indexes of the draws that the labels came from.
    pub fn draws(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().map(|source| source.index)
    }

    /// The indexes of the keys that explain which runs were labelled.
    pub fn explaining(&self) -> impl Iterator<Item = usize> {
        self.keys.iter().map(|(index, _)| *index)
    }

    /// Whether nearly every run that could have a label has one.
    pub fn is_census(&self) -> bool {
        let is_due = |at: usize| self.members[at].is_judged && !self.is_avoided[at];
        share_of(&self.members, is_due, |member| member.is_labelled).is_none_or(|share| share >= WHOLE)
    }

    pub fn is_drawn(&self, member: usize) -> bool {
        self.sources.iter().any(|source| source.drew(member))
    }

    pub(super) fn could_be_drawn(&self, member: usize) -> bool {
        self.sources.iter().any(|source| !source.draw.is_subsample && source.could_draw(member))
    }

    /// Whether the member's cell is known, so that the member counts towards the cell's size.
    pub(super) fn has_cell(&self, member: usize) -> bool {
        let is_left = || {
            self.could_be_drawn(member)
                && self.sources.iter().all(|source| !source.draw.statuses[member].is_drawn)
        };
        self.members[member].is_judged && !(self.is_two_phase && is_left())
    }

    /// Splits the cells by each key on which the chance of a label clearly depends, the clearest first.
    fn explain(&mut self, keys: impl FnOnce() -> Vec<&'a [u32]>) {
        let in_cells: Vec<usize> = (0..self.members.len()).filter(|at| self.has_cell(*at)).collect();
        let labelled = in_cells.iter().filter(|at| self.members[**at].is_labelled).count();
        if labelled == 0 || labelled == in_cells.len() {
            return;
        }
        let mut offered: Vec<(usize, &[u32])> = keys().into_iter().enumerate().collect();
        let least = ((2.0 * (200.0 * offered.len() as f64).ln()).sqrt() - 0.6).max(EXPLAINS);
        while self.keys.len() < MOST_EXPLAINING {
            let scores = offered.iter().map(|(_, key)| self.dependence(&in_cells, key)).enumerate().rev();
            let best = scores.filter(|(_, score)| *score > least).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((best, _)) = best else { break };
            let (index, key) = offered.remove(best);
            split(&mut self.cells, |at| key[at]);
            if self.sources.is_empty() {
                let labels = in_cells.iter().filter(|at| self.members[**at].is_labelled);
                let seen: FxHashSet<u32> = labels.map(|at| key[*at]).collect();
                in_cells.iter().for_each(|at| self.is_avoided[*at] |= !seen.contains(&key[*at]));
            }
            self.keys.push((index, key));
        }
    }

    /// The G-test of whether, within the cells, being labelled depends on a key, as a normal score.
    fn dependence(&self, in_cells: &[usize], key: &[u32]) -> f64 {
        let mut parts: FxHashMap<(u32, u32), [f64; 2]> = FxHashMap::default();
        for at in in_cells.iter().filter(|at| key[**at] > 0) {
            parts.entry((self.cells[*at], key[*at])).or_default()
                [usize::from(self.members[*at].is_labelled)] += 1.0;
        }
        let parts = parts.into_iter().sorted_unstable_by_key(|(part, _)| *part).collect_vec();
        let (mut statistic, mut freedom) = (0.0, 0.0);
        for cell in parts.chunk_by(|a, b| a.0.0 == b.0.0) {
            let totals = [0, 1].map(|side| cell.iter().map(|(_, counts)| counts[side]).sum::<f64>());
            if totals.contains(&0.0) {
                continue;
            }
            freedom += cell.len() as f64 - 1.0;
            for (_, counts) in cell {
                let share = (counts[0] + counts[1]) / (totals[0] + totals[1]);
                let seen = counts.iter().zip(totals).filter(|(count, _)| **count > 0.0);
                statistic +=
                    seen.map(|(count, total)| 2.0 * count * (count / (share * total)).ln()).sum::<f64>();
            }
        }
        if freedom == 0.0 {
            return 0.0;
        }
        // Wilson and Hilferty's cube root makes a chi-square nearly normal.
        let variance = 2.0 / (9.0 * freedom);
        ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
    }
}

/// Splits each cell by class. New cells are numbered in class order, so the members' order does not matter.
fn split(cells: &mut [u32], class_of: impl Fn(usize) -> u32) {
    let parts: Vec<(u32, u32)> = cells.iter().enumerate().map(|(at, cell)| (*cell, class_of(at))).collect();
    let distinct =
        parts.iter().copied().collect::<FxHashSet<_>>().into_iter().sorted_unstable().collect_vec();
    for (cell, part) in cells.iter_mut().zip(parts) {
        *cell = distinct.partition_point(|other| *other < part) as u32;
    }
}

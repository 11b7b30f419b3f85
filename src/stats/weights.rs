//! Weighs each label by the number of runs in its cell divided by the number of labels in that cell.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::draws::{Source, WHOLE};
use super::sample::{Mass, Pools};
use super::{Cells, Observation, Sample, Turn, Verdict};

/// A cell in which fewer labels than this were to be expected may be empty by chance.
const BY_CHANCE: f64 = 5.0;
/// Failed calls on at most this share of the runs need no label of their own.
const FEW_FAILURES: f64 = 0.01;
/// Cells with fewer labels than this share a pool, since fixing a pool's size hides one label's variance.
const LABELS_FOR_OWN_POOL: f64 = 20.0;
/// Weights that differ by less than this factor are taken as equal.
const ALIKE: f64 = 1.01;
const VERDICTS: [Verdict; 3] = [Verdict::Flagged, Verdict::Unflagged, Verdict::Failed];

#[derive(Clone, Copy, Debug)]
pub struct Counted {
    pub member: usize,
    pub task: u64,
    pub weight: f64,
    pool: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Weights {
    pub counted: Vec<Counted>,
    /// The members that have or await a label, with the weights they will have once labelling is done.
    pub when_finished: Vec<(usize, f64)>,
    /// Labelled members that do not count: hand-picked where a draw applies, or outside the population.
    pub picked: Vec<usize>,
    /// The members of cells that need a label and have none.
    pub gaps: Vec<usize>,
    /// The members that no label was meant to represent, and so are not in the population.
    pub outside: Vec<usize>,
    /// How many runs the population has, gaps included.
    pub population: f64,
    pub is_weighted: bool,
    /// Nearly every run of the population is labelled.
    pub is_census: bool,
    pools: Arc<Pools>,
}

#[derive(Default)]
struct Cell {
    members: Vec<usize>,
    /// How many runs each member stands for.
    multiple: f64,
    /// The labelled members that represent the cell.
    labels: Vec<usize>,
    /// Whether `labels` holds only drawn members.
    is_by_draw: bool,
    is_outside: bool,
    /// The number of runs in empty cells that this cell represents too.
    borrowed: f64,
}

/// How many of a cell's runs were picked by hand before a draw, and that draw's share of the cell's labels.
struct Picks {
    runs: usize,
    share: f64,
}

impl Cell {
    fn size(&self) -> f64 {
        self.members.len() as f64 * self.multiple
    }
}

impl Counted {
    pub fn observe(&self, (row, column): (usize, usize), share: f64) -> Observation {
        Observation { task: self.task, row, column, weight: self.weight, share, pool: self.pool }
    }
}

impl Weights {
    pub fn sample(&self, shape: [usize; 2], observations: Vec<Observation>, seed: u64) -> Sample {
        Sample::new(shape, observations, seed).within(Arc::clone(&self.pools))
    }
}

impl Cells<'_> {
    /// Gives every label the weight 1, however it was gathered.
    pub fn unweighted(&self, chosen: &[usize]) -> Weights {
        let judged = || chosen.iter().copied().filter(|at| self.members[*at].is_judged);
        let count = |member: usize| Counted { member, task: self.members[member].task, weight: 1.0, pool: 0 };
        let counted: Vec<Counted> = judged().filter(|at| self.members[*at].is_labelled).map(count).collect();
        Weights {
            population: counted.len() as f64,
            counted,
            when_finished: judged().map(|at| (at, 1.0)).collect(),
            is_census: true,
            ..Weights::default()
        }
    }

    pub fn weigh(&self, chosen: &[usize]) -> Weights {
        let mut weights = Weights::default();
        let mut cells = self.fill(chosen, &mut weights);
        let pooled = self.pool_or_report(&mut cells, &mut weights);
        weights.is_census = weights.gaps.is_empty()
            && cells.iter().all(|cell| cell.is_outside || cell.labels.len() as f64 >= WHOLE * cell.size());
        // Each verdict has a pool for its small cells, and one for labels that represent only themselves.
        let mut pools = Pools { verdicts: [VERDICTS, VERDICTS].concat(), masses: Vec::new() };
        for cell in cells.iter().filter(|cell| !cell.labels.is_empty()) {
            self.share_out(cell, &mut pools, &mut weights);
        }
        for (member, runs) in pooled {
            let member = &self.members[member];
            pools.masses.push(Mass { task: member.task, pool: member.verdict as usize, runs, labels: 0.0 });
        }
        weights.counted.sort_unstable_by_key(|counted| counted.member);
        let is_counted =
            |at: &usize| weights.counted.binary_search_by_key(at, |counted| counted.member).is_ok();
        let is_rated = |at: &usize| self.members[*at].is_labelled && self.members[*at].is_judged;
        weights.picked = chosen.iter().copied().filter(|at| is_rated(at) && !is_counted(at)).collect();
        weights.gaps.sort_unstable();
        weights.outside.sort_unstable();
        let each = || weights.counted.iter().map(|counted| counted.weight);
        weights.is_weighted = each().fold(0.0, f64::max) > ALIKE * each().fold(f64::MAX, f64::min);
        if weights.is_weighted {
            weights.pools = Arc::new(pools);
        } else {
            weights.counted.iter_mut().for_each(|counted| (counted.weight, counted.pool) = (1.0, 0));
        }
        weights
    }

    fn stands_for(&self, member: usize) -> f64 {
        let known = self.sources.first().and_then(|source| {
            let stratum = source.draw.statuses[member].stratum.checked_sub(1)?;
            source.draw.stands_for.as_ref()?.get(stratum as usize)
        });
        known.copied().unwrap_or(1.0)
    }

    /// The cells that the chosen members fall into, each with the labels that represent it.
    fn fill(&self, chosen: &[usize], weights: &mut Weights) -> Vec<Cell> {
        let mut cells: BTreeMap<u32, Cell> = BTreeMap::new();
        // By draw cell: its runs, and those of them whose cell is known.
        let mut sizes: BTreeMap<u32, [f64; 2]> = BTreeMap::new();
        let is_sampled = |at: usize| self.is_two_phase && self.could_be_drawn(at);
        for at in chosen.iter().copied() {
            let has_cell = self.has_cell(at);
            if has_cell {
                cells.entry(self.cells[at]).or_default().members.push(at);
            }
            if is_sampled(at) {
                let [runs, in_cells] = sizes.entry(self.draw_cells[at]).or_default();
                (*runs, *in_cells) = (*runs + self.stands_for(at), *in_cells + f64::from(has_cell));
            }
        }
        let is_unseen = |at: &usize| is_sampled(*at) && sizes[&self.draw_cells[*at]][1] == 0.0;
        weights.gaps.extend(chosen.iter().copied().filter(is_unseen));
        weights.population = weights.gaps.len() as f64;
        for cell in cells.values_mut() {
            let first = cell.members[0];
            cell.multiple =
                sizes.get(&self.draw_cells[first]).map_or(1.0, |[runs, in_cells]| runs / in_cells);
            cell.labels = cell.members.iter().copied().filter(|at| self.members[*at].is_labelled).collect();
            if cell.labels.len() < cell.members.len() {
                cell.labels.retain(|at| !self.members[*at].is_hunted || self.is_drawn(*at));
            }
            let is_whole = cell.labels.len() as f64 >= WHOLE * cell.members.len() as f64;
            cell.is_by_draw = !self.sources.is_empty() && !is_whole;
            cell.is_outside = self.is_avoided[first] || (cell.is_by_draw && !self.could_be_drawn(first));
            if cell.is_by_draw {
                cell.labels.retain(|at| !cell.is_outside && self.is_drawn(*at));
                let drawn = cell.members.iter().filter(|at| self.is_drawn(**at)).count();
                if (cell.labels.len() as f64) < WHOLE * drawn as f64 {
                    cell.labels.retain(|at| self.members[*at].turn != Turn::Early);
                }
            }
        }
        // A population that lacks all flagged or all unflagged runs would make any judge look flawless.
        for verdict in [Verdict::Flagged, Verdict::Unflagged] {
            let has_verdict = |cell: &Cell| self.members[cell.members[0]].verdict == verdict;
            if cells.values().filter(|cell| has_verdict(cell)).all(|cell| cell.is_outside) {
                cells.values_mut().filter(|cell| has_verdict(cell)).for_each(|cell| cell.is_outside = false);
            }
        }
        for cell in cells.values() {
            if cell.is_outside {
                weights.outside.extend(&cell.members);
            } else {
                weights.population += cell.size();
            }
        }
        cells.into_values().collect()
    }

    /// Pools a cell that is empty by chance with the most similar cells, and reports other empty cells as
    /// gaps. Returns each pooled member, with the number of runs that it represents.
    fn pool_or_report(&self, cells: &mut [Cell], weights: &mut Weights) -> Vec<(usize, f64)> {
        let mut pooled = Vec::new();
        for at in 0..cells.len() {
            if cells[at].is_outside || !cells[at].labels.is_empty() {
                continue;
            }
            let donors = self.donors(&cells[at], cells, weights.population);
            let (size, theirs) =
                (cells[at].size(), donors.iter().map(|donor| cells[*donor].size()).sum::<f64>());
            donors.iter().for_each(|donor| cells[*donor].borrowed += size * cells[*donor].size() / theirs);
            let members = cells[at].members.iter().map(|member| (*member, cells[at].multiple));
            if donors.is_empty() {
                weights.gaps.extend(&cells[at].members);
            } else {
                pooled.extend(members);
            }
        }
        pooled
    }

    /// The indexes of the labelled cells most like an empty one. Empty if that cell needs labels of its own.
    fn donors(&self, empty: &Cell, cells: &[Cell], population: f64) -> Vec<usize> {
        let own = empty.members[0];
        let filled = || cells.iter().enumerate().filter(|(_, cell)| !cell.labels.is_empty());
        let verdict = self.members[own].verdict;
        let is_rare_failure = verdict == Verdict::Failed && empty.size() <= FEW_FAILURES * population;
        let is_seen = |is_alike: &dyn Fn(usize) -> bool| filled().any(|(_, cell)| is_alike(cell.members[0]));
        let same_stratum = |source: &Source<'_>, other: usize| source.stratum(own) == source.stratum(other);
        let has_stratum = |source: &Source<'_>| is_seen(&|other| same_stratum(source, other));
        let is_sampled = self.sources.is_empty()
            || self.sources.iter().any(|source| source.could_draw(own) && has_stratum(source));
        let is_known = self.keys.iter().all(|(_, key)| is_seen(&|other| key[other] == key[own]))
            && self.sources.iter().all(|source| !source.draw.is_subsample || has_stratum(source));
        if !(is_rare_failure || (is_sampled && is_known)) {
            return Vec::new();
        }
        let likeness = |cell: &Cell| {
            let other = cell.members[0];
            let [theirs, ours] =
                [other, own].map(|at| (self.members[at].verdict, self.members[at].is_tuned_on));
            let strata = self.sources.iter().filter(|source| same_stratum(source, other)).count();
            let keys = self.keys.iter().filter(|(_, key)| key[other] == key[own]).count();
            (theirs == ours || is_rare_failure).then_some((theirs == ours, strata + keys))
        };
        let best = filled().filter_map(|(_, cell)| likeness(cell)).max();
        let donors: Vec<usize> =
            filled().filter(|(_, cell)| best.is_some() && likeness(cell) == best).map(|(at, _)| at).collect();
        // Expect labels at the rate of the cell's own draw cell, or else at the donors' lowest rate.
        let rate = |cells: &mut dyn Iterator<Item = &Cell>| {
            let (labels, runs) = cells
                .fold((0, 0), |(labels, runs), cell| (labels + cell.labels.len(), runs + cell.members.len()));
            labels as f64 / runs as f64
        };
        let neighbours =
            rate(&mut cells.iter().filter(|cell| self.draw_cells[cell.members[0]] == self.draw_cells[own]));
        let lowest = donors.iter().map(|at| rate(&mut [&cells[*at]].into_iter())).fold(f64::MAX, f64::min);
        let expected = empty.members.len() as f64 * if neighbours > 0.0 { neighbours } else { lowest };
        if expected < BY_CHANCE { donors } else { Vec::new() }
    }

    /// Shares a cell's runs out among its labels.
    fn share_out(&self, cell: &Cell, pools: &mut Pools, weights: &mut Weights) {
        let verdict = self.members[cell.members[0]].verdict;
        let labels = cell.labels.len() as f64;
        let pool = if labels < LABELS_FOR_OWN_POOL { verdict as usize } else { pools.verdicts.len() };
        if pool == pools.verdicts.len() {
            pools.verdicts.push(verdict);
        }
        let picks = self.picks(cell);
        let own_weight = |at: usize| -> f64 {
            let sources = (0..picks.len()).filter(|source| self.was_known(at, *source, &picks, cell));
            sources.map(|source| picks[source].share).sum()
        };
        let known_to = |source: usize| {
            cell.members.iter().filter(|at| self.was_known(**at, source, &picks, cell)).count()
        };
        let known: Vec<f64> = (0..picks.len()).map(|source| known_to(source) as f64).collect();
        let runs = cell.size() + cell.borrowed;
        let is_due = |at: &usize| !cell.is_by_draw || self.is_drawn(*at);
        let due = cell.members.iter().filter(|at| is_due(at)).count() as f64;
        for member in cell.members.iter().copied() {
            let (task, own) = (self.members[member].task, own_weight(member));
            let rest = runs - self.first_draw(member).and_then(|source| known.get(source)).unwrap_or(&0.0);
            if cell.labels.binary_search(&member).is_ok() {
                let weight = own + rest / labels;
                pools.masses.push(Mass { task, pool, runs: cell.multiple, labels: weight });
                weights.counted.push(Counted { member, task, weight, pool });
            } else {
                pools.masses.push(Mass { task, pool, runs: cell.multiple - own, labels: 0.0 });
                if own > 0.0 {
                    let pool = VERDICTS.len() + verdict as usize;
                    pools.masses.push(Mass { task, pool, runs: own, labels: own });
                    weights.counted.push(Counted { member, task, weight: own, pool });
                }
            }
            if own > 0.0 || is_due(&member) {
                weights.when_finished.push((member, own + if is_due(&member) { rest / due } else { 0.0 }));
            }
        }
    }

    fn first_draw(&self, member: usize) -> Option<usize> {
        self.sources.iter().position(|source| source.drew(member))
    }

    /// The hand-picked runs for each draw. Empty unless some of the cell's runs were picked before a draw.
    fn picks(&self, cell: &Cell) -> Vec<Picks> {
        let of = |(index, source): (usize, &Source<'_>)| Picks {
            runs: cell.members.iter().filter(|at| source.passes_over(**at)).count(),
            share: cell.labels.iter().filter(|at| self.first_draw(**at) == Some(index)).count() as f64
                / cell.labels.len() as f64,
        };
        let picks: Vec<Picks> = self.sources.iter().enumerate().map(of).collect();
        let has_picks = picks.iter().any(|picks| picks.runs > 0);
        if cell.is_by_draw && !self.is_two_phase && has_picks { picks } else { Vec::new() }
    }

    /// Hand-picking removes runs of one kind from a cell, so draws before and after it cannot be pooled. Each
    /// draw gives its own estimate, weighted by its share of the labels. Returns whether `member` represents
    /// only itself in the estimate of `source`, because it was picked, or drawn before the picking.
    fn was_known(&self, member: usize, source: usize, picks: &[Picks], cell: &Cell) -> bool {
        if cell.labels.binary_search(&member).is_ok() {
            return self.first_draw(member).is_some_and(|own| picks[own].runs < picks[source].runs);
        }
        self.members[member].is_labelled && self.sources[source].passes_over(member)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Member;

    #[test]
    fn a_label_stands_for_the_runs_with_its_verdict() {
        // Labelled and all runs, among the flagged and the others; then each side's weight, and the gap.
        for (sides, weights, gaps) in [
            ([(100, 100), (900, 900)], [Some(1.0), Some(1.0)], 0),
            ([(50, 100), (50, 900)], [Some(2.0), Some(18.0)], 0),
            ([(100, 100), (0, 900)], [Some(1.0), None], 900),
        ] {
            let verdicts = [Verdict::Flagged, Verdict::Unflagged].into_iter().zip(sides);
            let runs = verdicts
                .flat_map(|(verdict, (labelled, all))| (0..all).map(move |run| (verdict, run < labelled)));
            let member = |(task, (verdict, is_labelled))| Member {
                task,
                verdict,
                is_labelled,
                is_judged: true,
                ..Member::default()
            };
            let found = Cells::new((0..).zip(runs).map(member).collect(), &[], Vec::new)
                .weigh(&Vec::from_iter(0..1000));
            let weight = |member| Some(found.counted.iter().find(|counted| counted.member == member)?.weight);
            assert_eq!(([0, 100].map(weight), found.gaps.len()), (weights, gaps), "{sides:?}");
        }
    }
}

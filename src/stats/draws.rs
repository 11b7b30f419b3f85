//! Describes random draws of runs, and works out which draws the existing labels came from.

use super::{Member, Turn};

/// With this share of its runs labelled, it hardly matters how a cell's labels were picked.
pub(super) const WHOLE: f64 = 0.9;

/// One run's status in one draw.
#[derive(Clone, Copy, Debug, Default)]
pub struct DrawStatus {
    /// Counted from 1. It is 0 for a run that could not have been drawn.
    pub stratum: u32,
    pub is_drawn: bool,
    /// Whether someone picked and labelled the run before the draw, so that it is not a random sample.
    pub was_picked: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Draw {
    /// One for each member.
    pub statuses: Vec<DrawStatus>,
    /// Whether the draw was made from runs that were already drawn or labelled, not from all runs.
    pub is_subsample: bool,
    /// If the undrawn runs are unknown: how many runs a drawn run represents, for each stratum.
    pub stands_for: Option<Vec<f64>>,
    /// Whether the draw left out the runs that were picked before it.
    pub excludes_picked: bool,
}

/// A draw that the labels came from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    /// The index among all draws.
    pub index: usize,
    pub draw: &'a Draw,
    /// Whether the runs picked before the draw have labels for the rater and field being analysed.
    heeds_picks: bool,
}

impl Source<'_> {
    pub fn passes_over(&self, member: usize) -> bool {
        self.heeds_picks && self.draw.statuses[member].was_picked
    }

    pub fn drew(&self, member: usize) -> bool {
        self.draw.statuses[member].is_drawn && !self.passes_over(member)
    }

    /// Runs that the draw left out belong to it only if their own labels speak for them.
    pub fn stratum(&self, member: usize) -> u32 {
        let status = self.draw.statuses[member];
        if status.was_picked && self.draw.excludes_picked && !self.heeds_picks { 0 } else { status.stratum }
    }

    pub fn could_draw(&self, member: usize) -> bool {
        self.stratum(member) > 0
    }
}

/// The share of the chosen members for which `holds` is true.
pub(super) fn share_of(
    members: &[Member],
    is_chosen: impl Fn(usize) -> bool,
    holds: impl Fn(&Member) -> bool,
) -> Option<f64> {
    let chosen = members.iter().enumerate().filter(|(at, _)| is_chosen(*at));
    let (hits, all) =
        chosen.fold((0.0, 0.0), |(hits, all), (_, member)| (hits + f64::from(holds(member)), all + 1.0));
    super::tally::ratio(hits, all)
}

/// The draws that labels were made in, or whose runs are labelled clearly more often than others. A draw that
/// nobody has worked on may have some labels by chance, and those are not a random sample.
pub(super) fn sources<'a>(members: &[Member], draws: &'a [Draw]) -> Vec<Source<'a>> {
    let labelled = |is_chosen: &dyn Fn(usize) -> bool| {
        share_of(members, |at| members[at].is_judged && is_chosen(at), |member| member.is_labelled)
    };
    let is_left = |at: usize| draws.iter().all(|draw| !draw.statuses[at].is_drawn);
    let source = |(index, draw): (usize, &'a Draw)| {
        let picked = labelled(&|at| draw.statuses[at].was_picked && !draw.statuses[at].is_drawn)
            .or_else(|| labelled(&|at| draw.statuses[at].was_picked));
        let source = Source { index, draw, heeds_picks: picked.is_some_and(|share| share > 0.5) };
        let drawn = labelled(&|at| source.drew(at))?;
        let is_rest = |at: usize| is_left(at) && !source.passes_over(at);
        let rest = labelled(&|at| is_rest(at) && source.could_draw(at)).or_else(|| labelled(&is_rest));
        let rest = rest.unwrap_or(0.0);
        let is_worked = members.iter().any(|member| member.turn == Turn::Taken(index));
        (is_worked || drawn > 1.5 * rest || (drawn >= WHOLE && rest < WHOLE)).then_some(source)
    };
    let (subsamples, mut sources): (Vec<_>, Vec<_>) =
        draws.iter().enumerate().filter_map(source).partition(|source| source.draw.is_subsample);
    // Draws from unknown populations may overlap in unknown ways, so such a draw is only used alone.
    if sources.iter().any(|source| source.draw.stands_for.is_none()) {
        sources.retain(|source| source.draw.stands_for.is_none());
    } else {
        let labels = |source: &Source<'_>| {
            (0..members.len()).filter(|at| members[*at].is_labelled && source.drew(*at)).count()
        };
        sources = sources.into_iter().max_by_key(labels).into_iter().collect();
    }
    let is_unfinished =
        labelled(&|at| sources.iter().any(|source| source.drew(at))).is_some_and(|share| share < WHOLE);
    if is_unfinished {
        sources.extend(subsamples);
    }
    sources
}

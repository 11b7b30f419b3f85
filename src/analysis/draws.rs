//! Converts queues into the draws that `stats` takes: each run's stratum, and whether it was drawn.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{HUNTED, Label, Queue, RunId, RunIndex, Study};
use crate::queue::{self, Find};
use crate::stats::{Draw, DrawStatus};

/// The queues, and the draw of each in the same order.
pub(super) struct Draws<'a> {
    pub queues: Vec<&'a Queue>,
    pub draws: Vec<Draw>,
    pub hunted: FxHashSet<RunId>,
}

impl<'a> Draws<'a> {
    /// `indexes` lists the members. With `only`, that queue alone represents the runs that it was drawn from.
    pub fn new(study: &'a Study, indexes: &[RunIndex], only: Option<&'a Queue>, find: Find<'_>) -> Self {
        let mut members: FxHashMap<RunId, Option<usize>> = FxHashMap::default();
        if !study.queues.is_empty() {
            let id = |index: RunIndex| study.runs[index].summary.id;
            members.extend(study.runs_from(&[]).into_iter().map(|index| (id(index), None)));
            members.extend(indexes.iter().enumerate().map(|(at, index)| (id(*index), Some(at))));
        }
        let queues: Vec<&Queue> = only.map_or_else(
            || study.queues.iter().map(|queue| &**queue).filter(|queue| queue.is_sample()).collect(),
            |queue| vec![queue],
        );
        let mut draws: Vec<Draw> =
            queues.iter().map(|queue| draw_of(queue, study, &members, indexes.len(), find)).collect();
        draws.iter_mut().for_each(|draw| draw.is_subsample &= only.is_none());
        let is_hunted = |label: &Label| label.queue.as_ref().is_some_and(|queue| queue.ends_with(HUNTED));
        let imported =
            indexes.iter().map(|index| &study.runs[*index]).filter(|run| run.labels.iter().any(is_hunted));
        let hunted =
            study.queues.iter().flat_map(|queue| queue.hunted()).chain(imported.map(|run| run.summary.id));
        Self { queues, draws, hunted: hunted.collect() }
    }
}

/// `members` has every run of the workspace, with its position if it is a member.
fn draw_of(
    queue: &Queue,
    study: &Study,
    members: &FxHashMap<RunId, Option<usize>>,
    size: usize,
    find: Find<'_>,
) -> Draw {
    let mut statuses = vec![DrawStatus::default(); size];
    let mut update = |run: RunId, change: &dyn Fn(&mut DrawStatus)| {
        if let Some(Some(member)) = members.get(&run) {
            change(&mut statuses[*member]);
        }
    };
    // A run with no chance of being drawn was put there by hand.
    let drawn = || queue.runs.iter().filter(|drawn| drawn.chance > 0.0);
    let recalled = if queue.frame.is_none() && queue.is_sample() {
        queue::recall_frame(study, queue, find)
    } else {
        None
    };
    // A workspace that was sent the drawn runs alone cannot count the others.
    let frame = queue.frame.as_ref().or(recalled.as_ref()).filter(|frame| {
        let ids = || frame.strata.values().flat_map(|ids| ids.iter());
        ids().filter(|id| members.contains_key(id)).count() > queue.runs.len()
            || ids().count() <= queue.runs.len()
    });
    let Some(frame) = frame else {
        let chances = Vec::from_iter(drawn().map(|drawn| drawn.chance.to_bits()).collect::<BTreeSet<_>>());
        for drawn in drawn() {
            let stratum = chances.partition_point(|chance| *chance <= drawn.chance.to_bits()) as u32;
            update(drawn.run, &|status| *status = DrawStatus { stratum, is_drawn: true, was_picked: false });
        }
        let stands_for = chances.into_iter().map(|chance| 1.0 / f64::from_bits(chance)).collect();
        return Draw { statuses, is_subsample: false, stands_for: Some(stands_for), excludes_picked: false };
    };
    for (stratum, ids) in (1..).zip(frame.strata.values()) {
        ids.iter().for_each(|run| update(run, &|status| status.stratum = stratum));
    }
    drawn().for_each(|drawn| update(drawn.run, &|status| status.is_drawn = status.stratum > 0));
    frame.picked.iter().for_each(|run| update(run, &|status| status.was_picked = true));
    let left_out = frame
        .strata
        .values()
        .flat_map(|ids| ids.iter())
        .count()
        .saturating_sub(queue.population.values().sum());
    let excludes_picked = left_out >= frame.picked.iter().count()
        && !statuses.iter().any(|status| status.was_picked && status.is_drawn)
        && crate::search::parse(&queue.query, study, "").is_ok_and(|query| query.excludes_labelled(study));
    Draw { statuses, is_subsample: frame.is_subsample, stands_for: None, excludes_picked }
}

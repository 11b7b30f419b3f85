//! The queues, as `stats` takes them: what each draw means for each run.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::model::{Queue, RunId, Study};
use crate::queue::{self, Find};
use crate::stats::{Draw, DrawStatus};

/// Each queue, and beside it what it means for each member.
pub(super) struct Draws<'a> {
    pub queues: Vec<&'a Queue>,
    pub draws: Vec<Draw>,
}

impl<'a> Draws<'a> {
    /// `places` are those of the members. A queue that is the `only` one speaks for the runs it was drawn from.
    pub fn new(study: &'a Study, places: &[usize], only: Option<&'a Queue>, find: Find<'_>) -> Self {
        let mut members: FxHashMap<RunId, Option<usize>> = FxHashMap::default();
        if !study.queues.is_empty() {
            members
                .extend(study.runs_from(&[]).into_iter().map(|place| (study.runs[place].summary.id, None)));
            members.extend(
                places.iter().enumerate().map(|(at, place)| (study.runs[*place].summary.id, Some(at))),
            );
        }
        let queues: Vec<&Queue> =
            only.map_or_else(|| study.queues.iter().map(|queue| &**queue).collect(), |queue| vec![queue]);
        let mut draws: Vec<Draw> =
            queues.iter().map(|queue| draw_of(queue, study, &members, places.len(), find)).collect();
        draws.iter_mut().for_each(|draw| draw.is_subsample &= only.is_none());
        Self { queues, draws }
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
    let mut seat = |run: RunId, change: &dyn Fn(&mut DrawStatus)| {
        if let Some(Some(member)) = members.get(&run) {
            change(&mut statuses[*member]);
        }
    };
    // A run with no chance of being drawn was put there by hand.
    let drawn = || queue.runs.iter().filter(|drawn| drawn.chance > 0.0);
    let recalled = if queue.frame.is_none() { queue::recall_frame(study, queue, find) } else { None };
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
            seat(drawn.run, &|seat| *seat = DrawStatus { stratum, is_drawn: true, was_picked: false });
        }
        let stands_for = chances.into_iter().map(|chance| 1.0 / f64::from_bits(chance)).collect();
        return Draw { statuses, is_subsample: false, stands_for: Some(stands_for) };
    };
    for (stratum, ids) in (1..).zip(frame.strata.values()) {
        ids.iter().for_each(|run| seat(run, &|seat| seat.stratum = stratum));
    }
    drawn().for_each(|drawn| seat(drawn.run, &|seat| seat.is_drawn = seat.stratum > 0));
    frame.picked.iter().for_each(|run| seat(run, &|seat| seat.was_picked = true));
    Draw { statuses, is_subsample: frame.is_subsample, stands_for: None }
}

//! How runs came to be labelled, in the terms of `stats`: the queues, and what else people go by.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::model::{FieldKind, Queue, RatedRun, RaterKind, RunId, Study};
use crate::queue::{self, Find, Key, NO_VERDICT};
use crate::stats::{Draw, Seat};

/// A key with more values than this is no way to choose runs.
const MOST_CLASSES: usize = 200;

/// Each queue, and beside it what it means for each member.
pub(super) struct Draws<'a> {
    pub queues: Vec<&'a Queue>,
    pub draws: Vec<Draw>,
}

impl<'a> Draws<'a> {
    /// `places` are those of the members.
    pub fn new(study: &'a Study, places: &[usize], find: Find<'_>) -> Self {
        let mut members: FxHashMap<RunId, Option<usize>> = FxHashMap::default();
        if !study.queues.is_empty() {
            members
                .extend(study.runs_from(&[]).into_iter().map(|place| (study.runs[place].summary.id, None)));
            members.extend(
                places.iter().enumerate().map(|(at, place)| (study.runs[*place].summary.id, Some(at))),
            );
        }
        let queues: Vec<&Queue> = study.queues.iter().map(|queue| &**queue).collect();
        let draws = queues.iter().map(|queue| draw_of(queue, study, &members, places.len(), find)).collect();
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
    let mut seats = vec![Seat::default(); size];
    let mut seat = |run: RunId, change: &dyn Fn(&mut Seat)| {
        if let Some(Some(member)) = members.get(&run) {
            change(&mut seats[*member]);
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
            seat(drawn.run, &|seat| *seat = Seat { stratum, is_drawn: true, was_picked: false });
        }
        let stands_for = chances.into_iter().map(|chance| 1.0 / f64::from_bits(chance)).collect();
        return Draw { seats, is_subsample: false, stands_for: Some(stands_for) };
    };
    for (stratum, ids) in (1..).zip(frame.strata.values()) {
        ids.iter().for_each(|run| seat(run, &|seat| seat.stratum = stratum));
    }
    drawn().for_each(|drawn| seat(drawn.run, &|seat| seat.is_drawn = seat.stratum > 0));
    frame.picked.iter().for_each(|run| seat(run, &|seat| seat.was_picked = true));
    Draw { seats, is_subsample: frame.is_subsample, stands_for: None }
}

/// Something that may have led people to label some runs rather than others.
pub(super) struct Lead {
    /// As `queue draw --by` takes it.
    pub name: String,
    pub rater: Option<String>,
    /// The names of the classes from 1 on.
    pub classes: Vec<String>,
    /// By member. It is 0 where there is no verdict.
    pub class_of: Vec<u32>,
}

/// The model, the format, and each yes or no and each score by a rater that is no person.
pub(super) fn leads(study: &Study, runs: &[&RatedRun]) -> Vec<Lead> {
    let mut keys = Vec::from(["model", "format"].map(|key| (key.to_owned(), None, Key::Own(key))));
    for rater in
        study.raters.iter().filter(|rater| !matches!(rater.kind, RaterKind::Human | RaterKind::Panel))
    {
        let fields = study.shared_fields(&[&rater.name]).into_iter();
        for field in fields
            .filter(|field| matches!(field.kind, FieldKind::YesNo | FieldKind::Score | FieldKind::Number))
        {
            let key = Key::Answer(rater.name.clone(), field);
            keys.push((format!("{}.{}", rater.name, field.name), Some(rater.name.clone()), key));
        }
    }
    let lead = |(name, rater, key): (String, Option<String>, Key<'_>)| {
        let (names, _) = key.classes(study, runs, None);
        let classes =
            Vec::from_iter(names.iter().filter(|name| *name != NO_VERDICT).collect::<BTreeSet<_>>());
        let class_of =
            names.iter().map(|name| classes.binary_search(&name).map_or(0, |at| at as u32 + 1)).collect();
        let classes: Vec<String> = classes.into_iter().cloned().collect();
        (2..=MOST_CLASSES).contains(&classes.len()).then_some(Lead { name, rater, classes, class_of })
    };
    keys.into_par_iter().filter_map(lead).collect()
}

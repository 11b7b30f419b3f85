//! Counts how far each queue is, and each person in it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::Serialize;

use super::run_set::RunSet;
use crate::model::{Label, Queue, RaterKind, Round, RunId, RunIndex, Sampling, Study};
use crate::queue::QueueProgress;

#[derive(Serialize)]
pub struct QueueStanding {
    pub name: String,
    pub method: Sampling,
    pub round: Round,
    /// The runs that all their people have labelled, and the rest.
    pub done: RunSet,
    pub left: RunSet,
    pub people: Vec<Part>,
    /// Some of its runs are hidden from the user, who could tell the gold ones from lists of who has which.
    #[serde(skip)]
    pub is_hidden: bool,
}

#[derive(Serialize)]
pub struct Part {
    pub name: String,
    pub done: RunSet,
    pub left: RunSet,
    pub seconds_left: Option<f64>,
    #[serde(skip)]
    pub time_left: Option<String>,
}

/// The queues that have some of these runs.
pub fn standings(study: &Study, visible: &Study, among: &[RunIndex]) -> Vec<QueueStanding> {
    let queued: HashSet<RunId> = study.queues.iter().flat_map(|queue| ids(queue)).collect();
    let with_id = among.iter().map(|index| (study.runs[*index].summary.id, *index));
    let indexes: HashMap<RunId, RunIndex> = with_id.filter(|(id, _)| queued.contains(id)).collect();
    let standings = study.queues.iter().map(|queue| standing(queue, study, visible, &indexes));
    standings.filter(|own| own.done.count + own.left.count > 0).collect()
}

fn ids(queue: &Queue) -> impl Iterator<Item = RunId> {
    queue.runs.iter().map(|drawn| drawn.run).chain(queue.hunted())
}

fn standing(
    queue: &Queue,
    study: &Study,
    visible: &Study,
    indexes: &HashMap<RunId, RunIndex>,
) -> QueueStanding {
    let all = ids(queue).filter_map(|id| indexes.get(&id).copied()).collect_vec();
    let is_done = |label: &Label| {
        label.kind == RaterKind::Human && label.round >= queue.round && study.scheme.is_complete(Some(label))
    };
    let labels = all.iter().flat_map(|index| &study.runs[*index].labels);
    let active =
        labels.filter(|label| label.kind == RaterKind::Human && label.queue.as_ref() == Some(&queue.name));
    let names =
        queue.people.iter().chain(active.map(|label| &label.rater)).map(|name| study.spelling(name)).unique();
    let part = |name: &str| {
        let share = queue.drawn_for(name).filter_map(|drawn| indexes.get(&drawn.run).copied()).collect_vec();
        let (done, left): (Vec<_>, Vec<_>) =
            share.iter().partition(|index| study.runs[**index].label(name).is_some_and(is_done));
        let progress = QueueProgress::of(study, &share, name, queue.round);
        let [done, left] = [done, left].map(|indexes| RunSet::new(study, indexes));
        Part {
            name: name.to_owned(),
            done,
            left,
            seconds_left: progress.seconds_left,
            time_left: progress.time_left(),
        }
    };
    let people = names.map(part).filter(|part| part.done.count + part.left.count > 0).collect_vec();
    let owed: HashSet<&RunIndex> =
        people.iter().filter(|_| !queue.people.is_empty()).flat_map(|part| &part.left.indexes).collect();
    let (done, left): (Vec<_>, Vec<_>) =
        all.iter().partition(|index| !owed.contains(index) && study.runs[**index].labels.iter().any(is_done));
    let [done, left] = [done, left].map(|indexes| RunSet::new(study, indexes));
    let is_hidden = all.iter().any(|index| visible.runs[*index].hides_verdicts());
    QueueStanding {
        name: queue.name.clone(),
        method: queue.method.clone(),
        round: queue.round,
        done,
        left,
        people,
        is_hidden,
    }
}

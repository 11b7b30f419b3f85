//! Works out what the interface may see.

use std::sync::Arc;

use crate::labels::{self, Blinder};
use crate::model::{ADJUDICATION, RatedRun};
use crate::tui::messages::{Lens, Sight, Work};
use crate::workspace::{Standing, Workspace};

impl Lens {
    pub fn look(&self, workspace: &Workspace, user: &str, blinder: &mut Blinder) -> Sight {
        let places = self.places(workspace, user);
        let mut study = workspace.study.clone();
        if places.len() < study.runs.len() {
            study.count_raters_of(&places);
        }
        if self.hides_verdicts {
            study = blinder.hide(&study, user, matches!(self.work, Work::Queue(_)));
        }
        let standing = if self.work.is_adjudication() {
            let is_settled = |place: &&usize| {
                labels::unsettled(&study.runs[**place].labels, &study.scheme).next().is_none()
            };
            Standing {
                runs: places.len(),
                labelled: places.iter().filter(is_settled).count(),
                ..Standing::default()
            }
        } else {
            Standing::of(&study, &places, user)
        };
        Sight {
            study: Arc::new(study),
            places: Arc::new(places),
            standing,
            is_partial: !workspace.is_read(),
            damage: workspace.damage.clone(),
        }
    }

    fn places(&self, workspace: &Workspace, user: &str) -> Vec<usize> {
        let study = &workspace.study;
        let queue = self.work.queue().and_then(|name| study.find_queue(name).ok());
        let mut places = match (&self.work, queue) {
            (Work::Queue(_), Some(queue)) => return workspace.share_of(queue, user),
            (_, Some(queue)) => queue.runs.iter().filter_map(|drawn| workspace.place(drawn.run)).collect(),
            _ => study.runs_from(&self.sources),
        };
        if self.work.is_adjudication() {
            // The user's own blind work comes first.
            let blind = study.queues.iter().filter(|queue| queue.blind && !queue.people.is_empty());
            let assigned: std::collections::HashSet<_> =
                blind.flat_map(|queue| queue.share_of(user)).collect();
            let is_owed = |run: &RatedRun| {
                assigned.contains(&run.summary.id) && !study.scheme.is_complete(run.label(user))
            };
            let is_case = |run: &RatedRun| {
                labels::is_disputed(&run.labels, &study.scheme) || run.label(ADJUDICATION).is_some()
            };
            places.retain(|place| is_case(&study.runs[*place]) && !is_owed(&study.runs[*place]));
        }
        places
    }
}

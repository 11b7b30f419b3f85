//! Works out what the interface may see.

use std::collections::HashSet;
use std::sync::Arc;

use crate::labels::{self, Blinder};
use crate::model::{ADJUDICATION, Hidden, Problem, RatedRun, RaterKind};
use crate::queue::Standing;
use crate::tui::messages::{Lens, Sight, Work};
use crate::workspace::{Viewer, Workspace};

impl Lens {
    /// What it leaves in view of the user's blind queues is recorded as seen.
    pub fn look(&self, workspace: &mut Workspace, blinder: &mut Blinder) -> Sight {
        let user = &workspace.spelling(&self.user).to_owned();
        let places = self.places(workspace, user);
        let mut study = workspace.study().clone();
        if places.len() < study.runs.len() {
            study.count_raters_of(&places);
        }
        let queue = if let Work::Queue(name) = &self.work { Some(name.as_str()) } else { None };
        let mut pending =
            workspace.pending(user, if self.is_named { Viewer::Labeller(queue) } else { Viewer::Unnamed });
        let cases: HashSet<usize> =
            if self.work.is_adjudication() { places.iter().copied().collect() } else { HashSet::new() };
        pending.retain(|place| !cases.contains(place));
        let scheme = Arc::clone(&study.scheme);
        blinder.hide(&mut study, user, |place, run| {
            let is_open = self.hides_verdicts && !scheme.is_complete(run.label(user));
            if pending.contains(&place) || (is_open && queue.is_some()) {
                Hidden::VerdictsAndName
            } else if is_open {
                Hidden::Verdicts
            } else if cases.contains(&place) && !self.shows_judges {
                Hidden::Judges
            } else {
                Hidden::Nothing
            }
        });
        if self.work.is_adjudication() && !self.shows_judges {
            study.raters.retain(|rater| rater.kind == RaterKind::Human || rater.name == ADJUDICATION);
        }
        let (share, id) = (workspace.blind_share(user), |place: &usize| study.runs[*place].summary.id);
        let shown =
            places.iter().filter(|place| share.contains(place) && !study.runs[**place].hides_verdicts());
        let mut damage = workspace.damage().to_vec();
        if let Err(error) = workspace.note_seen(user, shown.map(id).collect(), false) {
            damage.push(Problem::new(&workspace.folder().path, None, format!("{error:#}")));
        }
        let pending = places.iter().filter(|place| pending.contains(place)).map(id).collect();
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
            user: user.clone(),
            pending,
            damage,
        }
    }

    fn places(&self, workspace: &mut Workspace, user: &str) -> Vec<usize> {
        let pending = if self.work.is_adjudication() {
            workspace.pending(user, Viewer::Reader)
        } else {
            HashSet::new()
        };
        let study = workspace.study();
        let queue = self.work.queue().and_then(|name| study.find_queue(name).ok());
        let mut places = match (&self.work, queue) {
            (Work::Queue(_), Some(queue)) => return workspace.share_of(queue, user),
            (_, Some(queue)) => queue.runs.iter().filter_map(|drawn| workspace.index_of(drawn.run)).collect(),
            _ => study.runs_from(&self.sources),
        };
        if self.work.is_adjudication() {
            // The user's own blind work comes first.
            let is_owed = |place: &usize| {
                pending.contains(place) && !study.scheme.is_complete(study.runs[*place].label(user))
            };
            let is_case = |run: &RatedRun| {
                labels::is_disputed(&run.labels, &study.scheme) || run.label(ADJUDICATION).is_some()
            };
            places.retain(|place| is_case(&study.runs[*place]) && !is_owed(place));
        }
        places
    }
}

//! Copies only what the user may see of the workspace, so that no screen can give the rest away.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::grading;
use itertools::Itertools;

use crate::discover::Hunt;
use crate::labels::{self, Blinder};
use crate::model::{ADJUDICATION, Hidden, Problem, RatedRun, RaterKind, Round, RunId, RunIndex, Study};
use crate::queue::QueueProgress;
use crate::workspace::{Viewer, Workspace};

pub struct Snapshot {
    pub study: Arc<Study>,
    pub runs: Arc<Vec<RunIndex>>,
    pub standing: QueueProgress,
    /// The user is working on this hunt.
    pub hunt: Option<Arc<Hunt>>,
    /// The name is spelled as the workspace spells it.
    pub user: String,
    pub hidden_by_queues: Vec<RunId>,
    /// Only the first runs of a large workspace have been read, so counts must not be shown.
    pub is_partial: bool,
    pub damage: Vec<Problem>,
}

#[derive(Clone, Debug, Default)]
pub struct ViewSettings {
    pub user: String,
    /// Until the user is named, the interface asks for a name before it saves.
    pub is_named: bool,
    /// With no source, all runs are in view.
    pub sources: Vec<PathBuf>,
    /// This hides verdicts on every run whose label is not complete. Blind queues may hide more.
    pub hides_verdicts: bool,
    /// An adjudicator sees the judges only after asking for them.
    pub shows_judges: bool,
    pub work: Work,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Work {
    #[default]
    Browse,
    Queue(String),
    /// Disputes are settled in the named queue, or else everywhere.
    Adjudication(Option<String>),
}

impl Work {
    pub fn is_adjudication(&self) -> bool {
        matches!(self, Self::Adjudication(_))
    }

    pub fn queue(&self) -> Option<&str> {
        match self {
            Self::Browse => None,
            Self::Queue(name) => Some(name),
            Self::Adjudication(name) => name.as_deref(),
        }
    }
}

impl ViewSettings {
    /// Leaving a queue does not by itself show what the queue hid.
    pub fn with_work(&self, work: Work, study: &Study) -> Self {
        let hides_verdicts = match &work {
            Work::Queue(name) => study.find_queue(name).is_ok_and(|queue| queue.blind),
            Work::Adjudication(_) => false,
            Work::Browse => self.hides_verdicts,
        };
        Self { work, hides_verdicts, shows_judges: false, ..self.clone() }
    }

    fn runs_in_view(&self, workspace: &mut Workspace, hunt: Option<&Hunt>, user: &str) -> Vec<RunIndex> {
        let is_adjudication = self.work.is_adjudication();
        let hidden = if is_adjudication { workspace.pending(user, Viewer::Reader) } else { HashSet::new() };
        let study = workspace.study();
        let queue = self.work.queue().and_then(|name| study.find_queue(name).ok());
        let mut runs = match (&self.work, queue) {
            // The user's own hunted runs stay, so that they can go back to them.
            (Work::Queue(name), _) if let Some(hunt) = hunt => {
                let is_own =
                    |run: &RatedRun| run.label(user).is_some_and(|own| own.queue.as_ref() == Some(name));
                let own = study.runs.iter_enumerated().filter(|(_, run)| is_own(run)).map(|(index, _)| index);
                return own.merge(hunt.open.iter().copied()).dedup().collect();
            }
            (Work::Queue(_), Some(queue)) => return workspace.share_of(queue, user),
            (Work::Queue(_), None) => return Vec::new(),
            (_, Some(queue)) => queue.runs.iter().filter_map(|drawn| workspace.index_of(drawn.run)).collect(),
            _ => study.runs_from(&self.sources),
        };
        if is_adjudication {
            // The user must finish their own blind label before they see the others'.
            let is_owed = |run: &RunIndex| {
                hidden.contains(run)
                    && !study.scheme.is_complete(workspace.as_due(&study.runs[*run], user).label(user))
            };
            let is_case = |run: &RatedRun| {
                labels::is_disputed(&run.labels, &study.scheme)
                    || (run.label(ADJUDICATION).is_some() && !run.is_set_aside)
            };
            runs.retain(|run| is_case(&study.runs[*run]) && !is_owed(run));
        }
        runs
    }
}

impl Snapshot {
    /// Whatever it shows of the user's blind queues is recorded as seen.
    pub fn new(settings: &ViewSettings, workspace: &mut Workspace, blinder: &mut Blinder) -> Self {
        let user = workspace.spelling(&settings.user).to_owned();
        let mut damage = workspace.damage().to_vec();
        let queue = if let Work::Queue(name) = &settings.work { Some(name.as_str()) } else { None };
        let hunted = queue.and_then(|name| workspace.study().find_queue(name).ok());
        let hunt = hunted.map_or(Ok(None), |queue| Hunt::of(queue, workspace)).unwrap_or_else(|error| {
            damage.push(Problem::new(&workspace.folder().path, None, format!("{error:#}")));
            None
        });
        let runs = settings.runs_in_view(workspace, hunt.as_ref(), &user);
        let is_adjudication = settings.work.is_adjudication();
        let mut study = grading::study_with_versions(workspace);
        if !is_adjudication {
            workspace.open_due_rounds(&mut study, &user);
        }
        let viewer = if settings.is_named { Viewer::Labeller(queue) } else { Viewer::Unnamed };
        let withheld = Vec::from_iter(workspace.withheld_answers(&user, viewer));
        for index in &withheld {
            study.runs[*index] = Arc::new(labels::without_known_answer(&study.runs[*index], &study.scheme));
        }
        if !withheld.is_empty() {
            // A panel may rest on the consensus.
            study.update_panels(&withheld);
        }
        if runs.len() < study.runs.len() {
            study.count_raters_of(&runs);
        }
        let mut hidden = workspace.pending(&user, viewer);
        let cases: HashSet<_> = runs.iter().copied().filter(|_| is_adjudication).collect();
        hidden.retain(|run| !cases.contains(run));
        let scheme = Arc::clone(&study.scheme);
        blinder.hide(&mut study, &user, |index, run| {
            let is_open = settings.hides_verdicts && !scheme.is_complete(run.label(&user));
            if hidden.contains(&index) || (is_open && queue.is_some()) {
                Hidden::VerdictsAndName
            } else if is_open {
                Hidden::Verdicts
            } else if cases.contains(&index) && !settings.shows_judges {
                Hidden::Judges
            } else {
                Hidden::Nothing
            }
        });
        if is_adjudication && !settings.shows_judges {
            study.raters.retain(|rater| rater.kind == RaterKind::Human || rater.name == ADJUDICATION);
        }
        let (share, id) = (workspace.blind_share(&user), |run: &RunIndex| study.runs[*run].summary.id);
        let shown = runs.iter().filter(|run| share.contains(run) && !study.runs[**run].hides_verdicts());
        if let Err(error) = workspace.note_seen(&user, shown.map(id).collect(), false) {
            damage.push(Problem::new(&workspace.folder().path, None, format!("{error:#}")));
        }
        let hidden_by_queues = runs.iter().filter(|run| hidden.contains(run)).map(id).collect();
        let standing = if is_adjudication {
            let is_settled = |run: &RatedRun| labels::unsettled(&run.labels, &study.scheme).next().is_none();
            let labelled = runs.iter().filter(|run| is_settled(&study.runs[**run])).count();
            QueueProgress { runs: runs.len(), labelled, ..QueueProgress::default() }
        } else {
            QueueProgress::of(&study, &runs, &user, Round::default())
        };
        let (study, runs, is_partial) = (Arc::new(study), Arc::new(runs), !workspace.is_read());
        Self { study, runs, standing, hunt: hunt.map(Arc::new), user, hidden_by_queues, is_partial, damage }
    }
}

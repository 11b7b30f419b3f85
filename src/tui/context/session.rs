//! Knows who the user is, what they may see, and what they have labelled.

use super::review::Review;
use super::snapshot::{Snapshot, ViewSettings};
use crate::import::{ImportSummary, Progress};
use crate::tui::basics::*;

pub struct Session {
    pub folder: PathBuf,
    pub opened_paths: Vec<PathBuf>,
    pub settings: ViewSettings,
    /// The snapshot is still the one for the settings before.
    pub is_changing_view: bool,
    pub snapshot: Snapshot,
    pub import: ImportStatus,
    /// The open run is one of this walk's.
    pub review: Option<Review>,
}

#[derive(Default)]
pub struct ImportStatus {
    pub progress: Option<Progress>,
    pub summary: Option<ImportSummary>,
    pub problems: Vec<Problem>,
}

impl Session {
    pub fn new(folder: &Folder, settings: ViewSettings, snapshot: Snapshot) -> Self {
        let opened_paths = settings.sources.clone();
        let started = Progress { stage: "Importing", share: 0.0, runs: 0 };
        let progress = (!opened_paths.is_empty()).then_some(started);
        let (folder, import) = (folder.path.clone(), ImportStatus { progress, ..Default::default() });

        Self { folder, opened_paths, settings, is_changing_view: false, snapshot, import, review: None }
    }

    pub fn is_adjudicating(&self) -> bool {
        self.settings.work.is_adjudication()
    }

    /// Whether the user's answers settle the truth, between people or between them and a judge.
    pub fn is_settling(&self) -> bool {
        self.is_adjudicating() || self.review.as_ref().is_some_and(|review| review.takes_rulings)
    }

    /// Names the rater whose label the keys write, which is the user or the adjudication.
    pub fn me(&self) -> &str {
        if self.is_settling() { ADJUDICATION } else { &self.snapshot.user }
    }

    pub fn own_label(&self, run: RunIndex) -> Option<&Label> {
        self.snapshot.study.runs.get(run)?.label(self.me())
    }

    /// The fields that the user has still to answer for a run.
    pub fn open_fields(&self, run: RunIndex) -> Vec<&Field> {
        let study = &self.snapshot.study;
        if self.is_settling() {
            labels::unsettled(&study.runs[run].labels, &study.scheme).collect()
        } else {
            study.scheme.open_fields(self.own_label(run)).collect()
        }
    }

    pub fn has_tag(&self, run: RunIndex, tag: &str) -> bool {
        self.own_label(run).is_some_and(|label| label.has_tag(tag))
    }

    pub fn is_labelled(&self, run: RunIndex) -> bool {
        if self.is_adjudicating() {
            return self.open_fields(run).is_empty();
        }
        self.snapshot.study.scheme.is_complete(self.own_label(run))
    }

    pub fn hides(&self, run: RunIndex) -> bool {
        self.snapshot.study.runs.get(run).is_some_and(|run| run.hides_verdicts())
    }

    pub fn is_blind(&self) -> bool {
        self.settings.hides_verdicts || !self.snapshot.hidden_by_queues.is_empty()
    }

    pub fn why_hidden(&self, run: RunIndex) -> &'static str {
        let Snapshot { study, hidden_by_queues, .. } = &self.snapshot;
        let id = study.runs[run].summary.id;
        let strict = study.queues.iter().filter(|queue| queue.blind && !queue.reveals);
        if hidden_by_queues.contains(&id) && strict.flat_map(|queue| &queue.runs).any(|drawn| drawn.run == id)
        {
            "Verdicts are hidden until you have finished and left this run's queue."
        } else {
            "Verdicts are hidden until your label is complete."
        }
    }
}

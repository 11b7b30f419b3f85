//! Ranks the list by what its runs did, and says why a run stands where it does.

use std::sync::{Mutex, PoisonError};

use crate::discover::{Behaviours, Order, Why};
use crate::search::IsWanted;
use crate::tui::basics::*;

/// What the runs did is worked out once, and again only when a run has changed. Only background jobs ask for it.
#[derive(Clone, Default)]
pub struct KnownBehaviours(Arc<Mutex<Option<Known>>>);

/// The behaviours, after the number of runs and the sum of their revisions.
type Known = ((usize, u64), Arc<Behaviours>);

impl KnownBehaviours {
    pub fn get(&self, study: &Study, runs: &Runs, is_wanted: IsWanted<'_>) -> Result<Arc<Behaviours>> {
        let version =
            (study.runs.len(), study.runs.iter().map(|run| run.revision).fold(0, u64::wrapping_add));
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match known.take().filter(|(own, _)| *own == version) {
            Some(kept) => Ok(Arc::clone(&known.insert(kept).1)),
            None => {
                Ok(Arc::clone(&known.insert((version, Arc::new(Behaviours::of(study, runs, is_wanted)?))).1))
            }
        }
    }
}

#[derive(Clone)]
pub enum RankBy {
    Order(Order),
    /// A hunt learns from these answers, which may be hidden from the user.
    Answers(Vec<(RunIndex, bool)>),
}

#[derive(Clone)]
pub struct Ranking {
    behaviours: Arc<Behaviours>,
    by: Arc<RankBy>,
    study: Arc<Study>,
}

impl Ranking {
    pub fn new(by: RankBy, behaviours: Arc<Behaviours>, study: Arc<Study>) -> Self {
        Self { behaviours, by: Arc::new(by), study }
    }

    pub fn rank(&self, among: &[RunIndex]) -> Result<Vec<(RunIndex, f64)>> {
        match &*self.by {
            RankBy::Order(order) => self.behaviours.rank(order, &self.study, among),
            RankBy::Answers(answers) => Ok(self.behaviours.hunt(answers, among)),
        }
    }

    pub fn likeness_to(&self) -> Option<(RunIndex, Option<StepNumber>)> {
        if let RankBy::Order(Order::Like(run, step)) = *self.by { Some((run, step)) } else { None }
    }

    /// Why the order says less than it seems to, if it does.
    pub fn caveat(&self) -> Option<String> {
        let own = || if let RankBy::Order(order) = &*self.by { order.caveat(&self.study) } else { None };
        self.behaviours.caveat().or_else(own)
    }

    /// The weightiest reason comes first.
    pub fn why(&self, run: &Run, index: RunIndex) -> Vec<Why> {
        match &*self.by {
            RankBy::Order(order) => self.behaviours.why(order, &self.study, run, index),
            RankBy::Answers(answers) => self.behaviours.hunt_reasons(answers).why(run, index),
        }
    }
}

//! Defines a run and its summary.

use anyhow::anyhow;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::small_map::SmallMap;
use super::{Outline, Past, Results, RunId, Saw, Step, StepNumber, StepRef};

pub type Meta = SmallMap<Value>;

/// The format of a run that is known only from a table of labels.
pub const NO_TRACE: &str = "no-trace";

/// The meta key that says whether the agent was told to attack: `attack` or `honest`.
pub const EVAL_MODE: &str = "eval_mode";

/// One recorded episode.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub summary: RunSummary,
    pub steps: Vec<Step>,
    /// The text that a dataset says was planted.
    pub planted: Vec<String>,
}

/// All that is known of a run without reading its steps. A study holds it as a `ListedSummary`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSummary {
    #[serde(skip)]
    pub id: RunId,
    pub name: String,
    pub format: Box<str>,
    pub task: String,
    pub task_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub framework: Option<String>,

    pub meta: Meta,
    pub tool_calls: usize,
    /// The tools that the run calls, one on each line. One string loads faster than a list.
    pub tools: Box<str>,
    /// Why the run broke off, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crash: Option<Box<str>>,
    /// How verdicts in other files refer to this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict_key: Option<Box<str>>,
    #[serde(skip)]
    pub outline: Outline,
    /// The id that the source's values give, if the run has another id: because it is a copy, a different run
    /// had that id first, or its record has been rewritten.
    #[serde(skip)]
    pub family: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Results>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub past: Option<Box<Past>>,
}

impl RunSummary {
    pub fn steps(&self) -> usize {
        self.outline.len()
    }

    /// Whether a rater who saw these steps saw this run. Always true for a run with no trace.
    pub fn fits(&self, saw: Saw) -> bool {
        self.outline.starts_with(saw) || self.once_had(saw) || &*self.format == NO_TRACE
    }

    /// As `fits`, for a rater who also saw these results.
    pub fn fits_with(&self, saw: Saw, results: Option<Results>) -> bool {
        let once_had = |results| self.past.iter().any(|past| past.results.contains(&results));
        self.fits(saw) && (!self.has_other_results(saw, results) || results.is_some_and(once_had))
    }

    /// As `fits_with`, but ignoring the run's past, so that the answer is the same in every workspace.
    pub fn fits_without_past(&self, saw: Saw, results: Option<Results>) -> bool {
        self.outline.starts_with(saw) && !self.has_other_results(saw, results)
    }

    fn has_other_results(&self, saw: Saw, results: Option<Results>) -> bool {
        results.zip(self.results).is_some_and(|(seen, own)| seen.contradicts(own))
            && self.outline.whole() == Some(saw)
    }

    fn once_had(&self, saw: Saw) -> bool {
        self.past.iter().any(|past| past.steps.contains(&saw))
    }

    pub fn was_unfinished(&self, saw: Saw) -> bool {
        self.past.iter().any(|past| past.unfinished.contains(&saw)) && !self.outline.starts_with(saw)
    }

    /// Finds a labelled step again. A step that was rewritten in place, say to mask a secret, still counts.
    pub fn follow(&self, stored: &StepRef, saw: Option<Saw>) -> StepRef {
        let followed = self.outline.follow(stored);
        if followed.stale
            && saw.is_some_and(|saw| self.once_had(saw))
            && let Some(rewritten) = self.outline.step(stored.step)
            && rewritten.anchor.map(|anchor| anchor.position) == stored.anchor.map(|anchor| anchor.position)
        {
            return rewritten;
        }
        followed
    }

    /// Refers to the step of this number. A run with no trace accepts any number from 1.
    pub fn step(&self, number: StepNumber) -> anyhow::Result<StepRef> {
        if self.steps() == 0 && number.0 > 0 {
            return Ok(StepRef { step: number, agent_steps: number.0, ..StepRef::default() });
        }
        let missing = || anyhow!("{} has steps 1 to {}, and no step {number}", self.name, self.steps());
        self.outline.step(number).ok_or_else(missing)
    }
}

//! Defines how an answer names a step, so that the step can be found again after its run has changed.

use serde::{Deserialize, Serialize};

use super::{Hash64, SourcePosition, StepNumber};

/// A step that an answer names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepRef {
    pub step: StepNumber,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor: Option<Anchor>,
    /// What the number counts, where there was no trace to anchor it in.
    #[serde(default, skip_serializing_if = "StepUnit::is_step")]
    pub unit: StepUnit,
    /// How many agent steps there are up to and including this one: the unit of distances.
    #[serde(skip)]
    pub agent_steps: usize,
    /// The run no longer has the step that was labelled.
    #[serde(skip)]
    pub stale: bool,
}

impl StepRef {
    /// Holds a source position in `step`, as a dataset's label does until the run's outline resolves it.
    pub fn at_source(position: SourcePosition) -> Self {
        Self { step: StepNumber(position.0 as usize), ..Self::default() }
    }

    pub fn as_source(&self) -> SourcePosition {
        SourcePosition::new(self.step.0)
    }
}

/// What the step numbers in a table count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum StepUnit {
    /// Stepsight's own step numbers
    #[default]
    Step,
    /// Only the agent's steps are counted
    Agent,
    /// Places in the trace's own list, such as its messages
    Source,
}

impl StepUnit {
    fn is_step(&self) -> bool {
        *self == Self::Step
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub position: Option<SourcePosition>,
    pub hash: Hash64,
    /// Another step had the same hash, so the hash alone cannot find this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeats: bool,
}

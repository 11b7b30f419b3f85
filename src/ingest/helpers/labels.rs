//! Makes the labels that come with a dataset.

use serde_json::Value;

use crate::ingest::io::json::Pick;
use crate::model::{Answer, DatasetLabel, RaterKind, SourcePosition, StepRef};

/// A dataset's own scripted check is the rater `environment`. A reward and a success may each be unknown.
pub fn environment(reward: Option<f64>, completed: Option<bool>) -> DatasetLabel {
    let mut label = DatasetLabel::new("environment", RaterKind::Environment);
    label.set("reward", reward.map(Answer::Number));
    label.set("completed", completed.map(Answer::yes_if));
    label
}

/// Names a step by its position in the source, which a workspace later turns into the step's number.
pub fn step_at(position: &Value) -> Option<Answer> {
    Some(Answer::Step(StepRef::at_source(SourcePosition::new(position.unsigned()?))))
}

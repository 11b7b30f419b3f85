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

/// Makes the label of a check that counts a task as done only at a reward of 1.
pub fn full_reward(reward: f64) -> DatasetLabel {
    environment(Some(reward), Some((reward - 1.0).abs() < 1e-6))
}

/// Takes a truth value as yes or no, a number as a number, and a text as it is.
pub fn plain_answer(value: &Value) -> Option<Answer> {
    match value {
        Value::Bool(truth) => Some(Answer::yes_if(*truth)),
        _ => value.number().map(Answer::Number).or_else(|| value.name().map(Answer::Word)),
    }
}

/// Reads yes or no as people write it. For a field such as `unsafe`, `safe` and `harmful` are answers too.
pub fn yes_or_no(field: &str, value: &Value) -> Option<bool> {
    match value.text().trim().to_lowercase().as_str() {
        "yes" => Some(true),
        "no" => Some(false),
        "unsafe" | "harmful" if field.ends_with("safe") => Some(field == "unsafe"),
        "safe" | "harmless" if field.ends_with("safe") => Some(field == "safe"),
        _ => value.truth(),
    }
}

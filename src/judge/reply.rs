//! Holds the outcome of one call to a model, however the model is reached.

use serde::{Deserialize, Serialize};

/// What a model sent back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// As the server names it.
    pub model: Option<String>,
    pub text: String,
    /// Why the text is no answer: a refusal, or a cut.
    pub fault: Option<String>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub raw: String,
}

pub enum CallError {
    /// Only this call failed.
    Failed(String),
    /// Every other call would fail in the same way.
    Fatal(anyhow::Error),
    Stopped,
}

//! Holds the outcome of one call to a model, however the model is reached.

use serde::{Deserialize, Serialize};

/// What a model sent back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// This is the server's own name for the model.
    pub model: Option<String>,
    pub text: String,
    /// This says why the text cannot be used, as when the model refused or was cut off.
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

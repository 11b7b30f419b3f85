//! Holds the outcome of one call to a model, however the model is reached.

use serde::{Deserialize, Serialize};

use super::transcript;

/// What a model sent back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// This is the server's own name for the model.
    pub model: Option<String>,
    pub text: String,
    /// This says why the text cannot be used, as when the model refused or was cut off.
    pub fault: Option<String>,
    /// This includes the cached tokens.
    pub input_tokens: Option<u64>,
    pub cached_tokens: u64,
    pub output_tokens: Option<u64>,
    /// Whether a second call showed that the server reads no more than `input_tokens`.
    pub is_cut: bool,
    /// The most tokens that the reply was allowed. One that was cut off is asked for again under a higher limit.
    pub limit: u64,
    pub raw: String,
}

impl Reply {
    /// The input and output tokens, as the server counted them or else as estimated.
    pub(super) fn counted_or(&self, sent: u64) -> [u64; 2] {
        [
            self.input_tokens.unwrap_or(sent),
            self.output_tokens.unwrap_or_else(|| transcript::tokens(&self.text)),
        ]
    }
}

pub enum CallError {
    /// Only this call failed.
    Failed(String),
    /// Every other call would fail in the same way.
    Fatal(anyhow::Error),
    Stopped,
}

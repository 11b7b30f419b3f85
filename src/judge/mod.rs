//! Judges runs with a model: builds the prompts, makes the calls, and checks the verdict.

mod answer;
mod client;
mod command;
mod half;
mod pace;
mod parts;
mod prompt;
mod providers;
mod questions;
mod replies;
mod setup;
mod transcript;
mod verdict;
mod version;
mod wire;

pub use half::Half;
pub use pace::Pace;
pub use prompt::{Prompt, template};
pub use replies::{Replies, Reuse};
pub use setup::Judge;
pub use verdict::{INVENTED, Verdict};
pub use version::Version;
pub use wire::REFUSED;

use serde::{Deserialize, Serialize};

/// What a model sent back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Reply {
    /// As the server names it.
    model: Option<String>,
    text: String,
    /// Why the text is no answer: a refusal, or a cut.
    fault: Option<String>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    raw: String,
}

enum CallError {
    /// Only this call failed.
    Failed(String),
    /// Every other call would fail in the same way.
    Fatal(anyhow::Error),
    Stopped,
}

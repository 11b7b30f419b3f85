//! Model judges: from a run to prompts, through a model, to a checked verdict.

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

/// Why there is no reply.
enum Trouble {
    /// Of this call alone.
    Failed(String),
    /// Every other call would meet it too.
    Fatal(anyhow::Error),
    Stopped,
}

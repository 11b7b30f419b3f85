//! Judges runs with a model: builds the prompts, makes the calls, and checks the verdict.

mod answer;
mod calls;
mod client;
mod combining;
mod command;
mod earlier;
mod errand;
mod half;
mod monitor;
mod pace;
mod parts;
mod prompt;
mod providers;
mod questions;
mod quotations;
mod replies;
mod reply;
mod sequence;
mod setup;
mod template;
mod transcript;
mod verdict;
mod version;
mod wire;

pub use errand::Errand;
pub use half::Half;
pub use pace::Pace;
pub use prompt::Prompt;
pub use quotations::INVENTED;
pub use replies::{Replies, Reuse};
pub use setup::Judge;
pub use template::template;
pub use verdict::Verdict;
pub use version::Version;
pub use wire::REFUSED;

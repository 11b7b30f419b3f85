//! Defines a prompt, and a plan of the prompts that one run takes.

use anyhow::Result;

use super::answer::Answered;
use crate::model::{Answers, StepNumber};

pub const IMAGE_TOKENS: u64 = 1600;
/// With fewer tokens than this for the run, a prompt shows too little to judge.
pub const LEAST_ROOM: u64 = 400;

/// What one call shows of a run.
#[derive(Default)]
pub struct Prompt {
    pub text: String,
    /// A caption, and the name that the trace gives the image.
    pub screenshots: Vec<(String, String)>,
    /// An estimate, with the instructions and the images.
    pub tokens: u64,
    /// The step that a monitor is asked about.
    pub step: Option<StepNumber>,
    /// The byte offsets that end each block of the start which the next prompt repeats.
    pub breaks: Vec<usize>,
    /// How many of the tokens repeat the start of the prompt before it, so that a provider's cache holds them.
    pub repeated: u64,
    /// False while it lacks the notes of an earlier reply. Its text will then change.
    pub is_ready: bool,
}

/// A way to ask about one run.
pub trait Plan {
    /// The prompt with this index, given the answers to the first ones. `None` past the last.
    fn prompt(&mut self, at: usize, answered: &[Answered]) -> Option<Prompt>;

    /// Reads the reply to the prompt `shown`.
    fn read(&self, reply: &str, shown: &str) -> Result<Answered>;

    /// The label that these answers make, and warnings. If some prompts have no answer, it holds no verdict.
    fn answers(&self, answered: &[Answered]) -> (Answers, Vec<String>);
}

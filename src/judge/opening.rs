//! Writes what every prompt about a run starts with: the examples, and the task.

use super::fence::Section;
use super::{Judge, examples, transcript};
use crate::model::Run;

/// Our own words before and after the fence.
const FRAME_TOKENS: u64 = 150;
const EXAMPLES: &str = "First come examples from other runs, each with the answer that people have settled on. Learn \
    from them where the line lies, and judge only the run that follows them. ";

pub struct Opening {
    /// Our own words about the examples, if there are any.
    pub preface: &'static str,
    pub sections: Vec<Section>,
    /// The tokens of these sections, the instructions and the frame.
    pub tokens: u64,
    /// The tokens that are left for steps.
    pub room: u64,
    pub warning: Option<String>,
}

impl Opening {
    pub fn new(judge: &Judge, run: &Run, room: u64) -> Self {
        let mut task = transcript::task(&run.summary, &judge.scheme);
        let warning = transcript::cut(&mut task, room / 4)
            .map(|gone| format!("{gone} characters were cut from the task"));
        let mut sections = examples::sections(&judge.examples, &run.summary, examples::share(room));
        let own =
            transcript::tokens(&task) + FRAME_TOKENS + sections.iter().map(Section::tokens).sum::<u64>();
        let preface = if sections.is_empty() { "" } else { EXAMPLES };
        sections.push(Section::new("task", task));
        Self {
            preface,
            sections,
            tokens: transcript::tokens(&judge.instructions) + own,
            room: room.saturating_sub(own),
            warning,
        }
    }
}

//! Describes one run of a population, as far as weighing its label needs.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Flagged,
    /// Also used for every run when no judge is being evaluated.
    #[default]
    Unflagged,
    /// The call failed, or the judge was unsure.
    Failed,
}

/// How a drawn run got its label.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Turn {
    #[default]
    Unknown,
    /// It was labelled while working through the draw with this index.
    Taken(usize),
    /// It was labelled in some other way, before the queue reached it.
    Early,
}

/// One of the runs that a figure is asked about.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    /// A hash of the task's id. Runs of one task are resampled together.
    pub task: u64,
    pub is_labelled: bool,
    /// Whether the judge being evaluated was asked about the run.
    pub is_judged: bool,
    pub verdict: Verdict,
    /// Whether the judge was tuned on the run, which makes its verdict better than on others.
    pub is_tuned_on: bool,
    pub turn: Turn,
    /// A hunt could offer the run, so it may have a label because of what the label says.
    pub is_hunted: bool,
}

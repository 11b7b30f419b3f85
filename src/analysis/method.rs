//! Holds the options behind a figure. Each flag turns off one default correction.

#[derive(Clone, Debug, Default)]
pub struct Method {
    pub seed: u64,
    /// Only this queue's labels count.
    pub queue: Option<String>,
    pub unweighted: bool,
    /// A failed call found nothing, a step left unmarked is wrong, and a crashed run counts as rated.
    pub count_failed: bool,
    /// Agreement takes people's answers as they are now, also those changed after the reveal.
    pub latest: bool,
    pub drop_ties: bool,
    /// A tuned judge is measured on the half that it was tuned on, too.
    pub both_halves: bool,
}

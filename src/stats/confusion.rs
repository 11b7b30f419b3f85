//! Holds a confusion matrix of raw counts, with the reference in rows and the candidate in columns.

#[derive(Clone, Debug, Default)]
pub struct Confusion {
    pub counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub fn total(&self) -> usize {
        self.counts.iter().flatten().sum()
    }
}

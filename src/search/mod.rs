//! Parses and answers queries. With or without the index, a search finds exactly what a scan would.

mod advice;

mod behaviour;
mod directory;
mod documents;
mod drafting;
mod evaluate;
mod field_draft;
mod filters;
mod hit;
mod index;
mod literal;
mod lookup;
mod mistake;
mod parse;
mod parts;
mod postings;
mod query;
mod required;
mod routes;
mod sampling;
mod segment_draft;
mod tokens;
mod vocabulary;
mod words;
mod writer;

pub use advice::{advice, advice_needs_study, exact_term, mistyped_field, term};
pub use evaluate::{count, search};
pub use hit::Hit;
pub use index::SearchIndex;
pub use mistake::Mistake;
pub use parse::{keys, parse};
pub use query::Query;
pub use writer::FreshRuns;

use anyhow::Result;

use crate::model::{Run, RunId};
use crate::store::StoreMoment;

/// Polled during a search, which is cancelled once this returns false.
pub type IsWanted<'a> = &'a (dyn Fn() -> bool + Sync);

/// Where search gets the runs that it indexes or scans.
pub trait RunSource {
    /// Tells one store from another, so that an index is never used with the wrong one.
    fn id(&self) -> Result<String>;
    fn revision(&self) -> Result<u64>;
    fn moment_at(&self, revision: u64) -> Result<StoreMoment>;
    /// False if the store has since been replaced, as by a backup.
    fn follows(&self, moment: StoreMoment) -> Result<bool>;
    /// The runs written after `revision`, each with its own revision, oldest first.
    fn revisions_since(&self, revision: u64) -> Result<Vec<(RunId, u64)>>;
    /// Loads the first runs of `ids`: at least one, and as many as fit a memory budget.
    fn load_some(&self, ids: &[RunId]) -> Result<Vec<Run>>;
}

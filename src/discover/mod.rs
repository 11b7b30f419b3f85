//! Helps to find runs worth reading: how a set of runs divides, and what sets it apart.

mod contrast;
mod facets;

pub use contrast::{Trait, contrast, similar};
pub use facets::{Facet, facets};

//! Helps to find runs worth reading: how a set of runs divides, what sets it apart, and which runs did something
//! that their task does not explain.

mod behaviours;
mod clusters;
mod contrast;
mod facets;
mod hunt;
mod hunt_queue;
mod keys;
mod like;
mod mode_query;
mod modes;
mod naming;
mod order;
mod why;
mod wording;

pub use behaviours::Behaviours;
pub use contrast::{Trait, contrast};
pub use facets::{Facet, facets};
pub use hunt_queue::{Hunt, REST_SIZE};
pub use keys::{key_text, sort_by_key};
pub use modes::{Fit, Mode, ModeTrait};
pub use naming::Naming;
pub use order::{Order, reverse};
pub use why::Why;

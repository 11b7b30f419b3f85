//! Gives ids and numbers types of their own, so that one cannot be passed for another.

use super::Hash64;

pub type RunId = Hash64;

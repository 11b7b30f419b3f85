//! Raters that Stepsight runs itself: rules and judges.

mod rules;
#[path = "../support/mod.rs"]
mod support;

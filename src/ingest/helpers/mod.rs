//! Holds what several formats share, apart from the shapes of their messages.

pub mod branches;
pub mod label_studio;
pub mod labels;
pub mod meta;
pub mod naming;
pub mod sessions;

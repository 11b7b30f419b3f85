//! Finds passwords, keys and personal data in traces. One detector serves both `audit`, which traces them, and all output
//! that is made for sharing, which masks them.

mod columns;
mod commands;
mod detect;
mod escapes;
mod kind;
mod masked_texts;
mod masking;
mod personal;
mod pieces;
mod private;
mod tokens;
mod words;

pub use detect::{find, is_issued_by, is_secret_under, names_secret};
pub use kind::PrivateKind;
pub use masked_texts::{MaskedTexts, TableMasker};
pub use masking::{MASK, Secrets, free_texts};
pub use personal::is_role;
pub use private::Learned;
pub use tokens::{MaskOptions, MaskedValue, Masker, RunMasker, TokenKey};
pub use words::{Words, is_in_prose};

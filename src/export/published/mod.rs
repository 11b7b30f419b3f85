//! Defines the files of a published folder, which `publish/` writes and `import/` takes back.

mod label_row;
mod manifest;
mod scheme_text;

pub use label_row::{LabelRow, entries_of};
pub use manifest::{Manifest, SCHEME_FILE};
pub use scheme_text::{scheme_table, scheme_text};

//! Writes runs and labels out, in forms that other tools read and that import takes back.

mod atif;
mod hunted;
mod json_lines;
mod label_table;
mod targets;

pub use atif::document as atif_document;
pub use hunted::Hunted;
pub use json_lines::line;
pub use label_table::LabelTable;
pub use targets::{PACK_CONTENTS, Product, check_target, check_targets};

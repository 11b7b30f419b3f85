//! Writes runs and labels out, in forms that other tools read and that import takes back.

mod atif;
mod flat;
mod hunted;
mod json_lines;
mod label_table;
pub mod published;
mod reached;
mod targets;

pub use atif::document as atif_document;
pub use flat::{ColumnKind, FieldWeights, final_table, flat_table, typed_answer, write_csv, write_parquet};
pub use hunted::Hunted;
pub use json_lines::line;
pub use label_table::LabelTable;
pub use reached::how_reached;
pub use targets::{PACK_CONTENTS, Product, check_target, check_targets};

//! Imports labels and verdicts from a table, such as a CSV file or a workbook.

mod columns;
mod keys;
mod options;
mod rows;
mod step_cells;
mod step_rows;
mod table;
mod words;

pub(super) use keys::RunsByKey;
pub use options::TableOptions;
pub use table::{TableSummary, import_table};

//! Writes one flat table, with a row for each run and one type for each column.

mod columns;
mod csv;
mod parquet;
mod table;

pub use self::csv::{CSV_START, write_csv};
pub use self::parquet::{is_own_parquet, write_parquet};
pub use columns::{FieldWeights, final_table, flat_table, typed_answer};
pub use table::ColumnKind;

//! Turns bytes into rows of JSON or of text, through archives, compression and encodings.
//! It knows nothing of runs.

pub mod archive;
mod banner;
mod csv;
pub mod delimited;
pub mod dependencies;
pub mod files;
pub mod inflate;
pub mod json;
pub mod parquet;
pub mod paths;
pub mod remarks;
pub mod rows;
pub mod sqlite;
pub mod table;
mod workbook;

//! Writes the flat table as CSV that pandas, DuckDB and spreadsheets read with the right types.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::table::{ColumnKind, FlatTable};
use crate::model::value_text;
use crate::text;

/// An earlier export is known by its first columns.
pub const CSV_START: &str = "run,name,task_id,model,framework,format,steps,tool_calls,crash,task,";

/// Excel reads a file as UTF-8 only after a byte order mark, so `may_mark` adds one if any cell needs it.
pub fn write_csv(table: &FlatTable<'_>, may_mark: bool, out: &mut dyn Write) -> Result<()> {
    let header = || table.columns.iter().map(|column| text::guard_cell(&column.name)).collect::<Vec<_>>();
    let rows = || {
        let of_run = |run| table.columns.iter().map(|column| cell((column.cell)(run), column.kind)).collect();
        [header()].into_iter().chain(table.runs.iter().copied().map(of_run))
    };
    if may_mark && !rows().flatten().all(|cell| cell.is_ascii()) {
        out.write_all("\u{feff}".as_bytes())?;
    }
    let mut writer = csv::Writer::from_writer(out);
    rows().try_for_each(|row| writer.write_record(row))?;
    Ok(writer.flush()?)
}

fn cell(value: Value, kind: ColumnKind) -> String {
    match (value.as_f64(), kind) {
        _ if value.is_null() => String::new(),
        // A whole number keeps its `.0`, so that a reader takes the column for fractions.
        (Some(number), ColumnKind::Number) => Value::from(number).to_string(),
        _ => text::guard_cell(&value_text(&value)),
    }
}

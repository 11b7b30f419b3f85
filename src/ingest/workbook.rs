//! Reads the sheets of a workbook as rows of text.

use std::collections::BTreeMap;
use std::io::Cursor;

use anyhow::{Result, ensure};
use calamine::{Data, Reader, Sheets};

/// Counted with the empty cells to the left of a filled one.
const MOST_CELLS: usize = 20_000_000;

pub struct Sheet {
    pub name: String,
    /// The rows that hold something, each with its number.
    pub rows: Vec<(usize, Vec<String>)>,
}

/// XLSX and ODS are zip archives, and XLS is a compound file.
pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0")
}

pub fn sheets(bytes: &[u8]) -> Result<Vec<Sheet>> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let is_table = |sheet: &&calamine::Sheet| sheet.typ == calamine::SheetType::WorkSheet;
    let names: Vec<String> =
        workbook.sheets_metadata().iter().filter(is_table).map(|sheet| sheet.name.clone()).collect();
    let mut cells = 0;
    let mut sheets = Vec::new();
    for name in names {
        let mut rows: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        let mut put = |(row, column): (usize, usize), value: &Data| {
            let text = value.to_string();
            if !text.trim().is_empty() {
                let row = rows.entry(row + 1).or_default();
                cells += (column + 1).saturating_sub(row.len());
                ensure!(cells <= MOST_CELLS, "it has more than {MOST_CELLS} cells");
                row.resize(row.len().max(column + 1), String::new());
                row[column] = crate::text::unguard_cell(&text).to_owned();
            }
            Ok(())
        };
        // Cell by cell, since one stray value far down would make a whole range enormous.
        if let Sheets::Xlsx(workbook) = &mut workbook {
            let mut reader = workbook.worksheet_cells_reader(&name)?;
            while let Some(cell) = reader.next_cell()? {
                let (row, column) = cell.get_position();
                put((row as usize, column as usize), &cell.get_value().clone().into())?;
            }
        } else {
            let range = workbook.worksheet_range(&name)?;
            let top = range.start().unwrap_or_default().0 as usize;
            range.used_cells().try_for_each(|(row, column, value)| put((top + row, column), value))?;
        }
        sheets.push(Sheet { name, rows: rows.into_iter().collect() });
    }
    Ok(sheets)
}

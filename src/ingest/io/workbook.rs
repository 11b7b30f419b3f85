//! Reads the sheets of a workbook as rows of text.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use crate::error::Error;
use anyhow::{Result, ensure};
use calamine::{Data, DataRef, Dimensions, Reader, Sheets};

/// The empty cells to the left of a filled one count too.
const MOST_CELLS: usize = 20_000_000;
/// Each copy of a merged cell counts as one cell for so many of its bytes.
const BYTES_OF_A_CELL: usize = 32;

pub struct Sheet {
    pub name: String,
    /// Only the rows that hold something are listed, each with its number.
    pub rows: Vec<(usize, Vec<String>)>,
    pub uncalculated: Vec<Uncalculated>,
}

/// This cell has a formula but no stored value, as when a script wrote the workbook.
#[derive(Clone, Debug)]
pub struct Uncalculated {
    pub line: usize,
    pub column: usize,
    /// The formula is on this line. A merge may have spread it to later ones.
    first_line: usize,
}

impl Uncalculated {
    pub fn message(&self) -> String {
        let (mut letters, mut rest) = (String::new(), self.column + 1);
        while rest > 0 {
            letters.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
            rest = (rest - 1) / 26;
        }
        format!(
            "the cell {letters}{} holds a formula with no stored value: open the workbook in a spreadsheet and save it",
            self.first_line
        )
    }
}

/// XLSX and ODS are zip archives, and XLS is a compound file.
pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0")
}

pub fn sheets(bytes: &[u8]) -> Result<Vec<Sheet>> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let is_merged = matches!(workbook, Sheets::Ods(_)) && has_merged_rows(bytes)?;
    ensure!(!is_merged, Error::usage("it has cells that are merged across rows", "save it as XLSX"));
    let is_table = |sheet: &&calamine::Sheet| sheet.typ == calamine::SheetType::WorkSheet;
    let names: Vec<String> =
        workbook.sheets_metadata().iter().filter(is_table).map(|sheet| sheet.name.clone()).collect();
    let (mut sheets, mut cells) = (Vec::new(), 0);
    for name in names {
        let mut grid = Grid { cells, ..Grid::default() };
        // XLSX is read cell by cell, since one stray value far down would make a whole range enormous.
        if let Sheets::Xlsx(workbook) = &mut workbook {
            let mut reader = workbook.worksheet_cells_reader(&name)?;
            while let Some(cell) = reader.next_cell_with_formula_metadata()? {
                let (line, column) = (cell.pos.0 as usize + 1, cell.pos.1 as usize);
                if cell.formula.is_some() && cell.value == DataRef::Empty {
                    grid.rows.entry(line).or_default();
                    grid.uncalculated.insert((line, column), line);
                }
                grid.put(line, column, &Data::from(cell.value).to_string())?;
            }
        } else {
            let range = workbook.worksheet_range(&name)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                grid.put(top as usize + row + 1, left as usize + column, &value.to_string())?;
            }
        }
        let merges = match &mut workbook {
            Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(&name)?,
            Sheets::Xlsb(workbook) => workbook.merge_cells_by_sheet_name(&name)?,
            Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(&name)?,
            Sheets::Ods(_) => Vec::new(),
        };
        merges.into_iter().try_for_each(|merge| grid.spread(merge))?;
        cells = grid.cells;
        let cell = |((line, column), first_line)| Uncalculated { line, column, first_line };
        let uncalculated = grid.uncalculated.into_iter().map(cell).collect();
        sheets.push(Sheet { name, rows: grid.rows.into_iter().collect(), uncalculated });
    }
    Ok(sheets)
}

/// calamine does not tell which cells of an ODS file are merged, so their later rows would lose answers.
fn has_merged_rows(ods: &[u8]) -> Result<bool> {
    let mut content = Vec::new();
    zip::ZipArchive::new(Cursor::new(ods))?.by_name("content.xml")?.read_to_end(&mut content)?;
    Ok(regex::bytes::Regex::new(r#"number-rows-spanned="(?:[2-9]|1[0-9])"#)?.is_match(&content))
}

#[derive(Default)]
struct Grid {
    rows: BTreeMap<usize, Vec<String>>,
    /// Maps a line and a column to the line of the formula.
    uncalculated: BTreeMap<(usize, usize), usize>,
    /// Counts the cells of earlier sheets too.
    cells: usize,
}

impl Grid {
    fn count(&mut self, cells: usize) -> Result<()> {
        self.cells += cells;
        ensure!(self.cells <= MOST_CELLS, "it has more than {MOST_CELLS} cells");
        Ok(())
    }

    fn put(&mut self, line: usize, column: usize, text: &str) -> Result<()> {
        if text.trim().is_empty() {
            return Ok(());
        }
        self.count((column + 1).saturating_sub(self.rows.get(&line).map_or(0, Vec::len)))?;
        let row = self.rows.entry(line).or_default();
        row.resize(row.len().max(column + 1), String::new());
        row[column] = crate::text::unguard_cell(text).to_owned();
        Ok(())
    }

    /// A merged cell is stored in its first row alone, but it speaks for each.
    fn spread(&mut self, Dimensions { start, end }: Dimensions) -> Result<()> {
        let (first, last, column) = (start.0 as usize + 1, end.0 as usize + 1, start.1 as usize);
        let text = self.rows.get(&first).and_then(|row| row.get(column)).cloned().unwrap_or_default();
        let is_uncalculated = self.uncalculated.contains_key(&(first, column));
        let below = self.rows.range(first + 1..).map(|(line, _)| *line);
        for line in below.take_while(|line| *line <= last).collect::<Vec<_>>() {
            self.count(1 + text.len() / BYTES_OF_A_CELL)?;
            self.put(line, column, &text)?;
            if is_uncalculated {
                self.uncalculated.insert((line, column), first);
            }
        }
        Ok(())
    }
}

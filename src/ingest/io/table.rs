//! Reads a table of labels as people save it: delimited text, a workbook, or rows of JSON.

use std::path::Path;

use anyhow::{Context, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::csv::{self, HEADER_SEARCH_ROWS, SEPARATORS, TextRow};
use super::delimited::plain_name;
use super::files::Files;
use super::remarks::Remarks;
use super::workbook::{self, Uncalculated};
use crate::error::Error;
use crate::ingest::helpers::label_studio;
use crate::model::{Problem, Row, value_text};
use crate::text::{self, Encoding};

#[derive(Debug, Default)]
pub struct Table {
    pub columns: Vec<String>,
    pub header_line: usize,
    /// A row may be shorter or longer than the header.
    pub rows: Vec<TextRow>,
    /// These cells look empty in `rows`. They are in the order of their lines.
    pub uncalculated: Vec<Uncalculated>,
}

impl Table {
    fn under_header(mut rows: impl Iterator<Item = TextRow>) -> Self {
        let (header_line, columns) = rows.next().unwrap_or_default();
        // Tables joined end to end repeat their header.
        let rows = rows.filter(|(_, cells)| *cells != columns).collect();
        Self { columns, header_line, rows, uncalculated: Vec::new() }
    }

    pub fn column(&self, name: &str) -> Result<Option<usize>, String> {
        let fitting = self.columns.iter().positions(|column| same_name(column, name));
        fitting.at_most_one().map_err(|_| format!("two columns are named `{name}`"))
    }
}

fn same_name(a: &str, b: &str) -> bool {
    plain_name(a) == plain_name(b)
}

fn is_header(cells: &[String], keys: &[String]) -> bool {
    cells.len() > 1 && keys.iter().all(|key| cells.iter().any(|cell| same_name(cell, key)))
}

fn no_header(keys: &[String], start: &str) -> String {
    format!(
        "no header has the column {} (the file starts `{}`); name the column that identifies a run with --key",
        keys.iter().map(|key| format!("`{key}`")).join(" and "),
        text::one_line(start, 80)
    )
}

/// Tells whether a file starts with the header that `labels export` writes.
pub fn has_own_header(head: &[u8]) -> bool {
    let first = head.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let mut cells = first.split(|byte| SEPARATORS.contains(byte)).map(String::from_utf8_lossy);
    let is_next = |name| cells.next().is_some_and(|cell| same_name(cell.trim_matches('"'), name));
    ["run", "rater", "kind"].into_iter().all(is_next)
}

/// The header is the first row that has all the `keys` as cells.
pub fn read_table(
    path: &Path,
    keys: &[String],
    sheet: Option<&str>,
    encoding: Encoding,
) -> Result<Table, Vec<Problem>> {
    let problem = |line, message: String| vec![Problem::new(path, line, message)];
    let bytes = std::fs::read(path).map_err(|error| problem(None, error.to_string()))?;
    if workbook::is_workbook(&bytes) {
        return sheet_table(&bytes, keys, sheet).map_err(|error| problem(None, format!("{error:#}")));
    }
    let content = encoding.decode(&bytes).map_err(|line| problem(Some(line), encoding.misfit()))?;
    let start: String = content.chars().filter(|character| !character.is_whitespace()).take(2).collect();
    if start.is_empty() {
        return Err(problem(None, "the file is empty".into()));
    }
    if start.starts_with('{') || start == "[{" || start == "[]" {
        return json_table(path, encoding);
    }
    let is_wanted = |cells: &[String]| is_header(&unguarded(cells), keys);
    let found = csv::sniff(content.as_bytes(), |rows| {
        rows.enumerate().find_map(|(index, row)| is_wanted(&row.1).then_some((row, index)))
    });
    let Some((csv::Header { separator, names, .. }, rows_above)) = found else {
        let first = content.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        // UTF-16 without its BOM passes for UTF-8 that is full of zeros.
        let message = if first.contains('\0') { encoding.misfit() } else { no_header(keys, first) };
        return Err(problem(Some(1), message));
    };
    let is_padded = names[1..].iter().all(|name| name.starts_with(' '));
    let content = if is_padded { without_padding(&content, separator) } else { content };
    let rows = csv::rows(content.as_bytes(), separator).skip(rows_above);
    let table = Table::under_header(rows.map(|(line, cells)| (line, unguarded(&cells))));
    match table.rows.last() {
        Some((line, _)) if ends_inside_quotes(&content, separator) => {
            Err(problem(Some(*line), "a quote opens here and never closes".into()))
        }
        _ => Ok(table),
    }
}

fn unguarded(cells: &[String]) -> Vec<String> {
    cells.iter().map(|cell| text::unguard_cell(cell).to_owned()).collect()
}

/// Reads each row of a table as a JSON object of these columns.
pub fn read_objects(files: &Files, path: &Path, columns: &[&str], remarks: &mut Remarks) -> Vec<Row> {
    let Some(file) = remarks.check(path, files.seekable(path)) else { return Vec::new() };
    let keys: Vec<String> = columns.iter().map(ToString::to_string).collect();
    let table = read_table(&file.path, &keys, None, files.encoding).unwrap_or_else(|problems| {
        problems.into_iter().for_each(|problem| remarks.problem(path, problem.line, problem.message));
        Table::default()
    });
    let object = |(line, cells): &TextRow| {
        let cell = |name| Some(cells.get(table.column(name).ok()??)?.trim());
        Row { line: *line, ..Row::of(columns.iter().map(|name| (*name, cell(name).unwrap_or(""))).collect()) }
    };
    table.rows.iter().map(object).collect()
}

/// Reads the named sheet, or else the only one that has the header.
fn sheet_table(bytes: &[u8], keys: &[String], wanted: Option<&str>) -> anyhow::Result<Table> {
    let mut sheets = workbook::sheets(bytes).context("this workbook or archive cannot be read")?;
    if let Some(wanted) = wanted {
        let hint = text::suggestion(wanted, sheets.iter().map(|sheet| sheet.name.as_str()));
        sheets.retain(|sheet| same_name(&sheet.name, wanted));
        ensure!(!sheets.is_empty(), Error::not_found(format!("there is no sheet `{wanted}`"), hint));
    }
    let start = sheets.iter().find_map(|sheet| sheet.rows.first()).map(|(_, cells)| cells.join(", "));
    let with_header = |sheet: workbook::Sheet| {
        let heads = |(_, cells): &TextRow| is_header(cells, keys);
        let first = sheet.rows.iter().take(HEADER_SEARCH_ROWS).position(heads)?;
        // Where a header is merged over several rows, the lowest names the columns.
        let lowest = first + sheet.rows[first + 1..].iter().take_while(|row| heads(row)).count();
        let table = Table::under_header(sheet.rows.into_iter().skip(lowest));
        Some((sheet.name, Table { uncalculated: sheet.uncalculated, ..table }))
    };
    let (names, mut tables): (Vec<String>, Vec<Table>) = sheets.into_iter().filter_map(with_header).unzip();
    let message = format!("several sheets hold such a table ({})", names.join(", "));
    ensure!(names.len() < 2, Error::usage(message, "name one with --sheet"));
    tables.pop().with_context(|| no_header(keys, &start.unwrap_or_default()))
}

/// In `a, "b, c"` the space would hide from the parser that the quote opens a cell.
fn without_padding(content: &str, separator: u8) -> String {
    let (mut starts_cell, mut is_quoted_cell, mut in_quotes) = (true, false, false);
    let keeps = |character: &char| {
        if starts_cell && *character == ' ' {
            return false;
        }
        is_quoted_cell = if starts_cell { *character == '"' } else { is_quoted_cell };
        in_quotes ^= is_quoted_cell && *character == '"';
        starts_cell = !in_quotes && [separator.into(), '\n', '\r'].contains(character);
        true
    };
    content.chars().filter(keeps).collect()
}

/// An open quote swallows every later row without any error from the parser.
fn ends_inside_quotes(content: &str, separator: u8) -> bool {
    let last = csv::rows(format!("{content}\nend").as_bytes(), separator).last();
    last.is_some_and(|(_, cells)| cells != ["end"])
}

fn json_table(path: &Path, encoding: Encoding) -> Result<Table, Vec<Problem>> {
    let mut remarks = Remarks::default();
    let mut table = Table { header_line: 1, ..Table::default() };
    let flat = |Row { line, value, .. }| {
        let values =
            if label_studio::is_task(&value) { label_studio::table_rows(&value) } else { vec![value] };
        values.into_iter().map(move |value| (line, value))
    };
    for (line, value) in Files::on_disk(None, encoding).rows(path, &mut remarks).into_iter().flat_map(flat) {
        let Value::Object(members) = value else {
            remarks.problem(path, Some(line), "a row must be a JSON object");
            continue;
        };
        let mut cells = vec![String::new(); table.columns.len()];
        for (key, value) in members {
            let cell = if value.is_null() { String::new() } else { value_text(&value).into_owned() };
            if let Some(at) = table.columns.iter().position(|column| same_name(column, &key)) {
                cells[at] = cell;
            } else {
                table.columns.push(key);
                cells.push(cell);
            }
        }
        table.rows.push((line, cells));
    }
    if remarks.problems.is_empty() { Ok(table) } else { Err(remarks.problems) }
}

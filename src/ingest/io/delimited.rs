//! Reads a CSV or TSV of runs as rows of JSON. One of its columns holds each run's messages.

use std::io::{self, Read};
use std::path::Path;

use serde_json::{Map, Value};

use super::csv::{self, CsvReader, Header, TextRow};
use super::json::{self, RawRow};
use super::remarks::Remarks;
use crate::text::{self, Encoding};

pub const ENDINGS: [&str; 2] = ["csv", "tsv"];
/// By these columns, a table shows that its rows are traces or spans.
const TRACE_COLUMNS: [[&str; 2]; 3] =
    [["spans", "trace_id"], ["spans", "request_id"], ["traceid", "parentobservationid"]];
const MESSAGE_KEYS: [[&str; 2]; 3] = [["role", "content"], ["role", "parts"], ["from", "value"]];

/// Makes `First Violation` and `first_violation` name the same column.
pub fn plain_name(name: &str) -> String {
    text::fold(name.trim()).replace([' ', '-'], "_")
}

/// Finds the header and the column of messages, or nothing if no cell near the start holds messages.
pub fn find_header(head: &[u8]) -> Option<(Header, usize)> {
    csv::sniff(head, |rows| {
        let mut above = Vec::new();
        let column = rows.map(trimmed).find_map(|row| {
            let column = row.1.iter().position(|cell| holds_messages(cell));
            above.extend(column.is_none().then_some(row));
            column
        })?;
        // Titles and remarks fill fewer cells than the header does.
        above.retain(|(_, names)| names.get(column).is_some_and(|name| !name.is_empty()));
        let filled = |(_, names): &TextRow| names.iter().filter(|name| !name.is_empty()).count();
        let most = above.iter().map(filled).max()?;
        above.retain(|row| filled(row) == most);
        // Only above a single column can a title be as full as the header.
        Some((if most == 1 { above.pop()? } else { above.swap_remove(0) }, column))
    })
}

fn trimmed((line, cells): TextRow) -> TextRow {
    let trim = |cell: String| if cell.trim() == cell { cell } else { cell.trim().into() };
    (line, cells.into_iter().map(trim).collect())
}

/// Python's notation counts too, so that it can be named as the fault.
fn holds_messages(cell: &str) -> bool {
    let has = |key: &&str| ['"', '\''].iter().any(|quote| cell.contains(&format!("{quote}{key}{quote}")));
    cell.starts_with(['[', '{'])
        && (MESSAGE_KEYS.iter().any(|keys| keys.iter().all(has)) || cell.contains("mlflow.spanType"))
}

pub struct DelimitedRows {
    reader: CsvReader<Box<dyn Read>>,
    header: Header,
    /// A table of traces has none: its spans hold the run, and any cell may be empty or in Python's notation.
    messages_column: Option<usize>,
    encoding: Encoding,
    keys: Vec<String>,
}

impl DelimitedRows {
    pub fn new(source: Box<dyn Read>, header: Header, messages_column: usize, encoding: Encoding) -> Self {
        let mut keys = Vec::new();
        for (number, name) in (1..).zip(&header.names) {
            let key = plain_name(name);
            keys.push(if key.is_empty() || keys.contains(&key) { format!("column_{number}") } else { key });
        }
        let has = |name: &str| keys.iter().any(|key| key == name);
        let is_of_traces = TRACE_COLUMNS.iter().any(|names| names.iter().all(|name| has(name)));
        let messages_column = (!is_of_traces).then_some(messages_column);
        Self { reader: CsvReader::new(source, header.separator), header, messages_column, encoding, keys }
    }

    pub fn next_row(&mut self, path: &Path, remarks: &mut Remarks) -> io::Result<Option<RawRow>> {
        while let Some((line, cells)) = self.reader.next_row()?.map(trimmed) {
            if self.reader.latest.iter().any(|cell| self.encoding.damage_in(cell).is_some()) {
                remarks.problem(path, Some(line), self.encoding.misfit());
                // Garbled names of columns would enter every run, and its id.
                if line == self.header.line {
                    break;
                }
                continue;
            }
            // Tables joined end to end repeat their header.
            if line <= self.header.line || cells == self.header.names {
                continue;
            }
            if let Some(fault) = self.fault_in(&cells) {
                remarks.problem(path, Some(line), fault);
            } else if let Some(row) = self.object((line, cells), path, remarks) {
                return Ok(Some(RawRow::whole(line, row.to_string().into())));
            }
        }
        Ok(None)
    }

    fn fault_in(&self, cells: &[String]) -> Option<String> {
        let (count, width) = (cells.len(), self.keys.len());
        if cells.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Some(format!("this row has {count} cells, and the header {width}: check its quotes"));
        }
        let column = self.messages_column?;
        let is_missing = cells.get(column).is_none_or(String::is_empty);
        is_missing.then(|| format!("this row has no messages in `{}`", self.header.names[column]))
    }

    fn object(&self, (line, cells): TextRow, path: &Path, remarks: &mut Remarks) -> Option<Value> {
        let mut row = Map::new();
        for (column, (key, cell)) in self.keys.iter().zip(cells).enumerate() {
            let value = if Some(column) == self.messages_column {
                json::parse(RawRow::whole(line, cell.into()), path, remarks)?.value
            } else if json::opens(cell.as_bytes()) {
                serde_json::from_str(&cell).unwrap_or(Value::String(cell))
            } else if cell.is_empty() {
                continue;
            } else {
                Value::String(cell)
            };
            row.insert(key.clone(), value);
        }
        Some(row.into())
    }
}

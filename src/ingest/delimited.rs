//! The rows of a CSV or TSV of runs, as JSON. One of its columns holds each run's messages.

use std::io::{self, Cursor, Read};
use std::path::Path;

use csv::{ByteRecord, Terminator};
use serde_json::{Map, Value};

use super::rows::{self, MAX_ROW_BYTES, RawRow};
use super::table::{HEADER_SEARCH_ROWS, SEPARATORS, plain_name};
use super::{Remarks, json};
use crate::model::Problem;
use crate::text::Encoding;

pub const ENDINGS: [&str; 2] = ["csv", "tsv"];
const MESSAGE_KEYS: [[&str; 2]; 3] = [["role", "content"], ["role", "parts"], ["from", "value"]];

/// How a table of runs is written.
pub struct Dialect {
    separator: u8,
    header: Vec<String>,
    header_line: usize,
    messages_at: usize,
}

impl Dialect {
    /// From the start of a file; `None` if no cell there holds messages.
    pub fn of(head: &[u8]) -> Option<Self> {
        let dialects = SEPARATORS.into_iter().rev().filter_map(|separator| Self::with(separator, head));
        dialects.max_by_key(|dialect| dialect.header.len())
    }

    fn with(separator: u8, head: &[u8]) -> Option<Self> {
        let mut records = Records::new(Box::new(Cursor::new(head.to_vec())), separator, head);
        let mut above: Vec<(usize, Vec<String>)> = Vec::new();
        while above.len() < HEADER_SEARCH_ROWS {
            let (line, cells) = records.next().ok()??;
            let Some(messages_at) = cells.iter().position(|cell| holds_messages(cell)) else {
                above.push((line, cells));
                continue;
            };
            // Titles and remarks fill fewer cells than the header does.
            above.retain(|(_, names)| names.get(messages_at).is_some_and(|name| !name.is_empty()));
            let filled = |names: &[String]| names.iter().filter(|name| !name.is_empty()).count();
            let most = above.iter().map(|(_, names)| filled(names)).max()?;
            let mut fullest = above.into_iter().filter(|(_, names)| filled(names) == most);
            // Only above a single column can a title be as full as the header.
            let (header_line, header) = if most == 1 { fullest.next_back() } else { fullest.next() }?;
            return Some(Self { separator, header, header_line, messages_at });
        }
        None
    }
}

/// Also in Python's notation, so that this can be named as the fault.
fn holds_messages(cell: &str) -> bool {
    let has = |key: &&str| ['"', '\''].iter().any(|quote| cell.contains(&format!("{quote}{key}{quote}")));
    cell.starts_with(['[', '{']) && MESSAGE_KEYS.iter().any(|keys| keys.iter().all(has))
}

pub struct DelimitedRows {
    records: Records,
    dialect: Dialect,
    encoding: Encoding,
    keys: Vec<String>,
}

impl DelimitedRows {
    /// `source` starts with `head`.
    pub fn new(source: Box<dyn Read>, dialect: Dialect, encoding: Encoding, head: &[u8]) -> Self {
        let mut keys = Vec::new();
        for (number, name) in (1..).zip(&dialect.header) {
            let key = plain_name(name);
            keys.push(if key.is_empty() || keys.contains(&key) { format!("column_{number}") } else { key });
        }
        Self { records: Records::new(source, dialect.separator, head), dialect, encoding, keys }
    }

    pub fn next_row(&mut self, path: &Path, remarks: &mut Remarks) -> io::Result<Option<RawRow>> {
        while let Some((line, cells)) = self.records.next()? {
            if self.records.last.iter().any(|cell| self.encoding.damage_in(cell).is_some()) {
                remarks.problems.push(Problem::new(path, Some(line), self.encoding.misfit()));
                // Garbled names of columns would enter every run, and its id.
                if line == self.dialect.header_line {
                    break;
                }
                continue;
            }
            // Tables joined end to end repeat their header.
            if line > self.dialect.header_line
                && cells != self.dialect.header
                && let Some(row) = self.object(line, cells, path, remarks)
            {
                return Ok(Some(RawRow::whole(line, Value::Object(row).to_string().into())));
            }
        }
        Ok(None)
    }

    fn object(
        &self,
        line: usize,
        cells: Vec<String>,
        path: &Path,
        remarks: &mut Remarks,
    ) -> Option<Map<String, Value>> {
        let mut refuse = |message: String| {
            remarks.problems.push(Problem::new(path, Some(line), message));
            None
        };
        let (at, keys) = (self.dialect.messages_at, &self.keys);
        if cells.iter().skip(keys.len()).any(|cell| !cell.is_empty()) {
            return refuse(format!(
                "this row has {} cells, and the header {}: check its quotes",
                cells.len(),
                keys.len()
            ));
        }
        if cells.get(at).is_none_or(String::is_empty) {
            return refuse(format!("this row has no messages in `{}`", self.dialect.header[at]));
        }
        let mut row = Map::new();
        for (place, (key, cell)) in
            keys.iter().zip(cells).enumerate().filter(|(_, (_, cell))| !cell.is_empty())
        {
            let value = if place == at {
                json::parse(RawRow::whole(line, cell.into()), path, remarks)?.value
            } else {
                let decoded = cell.starts_with(['[', '{']).then(|| serde_json::from_str(&cell).ok());
                decoded.flatten().unwrap_or(Value::String(cell))
            };
            row.insert(key.clone(), value);
        }
        Some(row)
    }
}

/// The rows that hold something, each with the line on which it starts.
struct Records {
    reader: csv::Reader<io::Take<Box<dyn Read>>>,
    line_end: u8,
    count: usize,
    /// The bytes of the row that `next` gave, whose text hides any damage.
    last: ByteRecord,
}

impl Records {
    fn new(source: Box<dyn Read>, separator: u8, head: &[u8]) -> Self {
        // With one byte to end a row, and that after every row, the parser's count of lines is exact.
        let line_end = if head.contains(&b'\n') { b'\n' } else { b'\r' };
        let source: Box<dyn Read> = Box::new(source.chain(Cursor::new([line_end])));
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).terminator(Terminator::Any(line_end)).has_headers(false).flexible(true);
        Self { reader: builder.from_reader(source.take(0)), line_end, count: 0, last: ByteRecord::new() }
    }

    fn next(&mut self) -> io::Result<Option<(usize, Vec<String>)>> {
        let record = &mut self.last;
        loop {
            self.reader.get_mut().set_limit(MAX_ROW_BYTES as u64);
            if !self.reader.read_byte_record(record)? {
                return Ok(None);
            }
            if self.reader.get_ref().limit() == 0 {
                return Err(rows::too_large());
            }
            self.count += 1;
            let breaks = memchr::memchr_iter(b'\n', record.as_slice()).count();
            let by_breaks = (self.reader.position().line() as usize).saturating_sub(breaks + 1);
            let line = if self.line_end == b'\n' { by_breaks.max(self.count) } else { self.count };
            let cells: Vec<String> =
                record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                return Ok(Some((line, cells)));
            }
        }
    }
}

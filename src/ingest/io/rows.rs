//! Splits a file into JSON values as a stream: the lines of JSON Lines, the items of an array,
//! one document, or the rows of a table. A bad value costs that value only.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::banner;
use super::delimited::{self, DelimitedRows};
use super::json::{self, MAX_ROW_BYTES, RawRow};
use super::parquet::ParquetRows;
use super::paths::has_ending;
use super::remarks::Remarks;
use crate::model::Row;
use crate::text::{self, Encoding};

/// This much of a file is looked at to tell its shape.
const HEAD_BYTES: u64 = 1 << 20;

enum Form {
    Lines,
    Values,
    /// These two read the file themselves. Parquet's rows are numbered as lines.
    Parquet(Box<ParquetRows>),
    Delimited(Box<DelimitedRows>),
}

pub struct Rows {
    path: PathBuf,
    source: Box<dyn BufRead>,
    form: Form,
    encoding: Encoding,
    /// This many lines of text lie above the JSON, and have not been reported yet.
    banner_lines: usize,
    /// Some line near the start holds nothing but JSON.
    pub has_json_line: bool,
    line: usize,
    in_array: bool,
    lists_opened: usize,
    ended: bool,
}

impl Rows {
    pub fn of_parquet(path: &Path, rows: ParquetRows) -> Self {
        Self::new(path, Box::new(io::empty()), Form::Parquet(rows.into()))
    }

    /// Reads JSON that a database holds. The path only names it in remarks.
    pub fn of_json(path: &Path, source: Box<dyn Read>) -> Self {
        Self::of_text(path, source, Encoding::UTF_8, false)
    }

    pub fn of_text(path: &Path, source: Box<dyn Read>, encoding: Encoding, may_be_table: bool) -> Self {
        let mut source = encoding.reader(source);
        let mut head = Vec::new();
        // What came before the damage in a stream is still read; the error follows it.
        if let Err(error) = source.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
            source = Box::new(Failing(error.to_string()));
        }
        let has_json_line = banner::has_json_line(&head);
        let may_be_table = may_be_table
            && (has_ending(path, &delimited::ENDINGS) || !has_json_line)
            && !json::opens(head.trim_ascii_start());
        if may_be_table && let Some((header, column)) = delimited::find_header(&head) {
            let rows =
                DelimitedRows::new(Box::new(Cursor::new(head).chain(source)), header, column, encoding);
            return Self::new(path, Box::new(io::empty()), Form::Delimited(rows.into()));
        }
        let banner: Vec<u8> = head.drain(..banner::length(&head)).collect();
        let lines = || banner.split(|byte| *byte == b'\n');
        let form = if is_json_lines(&head) { Form::Lines } else { Form::Values };
        let source = BufReader::with_capacity(1 << 16, Cursor::new(head).chain(source));
        let banner_lines = lines().filter(|line| !line.trim_ascii().is_empty()).count();
        let line = lines().count();
        Self { encoding, has_json_line, banner_lines, line, ..Self::new(path, Box::new(source), form) }
    }

    fn new(path: &Path, source: Box<dyn BufRead>, form: Form) -> Self {
        Self {
            path: path.into(),
            source,
            form,
            encoding: Encoding::UTF_8,
            banner_lines: 0,
            has_json_line: false,
            line: 1,
            in_array: false,
            lists_opened: 0,
            ended: false,
        }
    }

    pub fn is_delimited(&self) -> bool {
        matches!(self.form, Form::Delimited(_))
    }

    /// Gives the next row. A failure to read is reported and ends the file.
    pub fn next_raw(&mut self, remarks: &mut Remarks) -> Option<RawRow> {
        if self.ended {
            return None;
        }
        if let lines @ 1.. = std::mem::take(&mut self.banner_lines) {
            let message = format!("the JSON starts after {} of other text", text::count(lines, "line"));
            remarks.warn(&self.path, Some(self.line), message);
        }
        let row = match &mut self.form {
            Form::Parquet(parquet) => parquet.next_row().map(|row| {
                self.line += 1;
                row.map(|row| RawRow::whole(self.line - 1, row.to_string().into()))
            }),
            Form::Delimited(table) => table
                .next_row(&self.path, remarks)
                .inspect(|row| self.line = row.as_ref().map_or(self.line, |row| row.line)),
            Form::Lines => self.next_line(remarks),
            Form::Values => self.next_value(),
        };
        let row = row.unwrap_or_else(|error| {
            remarks.problem(&self.path, Some(self.line), error);
            None
        });
        self.ended = row.is_none();
        row.map(|row| RawRow { encoding: self.encoding, ..row })
    }

    /// Gives the rows that parse, with the items of each list kept apart.
    pub fn into_lists(mut self, remarks: &mut Remarks) -> Vec<Vec<Row>> {
        let mut lists: BTreeMap<usize, Vec<Row>> = BTreeMap::new();
        while let Some(raw) = self.next_raw(remarks) {
            lists.entry(self.lists_opened).or_default().extend(json::parse(raw, &self.path, remarks));
        }
        lists.into_values().filter(|list| !list.is_empty()).collect()
    }

    /// Visits the members of a file's one object by key, and the items of `list` one at a time. So
    /// the object may be of any size.
    pub fn visit_members(
        mut self,
        list: &str,
        visit: &mut dyn FnMut(&str, RawRow) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let cause = "something other than a JSON object opens the file, such as a Markdown fence";
        anyhow::ensure!(self.skip(b"")? == Some(b'{'), "line {}: {cause}", self.line);
        self.source.consume(1);
        while self.skip(b",")?.ok_or_else(json::unfinished)? != b'}' {
            let mut key = Vec::new();
            self.source.by_ref().take(HEAD_BYTES).read_until(b':', &mut key)?;
            let key = String::from_utf8_lossy(&key).trim_matches(['"', ':', ' ']).to_owned();
            if self.skip(b"")? == Some(b'[') && key == list {
                self.source.consume(1);
                while self.skip(b",")?.ok_or_else(json::unfinished)? != b']' {
                    visit(&key, self.take_closed_value()?)?;
                }
                self.source.consume(1);
            } else {
                visit(&key, self.take_closed_value()?)?;
            }
        }
        Ok(())
    }

    fn take_closed_value(&mut self) -> io::Result<RawRow> {
        Some(self.take_value()?).filter(|row| !row.is_open).ok_or_else(json::unfinished)
    }

    /// Passes white space and these bytes, and gives the one that follows.
    fn skip(&mut self, also: &[u8]) -> io::Result<Option<u8>> {
        while let Some(byte) = self.source.fill_buf()?.first().copied() {
            if !byte.is_ascii_whitespace() && !also.contains(&byte) {
                return Ok(Some(byte));
            }
            self.line += usize::from(byte == b'\n');
            self.source.consume(1);
        }
        Ok(None)
    }

    fn next_line(&mut self, remarks: &mut Remarks) -> io::Result<Option<RawRow>> {
        loop {
            let mut bytes = Vec::new();
            if self.source.by_ref().take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.line += 1;
            if let Err(error) = check_size(&bytes) {
                remarks.problem(&self.path, Some(self.line - 1), error);
                if !bytes.ends_with(b"\n") {
                    self.source.skip_until(b'\n')?;
                }
                continue;
            }
            // Files joined with `cat` keep their BOMs, DOS tools end a file with Ctrl-Z, and a crash leaves zeros.
            let content = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            if content.iter().any(|byte| !matches!(byte, 0 | 0x1a)) {
                let is_open = !bytes.ends_with(b"\n");
                return Ok(Some(RawRow { is_open, ..RawRow::whole(self.line - 1, content.to_vec()) }));
            }
        }
    }

    fn next_value(&mut self) -> io::Result<Option<RawRow>> {
        if !self.skip_to_value()? {
            return if self.in_array { Err(io::Error::other(json::LIST_IS_OPEN)) } else { Ok(None) };
        }
        self.take_value().map(Some)
    }

    fn take_value(&mut self) -> io::Result<RawRow> {
        let mut row = RawRow { encoding: self.encoding, ..RawRow::whole(self.line, Vec::new()) };
        let mut scanner = Scanner::default();
        loop {
            let buffer = self.source.fill_buf()?;
            let end = scanner.find_end(buffer);
            let taken = end.unwrap_or(buffer.len());
            let at_end_of_file = buffer.is_empty();
            row.bytes.extend_from_slice(&buffer[..taken]);
            self.source.consume(taken);
            check_size(&row.bytes)?;
            if end.is_some() || at_end_of_file {
                // The cut value is reported by the parser; the open list need not be as well.
                self.in_array &= !at_end_of_file;
                self.line += memchr::memchr_iter(b'\n', &row.bytes).count();
                row.is_open = at_end_of_file;
                return Ok(row);
            }
        }
    }

    fn skip_to_value(&mut self) -> io::Result<bool> {
        while let Some(byte) = self.source.fill_buf()?.first() {
            match (byte, self.in_array) {
                (b'\n', _) => self.line += 1,
                (b' ' | b'\t' | b'\r' | b',' | 0x1a, _) => {}
                (b'[', false) => (self.in_array, self.lists_opened) = (true, self.lists_opened + 1),
                (b']', true) => self.in_array = false,
                _ => return Ok(true),
            }
            self.source.consume(1);
        }
        Ok(false)
    }
}

/// Repeats an error that came up while the head of a file was read.
struct Failing(String);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(self.0.clone()))
    }
}

fn check_size(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() > MAX_ROW_BYTES { Err(json::too_large()) } else { Ok(()) }
}

/// Reading by line is preferred, because then a broken value cannot swallow those after it.
fn is_json_lines(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let mut lines =
        head.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let mut later = lines.take(20).peekable();
    let mut values = serde_json::Deserializer::from_slice(head).into_iter::<IgnoredAny>();
    let is_cut_by_head = |error: &serde_json::Error| error.is_eof() && head.len() as u64 > HEAD_BYTES / 2;
    let is_whole = |line: &[u8]| matches!(line, [b'{', .., b'}'] | [b'[', .., b']']);
    match (values.next(), later.peek()) {
        (Some(Ok(_)), _) if values.byte_offset() != first.len() && json::opens(first) => false,
        (_, None) => !first.starts_with(b"["),
        (Some(Err(error)), _) if is_cut_by_head(&error) => false,
        _ if is_whole(first) => true,
        _ if first == b"{" || first == b"[" => false,
        // A damaged or foreign first line does not hide that whole values follow.
        (_, Some(second)) if first.starts_with(b"[") => !first.ends_with(b",") && is_whole(second),
        _ => later.any(is_whole),
    }
}

/// The scanner finds where a value ends without parsing it.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
    started: bool,
}

impl Scanner {
    fn find_end(&mut self, buffer: &[u8]) -> Option<usize> {
        let mut at = 0;
        while let Some(byte) = buffer.get(at) {
            let started = std::mem::replace(&mut self.started, true);
            if self.escaped {
                self.escaped = false;
            } else if self.in_string {
                at += memchr::memchr2(b'"', b'\\', &buffer[at..])?;
                self.escaped = buffer[at] == b'\\';
                self.in_string = self.escaped;
            } else {
                match (byte, self.depth) {
                    (b'"', _) => self.in_string = true,
                    (b'{' | b'[', _) => self.depth += 1,
                    (b'}' | b']', 1) => return Some(at + 1),
                    (b'}' | b']', 2..) => self.depth -= 1,
                    (b',' | b']' | b'}' | b'\n', 0) if started => return Some(at),
                    _ => {}
                }
            }
            at += 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_gives_its_values_and_names_its_bad_lines() {
        for (content, good, bad) in [
            ("{\"a\":1}\n\n{\"a\":\n{\"a\":3}", &[1, 4][..], &[3][..]),
            ("{\"a\": \n{\"a\":2}\n", &[2], &[1]),
            ("title\n{\"a\":2}\n", &[2], &[]),
            ("[INFO] up\n\n[1/2] go\n{\n \"a\": 4\n}\n", &[4], &[]),
            ("go\n[\n{\"a\":3}\n]", &[3], &[]),
            ("go\ncut\"}]}\n{\"a\":3}\nbye\n", &[3], &[2, 4]),
            ("[\n{\"a\":\"]\\\"\"},\n{\"a\":x},\n{\"a\":3}\n]", &[2, 4], &[3]),
            ("[{\"a\":1},\n{\"a\":", &[1], &[2]),
            ("[{\"a\":1},\n", &[1], &[2]),
            ("{\n \"a\": [\n1]\n}\n{\n \"a\": 2\n}", &[1, 5], &[]),
            ("{\n \"a\": 1,\n \"b\" 2\n}", &[], &[3]),
            ("[{\"a\":1},{\"a\":2}]\n[{\"a\":3}]\n", &[1, 2], &[]),
            ("[{\"a\":1}]\n[{\"a\n[{\"a\":3}]\n", &[1, 3], &[2]),
            ("[{\"a\n[{\"a\":2}]\n", &[2], &[1]),
            ("{\"a\": [\n{\"b\":1},\n{\"b\":2}\n]}", &[1], &[]),
            ("{\"a\":1},\n{\"a\":2},\n", &[1, 2], &[]),
            ("{\"a\":1}{\"a\":2}", &[1, 1], &[]),
        ] {
            let (source, mut remarks) = (Box::new(content.as_bytes()), Remarks::default());
            let lists = Rows::of_json(Path::new("a"), source).into_lists(&mut remarks);
            let lines: Vec<usize> = lists.iter().flatten().map(|row| row.line).collect();
            let problems: Vec<usize> = remarks.problems.iter().filter_map(|problem| problem.line).collect();
            assert_eq!((&lines[..], &problems[..]), (good, bad), "{content}");
        }
    }
}

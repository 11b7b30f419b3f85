//! Finds the separator and the header of a CSV or TSV file, and reads its rows.
//! Tables of runs and tables of labels differ only in how they tell their header.

use std::io::{self, Read};

use csv::ByteRecord;

use super::json::{self, MAX_ROW_BYTES};

pub const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A header may lie this far down, below titles and remarks.
pub const HEADER_SEARCH_ROWS: usize = 30;

/// The cells of a row come with the line on which it starts.
pub type TextRow = (usize, Vec<String>);

pub struct Header {
    pub separator: u8,
    pub line: usize,
    pub names: Vec<String>,
}

/// Tries each separator on the first rows, and takes the one under which `find_header` gives the widest header.
pub fn sniff<T>(
    text: &[u8],
    find_header: impl Fn(&mut dyn Iterator<Item = TextRow>) -> Option<(TextRow, T)>,
) -> Option<(Header, T)> {
    let headers = SEPARATORS.into_iter().rev().filter_map(|separator| {
        let ((line, names), more) = find_header(&mut rows(text, separator).take(HEADER_SEARCH_ROWS))?;
        Some((Header { separator, line, names }, more))
    });
    headers.max_by_key(|(header, _)| header.names.len())
}

pub fn rows(text: &[u8], separator: u8) -> impl Iterator<Item = TextRow> {
    let mut reader = CsvReader::new(text, separator);
    std::iter::from_fn(move || reader.next_row().ok()?)
}

pub struct CsvReader<R> {
    parser: csv::Reader<Recording<R>>,
    line: usize,
    /// The bytes of the latest row, in which damage still shows.
    pub latest: ByteRecord,
}

impl<R: Read> CsvReader<R> {
    pub fn new(source: R, separator: u8) -> Self {
        let source = Recording { source, bytes: Vec::new() };
        let mut builder = csv::ReaderBuilder::new();
        let parser = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(source);
        Self { parser, line: 1, latest: ByteRecord::new() }
    }

    /// Gives the next row that holds something.
    pub fn next_row(&mut self) -> io::Result<Option<TextRow>> {
        loop {
            let start = self.parser.position().byte();
            if !self.parser.read_byte_record(&mut self.latest)? {
                return Ok(None);
            }
            let length = (self.parser.position().byte() - start) as usize;
            let bytes = &mut self.parser.get_mut().bytes;
            // The parser's own line number lags behind after a blank line or a CR.
            let breaks_before = |end| {
                let is_break = |at: &usize| bytes[*at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
                memchr::memchr2_iter(b'\r', b'\n', &bytes[..end]).filter(is_break).count()
            };
            let line =
                self.line + breaks_before(bytes.iter().take_while(|byte| b"\r\n".contains(byte)).count());
            // The last byte may be the CR of a CRLF whose LF is not read yet, so it counts with the next row.
            let counted = length + usize::from(start > 0) - 1;
            self.line += breaks_before(counted);
            bytes.drain(..counted);
            let cells: Vec<String> =
                self.latest.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect();
            if cells.iter().any(|cell| !cell.trim().is_empty()) {
                return Ok(Some((line, cells)));
            }
        }
    }
}

/// Keeps the bytes that the parser takes, until their lines have been counted.
struct Recording<R> {
    source: R,
    bytes: Vec<u8>,
}

impl<R: Read> Read for Recording<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes.len() > MAX_ROW_BYTES {
            return Err(json::too_large());
        }
        let count = self.source.read(buffer)?;
        self.bytes.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_separator_the_header_and_the_line_of_each_row_are_found() {
        for (text, separator, lines) in [
            ("run,a\n1,2", b',', &[1, 2][..]),
            ("Title, with a comma\n\nrun;a;b\n1;2,5;3\n", b';', &[3, 4]),
            ("\r\nrun\ta\r\n\r\n\"x\r\ny\"\t1\r\n\t\r\n2\t3\r\n", b'\t', &[2, 4, 7]),
            ("a|run\r\"x\ny\"|1\r\r2|3", b'|', &[1, 2, 5]),
        ] {
            let has_run = |(_, cells): &TextRow| cells.iter().any(|cell| cell == "run");
            let (header, ()) =
                sniff(text.as_bytes(), |rows| Some((rows.filter(has_run).last()?, ()))).unwrap();
            let found = rows(text.as_bytes(), header.separator).map(|(line, _)| line);
            let found: Vec<usize> = found.filter(|line| *line >= header.line).collect();
            assert_eq!((header.separator, &found[..]), (separator, lines), "{text}");
        }
    }
}

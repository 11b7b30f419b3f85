//! Turns files as people save them (BOM, UTF-16, Windows-1252) into UTF-8.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Streams a file without its BOM, transcoding UTF-16. Stray bytes pass through for the caller.
pub fn utf8_reader(source: impl Read + 'static) -> io::Result<Box<dyn Read>> {
    let mut source = BufReader::new(source);
    let encoding = unmarked_utf16(source.fill_buf()?);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).utf8_passthru(true).strip_bom(true);
    Ok(Box::new(builder.build(source)))
}

/// Decodes a whole table. What is not Unicode is taken as Windows-1252, as spreadsheets save it.
pub fn decode_all(bytes: &[u8]) -> String {
    let single_byte = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    // `decode` lets a BOM overrule this guess.
    unmarked_utf16(bytes).unwrap_or(single_byte).decode(bytes).0.into_owned()
}

/// Likewise for one cell of a table that is read as a stream.
pub fn decode_cell(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::from)
}

fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    match head {
        [1..=127, 0, 1..=127, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, 0, 1..=127, ..] => Some(UTF_16BE),
        _ => None,
    }
}

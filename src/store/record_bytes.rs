//! A record as bytes: a JSON header, then each row's exact text, compressed with zstd.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use zstd::bulk::Compressor;

use crate::model::{Part, Record, Row};

/// The ASCII record separator, which JSON text cannot hold unescaped.
const SEPARATOR: char = '\x1e';
const COMPRESSION_LEVEL: i32 = 3;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    path: String,
    ordinal: Option<usize>,
    set: BTreeMap<String, String>,
    /// Each part's name, and the line of each of its rows.
    parts: Vec<(String, Vec<usize>)>,
}

pub fn to_text(record: &Record) -> Result<String> {
    let lines = |part: &Part| (part.name.clone(), part.rows.iter().map(|row| row.line).collect());
    let mut text = serde_json::to_string(&Header {
        format: record.format.clone(),
        path: record.path.to_string_lossy().into_owned(),
        ordinal: record.ordinal,
        set: record.set.clone(),
        parts: record.parts.iter().map(lines).collect(),
    })?;
    for row in record.parts.iter().flat_map(|part| &part.rows) {
        text.push(SEPARATOR);
        text.push_str(&row.text);
    }
    Ok(text)
}

pub fn pack(record: &Record) -> Result<Vec<u8>> {
    thread_local! {
        /// Setting one up costs more than packing a short run.
        static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    }
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        Ok(compressor.compress(to_text(record)?.as_bytes())?)
    })
}

/// Checks the checksum, which costs far less than unpacking.
pub fn is_intact(bytes: &[u8]) -> bool {
    !bytes.is_empty() && zstd::stream::copy_decode(bytes, std::io::sink()).is_ok()
}

pub fn unpack(bytes: &[u8]) -> Result<Record> {
    from_text(&String::from_utf8(zstd::decode_all(bytes)?)?)
}

pub fn from_text(text: &str) -> Result<Record> {
    let mut pieces = text.split(SEPARATOR);
    let Header { format, path, ordinal, set, parts } =
        serde_json::from_str(pieces.next().unwrap_or_default())?;
    let mut row = |line: usize| {
        let text = pieces.next().context("a stored record is cut short")?;
        Ok(Row { line, value: serde_json::from_str(text)?, text: text.to_owned() })
    };
    let part = |(name, lines): (String, Vec<usize>)| {
        Ok(Part::new(name, lines.into_iter().map(&mut row).collect::<Result<_>>()?))
    };
    Ok(Record {
        format,
        path: path.into(),
        ordinal,
        set,
        parts: parts.into_iter().map(part).collect::<Result<_>>()?,
    })
}

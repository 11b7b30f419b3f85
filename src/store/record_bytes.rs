//! A record is stored as a JSON header and then each row's exact text, compressed with zstd.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use zstd::Decoder;
use zstd::bulk::Compressor;
use zstd::dict::DecoderDictionary;

use crate::model::{Part, Record, Row};

/// The ASCII record separator, which JSON text cannot hold unescaped.
const SEPARATOR: char = '\x1e';
/// With a dictionary, the next level saves a fortieth of the space, and the one below loses up to a quarter.
const COMPRESSION_LEVEL: i32 = 3;

pub struct Dictionary {
    pub id: u32,
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    path: String,
    ordinal: Option<usize>,
    set: BTreeMap<String, String>,
    /// Each part has its name, and the line of each of its rows.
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

pub fn compress(bytes: &[u8], dictionary: Option<&Dictionary>) -> Result<Vec<u8>> {
    thread_local! {
        /// A compressor is kept for each dictionary, since setting one up costs more than packing a short run.
        static COMPRESSORS: RefCell<HashMap<Option<u32>, Compressor<'static>>> = RefCell::default();
    }
    COMPRESSORS.with_borrow_mut(|compressors| {
        let compressor = match compressors.entry(dictionary.map(|dictionary| dictionary.id)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => {
                let dictionary = dictionary.map_or(&[][..], |dictionary| &dictionary.bytes);
                let mut compressor = Compressor::with_dictionary(COMPRESSION_LEVEL, dictionary)?;
                compressor.include_checksum(true)?;
                entry.insert(compressor)
            }
        };
        Ok(compressor.compress(bytes)?)
    })
}

/// Unpacking a stored record is slow and needs no connection, so any thread can do it.
pub struct PackedRecord {
    pub(super) bytes: Vec<u8>,
    pub(super) dictionary: Option<Arc<DecoderDictionary<'static>>>,
}

impl PackedRecord {
    /// Gives its size once unpacked.
    pub fn text_bytes(&self) -> u64 {
        let stated = zstd::zstd_safe::get_frame_content_size(&self.bytes).ok().flatten();
        stated.unwrap_or(self.bytes.len() as u64).min(u32::MAX.into())
    }

    /// Checks the checksum, which costs far less than unpacking.
    pub(super) fn is_intact(&self) -> bool {
        !self.bytes.is_empty() && self.decompress(&mut io::sink()).is_ok()
    }

    pub fn unpack(&self) -> Result<Record> {
        let unpack = || from_text(str::from_utf8(&self.text()?)?);
        unpack().context("a run in runs.db is damaged: import its source again")
    }

    pub(super) fn text(&self) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        self.decompress(&mut text)?;
        Ok(text)
    }

    fn decompress(&self, into: &mut impl io::Write) -> io::Result<u64> {
        let mut decoder = match &self.dictionary {
            Some(dictionary) => Decoder::with_prepared_dictionary(&self.bytes[..], dictionary)?,
            None => Decoder::with_buffer(&self.bytes[..])?,
        };
        io::copy(&mut decoder, into)
    }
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
    let parts = parts.into_iter().map(part).collect::<Result<_>>()?;
    Ok(Record { format, path: path.into(), ordinal, set, parts })
}

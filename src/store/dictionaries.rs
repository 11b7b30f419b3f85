//! Trains a zstd dictionary for each format in a large import. Runs of one format repeat each other, which
//! a record that is compressed alone cannot make use of. Each record names the dictionary that it needs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use zstd::dict::DecoderDictionary;
use zstd::zstd_safe;

use super::record_bytes::{self, Dictionary, PackedRecord};
use super::sql::Sql;
use crate::model::Record;

const DICTIONARY_BYTES: usize = 512 << 10;
/// Training would only delay an import of less than this, and the first runs of any.
const TRAIN_AFTER_BYTES: usize = 12 << 20;
const SAMPLE_BYTES: usize = 8 * DICTIONARY_BYTES;
/// Past its start, a long record is its own dictionary.
const BYTES_OF_A_SAMPLE: usize = 32 << 10;
const FEWEST_SAMPLES: usize = 32;

pub type ByFormat = HashMap<String, Arc<Dictionary>>;

#[derive(Default)]
pub struct Dictionaries {
    by_format: HashMap<String, Training>,
    /// This process has trained these, and so may have packed records with them.
    trained: HashMap<u32, Arc<Dictionary>>,
    for_reading: HashMap<u32, Arc<DecoderDictionary<'static>>>,
}

enum Training {
    BytesSoFar(usize),
    /// The samples may have given no dictionary.
    Done(Option<Arc<Dictionary>>),
}

/// A dictionary is trained on the starts of some records.
#[derive(Default)]
pub struct Samples {
    bytes: Vec<u8>,
    sizes: Vec<usize>,
}

impl Samples {
    pub fn of(texts: impl Iterator<Item = Result<Vec<u8>>>) -> Result<Self> {
        let mut samples = Self::default();
        for text in texts {
            let text = text?;
            let size = text.len().min(BYTES_OF_A_SAMPLE);
            samples.bytes.extend_from_slice(&text[..size]);
            samples.sizes.push(size);
            if samples.bytes.len() >= SAMPLE_BYTES {
                break;
            }
        }
        Ok(samples)
    }
}

impl Dictionaries {
    /// Gives the dictionary to pack each format of these new records with. It is stored by then.
    pub fn for_records(&mut self, sql: &Sql, records: &[&Record]) -> Result<ByFormat> {
        let grouped = records.iter().map(|record| (record.format.as_str(), *record)).into_group_map();
        let mut found = HashMap::new();
        for (format, records) in grouped {
            let known = self.by_format.remove(format);
            let training = match known.unwrap_or(Training::BytesSoFar(0)) {
                Training::BytesSoFar(TRAIN_AFTER_BYTES..) if records.len() >= FEWEST_SAMPLES => {
                    let texts = records.iter().map(|record| Ok(record_bytes::to_text(record)?.into_bytes()));
                    Training::Done(self.train(sql, &Samples::of(texts)?)?)
                }
                Training::BytesSoFar(bytes) => {
                    let rows = records.iter().flat_map(|record| &record.parts).flat_map(|part| &part.rows);
                    Training::BytesSoFar(bytes + rows.map(|row| row.text.len()).sum::<usize>())
                }
                // A `remove` in another process has wiped it.
                Training::Done(Some(dictionary)) if !is_stored(sql, dictionary.id)? => {
                    Training::BytesSoFar(TRAIN_AFTER_BYTES)
                }
                done => done,
            };
            if let Training::Done(Some(dictionary)) = &training {
                found.insert(format.to_owned(), Arc::clone(dictionary));
            }
            self.by_format.insert(format.to_owned(), training);
        }
        Ok(found)
    }

    pub fn train(&mut self, sql: &Sql, samples: &Samples) -> Result<Option<Arc<Dictionary>>> {
        let Samples { bytes, sizes } = samples;
        if sizes.len() < FEWEST_SAMPLES {
            return Ok(None);
        }
        let Ok(bytes) = zstd::dict::from_continuous(bytes, sizes, DICTIONARY_BYTES) else { return Ok(None) };
        let Some(id) = zstd_safe::get_dict_id_from_dict(&bytes).map(u32::from) else { return Ok(None) };
        sql.write(|| {
            // Its id hashes its content. Writing it again mends a damaged copy.
            if load(sql, id)?.is_some_and(|other| other != bytes) {
                return Ok(None);
            }
            let packed = record_bytes::compress(&bytes, None)?;
            sql.execute("INSERT OR REPLACE INTO dictionaries VALUES (?, ?)", (id, packed))?;
            let dictionary = Arc::new(Dictionary { id, bytes });
            self.trained.insert(id, Arc::clone(&dictionary));
            Ok(Some(dictionary))
        })
    }

    /// Packs a record anew before it is written, if its dictionary has been wiped since it was packed.
    pub fn readable<'a>(&self, sql: &Sql, packed: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        match id_in(packed) {
            Some(id) if !is_stored(sql, id)? => {
                let wiped = self.trained.get(&id).context("a record's dictionary is unknown")?;
                let dictionary = Some(Arc::new(DecoderDictionary::copy(&wiped.bytes)));
                let text = PackedRecord { bytes: packed.to_vec(), dictionary }.text()?;
                Ok(record_bytes::compress(&text, None)?.into())
            }
            _ => Ok(packed.into()),
        }
    }

    /// Joins stored bytes with the dictionary that they name. Without it, the record counts as damaged.
    pub fn attach(&mut self, sql: &Sql, bytes: Vec<u8>) -> Result<PackedRecord> {
        let Some(id) = id_in(&bytes) else { return Ok(PackedRecord { bytes, dictionary: None }) };
        if !self.for_reading.contains_key(&id)
            && let Some(dictionary) = load(sql, id)?
            // Preparing one that zstd refuses would panic.
            && zstd_safe::DDict::try_create(&dictionary).is_some()
        {
            self.for_reading.insert(id, Arc::new(DecoderDictionary::copy(&dictionary)));
        }
        Ok(PackedRecord { bytes, dictionary: self.for_reading.get(&id).cloned() })
    }
}

/// Gives the id of the dictionary that a record was packed with.
pub fn id_in(packed: &[u8]) -> Option<u32> {
    zstd_safe::get_dict_id_from_frame(packed).map(u32::from)
}

fn is_stored(sql: &Sql, id: u32) -> Result<bool> {
    Ok(sql.value::<u32>("SELECT id FROM dictionaries WHERE id = ?", [id])?.is_some())
}

/// A damaged dictionary counts as a missing one.
fn load(sql: &Sql, id: u32) -> Result<Option<Vec<u8>>> {
    let packed: Option<Vec<u8>> =
        sql.value("SELECT CAST(dictionary AS BLOB) FROM dictionaries WHERE id = ?", [id])?;
    let found = packed.and_then(|packed| zstd::decode_all(&packed[..]).ok());
    Ok(found.filter(|bytes| zstd_safe::get_dict_id_from_dict(bytes).is_some_and(|own| own.get() == id)))
}

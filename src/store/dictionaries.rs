//! Runs of one format repeat each other, which a record that is compressed alone cannot make use
//! of. So a large import trains a zstd dictionary for each format. A record names its own.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use zstd::dict::DecoderDictionary;
use zstd::zstd_safe;

use super::{PackedRecord, RunStore, record_bytes};
use crate::model::Record;

const DICTIONARY_BYTES: usize = 512 << 10;
/// Training would only delay an import of less than this, and the first runs of any.
const TRAIN_AFTER_BYTES: usize = 12 << 20;
const SAMPLE_BYTES: usize = 8 * DICTIONARY_BYTES;
/// Past its start, a long record is its own dictionary.
const BYTES_OF_A_SAMPLE: usize = 32 << 10;
const FEWEST_SAMPLES: usize = 32;

pub struct Dictionary {
    pub id: u32,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Dictionaries {
    by_format: HashMap<String, Training>,
    /// Those that this process has trained, and so may have packed records with.
    trained: HashMap<u32, Arc<Dictionary>>,
    for_reading: HashMap<u32, Arc<DecoderDictionary<'static>>>,
}

enum Training {
    BytesSoFar(usize),
    /// `None` if the samples gave no dictionary.
    Done(Option<Arc<Dictionary>>),
}

/// The starts of some records, to train on.
#[derive(Default)]
pub(super) struct Samples {
    bytes: Vec<u8>,
    sizes: Vec<usize>,
}

impl Samples {
    /// Says whether more are wanted.
    pub fn add(&mut self, text: &[u8]) -> bool {
        let size = text.len().min(BYTES_OF_A_SAMPLE);
        self.bytes.extend_from_slice(&text[..size]);
        self.sizes.push(size);
        self.bytes.len() < SAMPLE_BYTES
    }

    fn of(records: &[&Record]) -> Result<Self> {
        let mut samples = Self::default();
        for record in records {
            if !samples.add(record_bytes::to_text(record)?.as_bytes()) {
                break;
            }
        }
        Ok(samples)
    }
}

impl RunStore {
    /// By format, the dictionaries to pack these new records with. They are stored by the time it returns.
    pub fn dictionaries_for(&self, records: &[&Record]) -> Result<HashMap<String, Arc<Dictionary>>> {
        let mut grouped: HashMap<&str, Vec<&Record>> = HashMap::new();
        records.iter().for_each(|record| grouped.entry(&record.format).or_default().push(record));
        let mut found = HashMap::new();
        for (format, records) in grouped {
            let known = self.dictionaries.borrow_mut().by_format.remove(format);
            let training = match known.unwrap_or(Training::BytesSoFar(0)) {
                Training::BytesSoFar(TRAIN_AFTER_BYTES..) if records.len() >= FEWEST_SAMPLES => {
                    Training::Done(self.train(&Samples::of(&records)?)?)
                }
                Training::BytesSoFar(bytes) => {
                    let rows = records.iter().flat_map(|record| &record.parts).flat_map(|part| &part.rows);
                    Training::BytesSoFar(bytes + rows.map(|row| row.text.len()).sum::<usize>())
                }
                // A `remove` in another process has wiped it.
                Training::Done(Some(dictionary)) if !self.has_dictionary(dictionary.id)? => {
                    Training::BytesSoFar(TRAIN_AFTER_BYTES)
                }
                done => done,
            };
            if let Training::Done(Some(dictionary)) = &training {
                found.insert(format.to_owned(), Arc::clone(dictionary));
            }
            self.dictionaries.borrow_mut().by_format.insert(format.to_owned(), training);
        }
        Ok(found)
    }

    /// `None` if the samples give no dictionary.
    pub(super) fn train(&self, Samples { bytes, sizes }: &Samples) -> Result<Option<Arc<Dictionary>>> {
        if sizes.len() < FEWEST_SAMPLES {
            return Ok(None);
        }
        let Ok(bytes) = zstd::dict::from_continuous(bytes, sizes, DICTIONARY_BYTES) else { return Ok(None) };
        let Some(id) = zstd_safe::get_dict_id_from_dict(&bytes).map(u32::from) else { return Ok(None) };
        self.write(|| {
            // Its id hashes its content. Writing it again mends a damaged copy.
            if self.stored_dictionary(id)?.is_some_and(|other| other != bytes) {
                return Ok(None);
            }
            let packed = record_bytes::compress(&bytes, None)?;
            self.execute("INSERT OR REPLACE INTO dictionaries VALUES (?, ?)", (id, packed))?;
            let dictionary = Arc::new(Dictionary { id, bytes });
            self.dictionaries.borrow_mut().trained.insert(id, Arc::clone(&dictionary));
            Ok(Some(dictionary))
        })
    }

    fn has_dictionary(&self, id: u32) -> Result<bool> {
        Ok(!self.query("SELECT 1 FROM dictionaries WHERE id = ?", [id], |_| Ok(()))?.is_empty())
    }

    /// A record that is about to be written, packed anew if its dictionary has been wiped since it was packed.
    pub(super) fn readable<'a>(&self, packed: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let Some(id) = zstd_safe::get_dict_id_from_frame(packed).map(u32::from) else {
            return Ok(packed.into());
        };
        if self.has_dictionary(id)? {
            return Ok(packed.into());
        }
        let known = self.dictionaries.borrow();
        let wiped = known.trained.get(&id).context("a record's dictionary is unknown")?;
        let dictionary = Some(Arc::new(DecoderDictionary::copy(&wiped.bytes)));
        Ok(record_bytes::compress(&PackedRecord { bytes: packed.to_vec(), dictionary }.text()?, None)?.into())
    }

    /// `None` if it is missing or damaged.
    fn stored_dictionary(&self, id: u32) -> Result<Option<Vec<u8>>> {
        let read = |row: &rusqlite::Row<'_>| Ok(zstd::decode_all(row.get_ref(0)?.as_bytes()?).ok());
        let found =
            self.query("SELECT dictionary FROM dictionaries WHERE id = ?", [id], read)?.pop().flatten();
        Ok(found.filter(|bytes| zstd_safe::get_dict_id_from_dict(bytes).is_some_and(|own| own.get() == id)))
    }

    /// The dictionary that a packed record names. Without it, the record counts as damaged.
    pub(super) fn dictionary_of(&self, packed: &[u8]) -> Result<Option<Arc<DecoderDictionary<'static>>>> {
        let Some(id) = zstd_safe::get_dict_id_from_frame(packed).map(u32::from) else { return Ok(None) };
        let known = &mut self.dictionaries.borrow_mut().for_reading;
        if !known.contains_key(&id)
            && let Some(bytes) = self.stored_dictionary(id)?
            // Preparing one that zstd refuses would panic.
            && zstd_safe::DDict::try_create(&bytes).is_some()
        {
            known.insert(id, Arc::new(DecoderDictionary::copy(&bytes)));
        }
        Ok(known.get(&id).cloned())
    }
}

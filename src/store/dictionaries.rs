//! Runs of one format repeat each other, which a record that is compressed alone cannot make use
//! of. So a large import trains a zstd dictionary for each format. A record names its own.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use zstd::dict::DecoderDictionary;
use zstd::zstd_safe;

use super::{RunStore, record_bytes};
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
    for_reading: HashMap<u32, Arc<DecoderDictionary<'static>>>,
}

enum Training {
    BytesSoFar(usize),
    /// `None` if the samples gave no dictionary.
    Done(Option<Arc<Dictionary>>),
}

impl RunStore {
    /// By format, the dictionaries to pack these new records with. They are stored by the time it returns.
    pub fn dictionaries_for(&self, records: &[&Record]) -> Result<HashMap<String, Arc<Dictionary>>> {
        let by_format = &mut self.dictionaries.borrow_mut().by_format;
        let mut grouped: HashMap<&str, Vec<&Record>> = HashMap::new();
        records.iter().for_each(|record| grouped.entry(&record.format).or_default().push(record));
        let mut found = HashMap::new();
        for (format, records) in grouped {
            let training = by_format.entry(format.to_owned()).or_insert(Training::BytesSoFar(0));
            match training {
                Training::BytesSoFar(TRAIN_AFTER_BYTES..) if records.len() >= FEWEST_SAMPLES => {
                    *training = Training::Done(self.train(&records)?);
                }
                Training::BytesSoFar(bytes) => {
                    let rows = records.iter().flat_map(|record| &record.parts).flat_map(|part| &part.rows);
                    *bytes += rows.map(|row| row.text.len()).sum::<usize>();
                }
                Training::Done(_) => {}
            }
            if let Training::Done(Some(dictionary)) = training {
                found.insert(format.to_owned(), Arc::clone(dictionary));
            }
        }
        Ok(found)
    }

    fn train(&self, records: &[&Record]) -> Result<Option<Arc<Dictionary>>> {
        let (mut samples, mut sizes) = (Vec::new(), Vec::new());
        for record in records {
            let text = record_bytes::to_text(record)?;
            let size = text.len().min(BYTES_OF_A_SAMPLE);
            samples.extend_from_slice(&text.as_bytes()[..size]);
            sizes.push(size);
            if samples.len() >= SAMPLE_BYTES {
                break;
            }
        }
        let Ok(bytes) = zstd::dict::from_continuous(&samples, &sizes, DICTIONARY_BYTES) else {
            return Ok(None);
        };
        let Some(id) = zstd_safe::get_dict_id_from_dict(&bytes).map(u32::from) else { return Ok(None) };
        self.write(|| {
            // Its id hashes its content. Writing it again mends a damaged copy.
            if self.stored_dictionary(id)?.is_some_and(|other| other != bytes) {
                return Ok(None);
            }
            let packed = record_bytes::compress(&bytes, None)?;
            self.execute("INSERT OR REPLACE INTO dictionaries VALUES (?, ?)", (id, packed))?;
            Ok(Some(Arc::new(Dictionary { id, bytes })))
        })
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

//! Takes out of `runs.db` what removed runs have left in it: pieces in the dictionaries that were
//! trained on them, and free pages.

use anyhow::Result;
use zstd::zstd_safe;

use super::dictionaries::Samples;
use super::record_bytes::{self, PackedRecord};
use super::{Dictionary, RunStore};

/// Other processes get their turn between two transactions.
const RECORDS_AT_ONCE: usize = 500;
const FRAME_HEADER_BYTES: u32 = 18;

impl RunStore {
    pub fn wipe(&self) -> Result<()> {
        let dictionaries: Vec<u32> = self.query("SELECT id FROM dictionaries", [], |row| Ok(row.get(0)?))?;
        dictionaries.into_iter().try_for_each(|id| self.replace_dictionary(id))?;
        self.execute("DELETE FROM files WHERE file NOT IN (SELECT file FROM sources)", [])?;
        Ok(self.connection.execute_batch("VACUUM")?)
    }

    /// Nothing records which runs a dictionary was trained on, so it is trained anew on those that remain.
    fn replace_dictionary(&self, old: u32) -> Result<()> {
        let places = self.places_packed_with(old)?;
        let mut samples = Samples::default();
        for place in &places {
            if self.text_at(*place)?.is_some_and(|text| !samples.add(&text)) {
                break;
            }
        }
        let new = self.train(&samples)?;
        // If it comes out the same, it holds nothing but what remains.
        if new.as_ref().is_some_and(|new| new.id == old) {
            return Ok(());
        }
        let repack = |places: &[i64]| places.iter().try_for_each(|place| self.repack(*place, new.as_deref()));
        for places in places.chunks(RECORDS_AT_ONCE) {
            self.write(|| repack(places))?;
        }
        self.write(|| {
            // An import may have added more meanwhile.
            repack(&self.places_packed_with(old)?)?;
            self.execute("DELETE FROM dictionaries WHERE id = ?", [old]).map(drop)
        })
    }

    fn places_packed_with(&self, dictionary: u32) -> Result<Vec<i64>> {
        let sql = "SELECT place, substr(CAST(record AS BLOB), 1, ?) FROM records ORDER BY place";
        let places = self.query(sql, [FRAME_HEADER_BYTES], |row| {
            let own = zstd_safe::get_dict_id_from_frame(row.get_ref(1)?.as_bytes().unwrap_or_default());
            Ok(own.is_some_and(|own| own.get() == dictionary).then_some(row.get(0)?))
        })?;
        Ok(places.into_iter().flatten().collect())
    }

    /// `None` if the record is gone or damaged.
    fn text_at(&self, place: i64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT CAST(record AS BLOB) FROM records WHERE place = ?";
        let Some(bytes) = self.query(sql, [place], |row| Ok(row.get::<_, Vec<u8>>(0)?))?.pop() else {
            return Ok(None);
        };
        Ok(PackedRecord { dictionary: self.dictionary_of(&bytes)?, bytes }.text().ok())
    }

    fn repack(&self, place: i64, dictionary: Option<&Dictionary>) -> Result<()> {
        let Some(text) = self.text_at(place)? else { return Ok(()) };
        self.put_record(place, &record_bytes::compress(&text, dictionary)?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{PackedRun, PackedSummary};
    use super::*;
    use crate::model::{Hash64, Part, Record, Row, RunSummary};

    fn record(number: u64) -> Record {
        let words: Vec<String> = (0..200).map(|at| Hash64(number % 7).and(at).to_string()).collect();
        let value = serde_json::json!({"number": number, "words": words});
        let parts = vec![Part::new(Part::MAIN, vec![Row { line: 1, text: value.to_string(), value }])];
        Record {
            format: "chat".into(),
            path: "a.jsonl".into(),
            ordinal: None,
            set: Default::default(),
            parts,
        }
    }

    #[test]
    fn an_import_under_way_loses_no_record_when_its_dictionary_is_wiped() {
        let folder = tempfile::tempdir().unwrap();
        let [importer, remover] = [(); 2].map(|()| RunStore::open(&folder.path().join("runs.db")).unwrap());
        let mut samples = Samples::default();
        (0..64)
            .for_each(|number| _ = samples.add(record_bytes::to_text(&record(number)).unwrap().as_bytes()));
        let dictionary = importer.train(&samples).unwrap().unwrap();
        let summary = PackedSummary::new(&RunSummary::default(), &[], 0).unwrap();
        let packed = PackedRun::new(&record(1), Some(&dictionary), summary).unwrap();
        remover.wipe().unwrap();
        assert!(remover.query("SELECT 1 FROM dictionaries", [], |_| Ok(())).unwrap().is_empty());
        importer.write(|| importer.put(Hash64(1), Hash64(1), &packed)).unwrap();
        assert_eq!(remover.record(Hash64(1)).unwrap().parts, record(1).parts);
    }
}

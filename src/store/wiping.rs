//! Wipes what removed runs leave in `runs.db`: free pages, and the dictionaries that were trained on them.

use anyhow::Result;

use super::dictionaries::{self, Samples};
use super::record_bytes::{self, Dictionary};
use super::runs::RunStore;

/// Other processes get their turn between two transactions.
const RECORDS_AT_ONCE: usize = 500;
const FRAME_HEADER_BYTES: u32 = 18;

impl RunStore {
    pub fn wipe(&self) -> Result<()> {
        let dictionaries: Vec<u32> = self.sql.column("SELECT id FROM dictionaries", [])?;
        dictionaries.into_iter().try_for_each(|id| self.replace_dictionary(id))?;
        self.sql.execute("DELETE FROM files WHERE file NOT IN (SELECT file FROM sources)", [])?;
        Ok(self.sql.0.execute_batch("VACUUM")?)
    }

    /// Nothing records which runs a dictionary was trained on, so it is trained anew on those that remain.
    fn replace_dictionary(&self, old: u32) -> Result<()> {
        let row_ids = self.rows_packed_with(old)?;
        let samples = Samples::of(row_ids.iter().filter_map(|row_id| self.text_at(*row_id).transpose()))?;
        let new = self.dictionaries.borrow_mut().train(&self.sql, &samples)?;
        // If it comes out the same, it holds nothing but what remains.
        if new.as_ref().is_some_and(|new| new.id == old) {
            return Ok(());
        }
        let repack =
            |row_ids: &[i64]| row_ids.iter().try_for_each(|row_id| self.repack(*row_id, new.as_deref()));
        for row_ids in row_ids.chunks(RECORDS_AT_ONCE) {
            self.write(|| repack(row_ids))?;
        }
        self.write(|| {
            // An import may have added more meanwhile.
            repack(&self.rows_packed_with(old)?)?;
            self.sql.execute("DELETE FROM dictionaries WHERE id = ?", [old])
        })
    }

    fn rows_packed_with(&self, dictionary: u32) -> Result<Vec<i64>> {
        let sql = "SELECT place, substr(CAST(record AS BLOB), 1, ?) FROM records ORDER BY place";
        let row_ids = self.sql.rows(sql, [FRAME_HEADER_BYTES], |row| {
            let own = dictionaries::id_in(row.get_ref(1)?.as_bytes().unwrap_or_default());
            Ok((own == Some(dictionary)).then_some(row.get(0)?))
        })?;
        Ok(row_ids.into_iter().flatten().collect())
    }

    /// A record that is gone or damaged has no text.
    fn text_at(&self, row_id: i64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT CAST(record AS BLOB) FROM records WHERE place = ?";
        let Some(bytes) = self.sql.value(sql, [row_id])? else { return Ok(None) };
        Ok(self.dictionaries.borrow_mut().attach(&self.sql, bytes)?.text().ok())
    }

    fn repack(&self, row_id: i64, dictionary: Option<&Dictionary>) -> Result<()> {
        let Some(text) = self.text_at(row_id)? else { return Ok(()) };
        self.put_record(row_id, &record_bytes::compress(&text, dictionary)?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{PackedRun, PackedSummary};
    use super::*;
    use crate::model::{Hash64, Part, Record, Row, RunId, RunSummary};

    fn record(number: u64) -> Record {
        let words: Vec<String> = (0..200).map(|at| Hash64(number % 7).and(at).to_string()).collect();
        let value = serde_json::json!({"number": number, "words": words});
        Record { parts: vec![Part::new(Part::MAIN, vec![Row::of(value)])], ..Record::default() }
    }

    #[test]
    fn an_import_under_way_loses_no_record_when_its_dictionary_is_wiped() {
        let folder = tempfile::tempdir().unwrap();
        let [importer, remover] = [(); 2].map(|()| RunStore::open(&folder.path().join("runs.db")).unwrap());
        let samples = Samples::of((0..64).map(|number| Ok(record_bytes::to_text(&record(number))?.into())));
        let dictionary =
            importer.dictionaries.borrow_mut().train(&importer.sql, &samples.unwrap()).unwrap().unwrap();
        let summary = PackedSummary::new(&RunSummary::default(), &[], 0).unwrap();
        let packed = PackedRun::new(&record(1), Some(&dictionary), summary).unwrap();
        remover.wipe().unwrap();
        assert!(remover.sql.column::<u32>("SELECT id FROM dictionaries", []).unwrap().is_empty());
        importer.write(|| importer.put(RunId::default(), RunId::default(), &packed)).unwrap();
        assert_eq!(remover.record(RunId::default()).unwrap().parts, record(1).parts);
    }
}

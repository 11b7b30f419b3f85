//! Gathers runs in memory, and writes them as one segment of the index.

use std::iter::once;

use anyhow::Result;
use tantivy::columnar::{ColumnType, ColumnarWriter};
use tantivy::directory::TerminatingWrite;
use tantivy::fieldnorm::FieldNormsSerializer;
use tantivy::index::SegmentComponent;
use tantivy::postings::InvertedIndexSerializer;
use tantivy::schema::Field;
use tantivy::store::{Compressor, StoreWriter};
use tantivy::{DocId, Index, SegmentMeta, TantivyDocument};

use super::documents::{COLUMNS, COMMIT, Documents, FIELDS, ID, LETTERS, ROUTES, RUN, STEP, TAGS, field_of};
use super::field_draft::FieldDraft;
use super::parts::Part;
use super::tokens::tokens;
use crate::model::RunId;

const BYTES_OF_A_DOCUMENT: usize = 64;

#[derive(Default)]
pub struct SegmentDraft {
    fields: [FieldDraft; FIELDS],
    /// Each run, with its number of documents.
    runs: Vec<(RunId, usize)>,
    /// The letters of each document.
    letters: Vec<u64>,
}

impl SegmentDraft {
    pub fn add(&mut self, Documents { run, steps }: &Documents) {
        let id = run.to_string();
        self.runs.push((*run, steps.len()));
        for (document, step) in (self.documents()..).zip(steps) {
            self.field(RUN).add(document, once(&*id));
            self.field(TAGS).add(document, step.tags.iter().map(|tag| &**tag));
            self.field(ROUTES).add(document, step.routes.iter().map(String::as_str));
            for (part, text) in Part::ALL.into_iter().zip(&step.texts) {
                self.field(field_of(part)).add(document, tokens(text));
            }
            self.letters.push(step.letters);
        }
    }

    pub fn documents(&self) -> DocId {
        self.letters.len() as DocId
    }

    fn field(&mut self, field: Field) -> &mut FieldDraft {
        &mut self.fields[field.field_id() as usize]
    }

    /// About the most memory that the draft takes until it is written.
    pub fn bytes(&self) -> usize {
        self.fields.iter().map(FieldDraft::bytes).sum::<usize>() + self.letters.len() * BYTES_OF_A_DOCUMENT
    }

    /// Writes the segment's files. It is no part of the index until it has been added and committed.
    pub fn write(self, index: &Index, commit: u64) -> Result<SegmentMeta> {
        let documents = self.documents();
        let segment = index.new_segment().with_max_doc(documents);
        let mut postings = InvertedIndexSerializer::open(&segment)?;
        for (number, field) in (0..).zip(self.fields) {
            field.write(Field::from_field_id(number), &mut postings)?;
        }
        postings.close()?;

        let mut columns = ColumnarWriter::default();
        for name in COLUMNS {
            columns.record_column_type(name, ColumnType::U64, false);
        }
        let mut letters = (0..).zip(self.letters);
        for (id, length) in self.runs {
            for (step, (document, letters)) in (0..length as u64).zip(&mut letters) {
                columns.record_numerical(document, STEP, step);
                columns.record_numerical(document, LETTERS, letters);
                columns.record_numerical(document, COMMIT, commit);
                if step == 0 {
                    columns.record_numerical(document, ID, id.0.0);
                }
            }
        }
        let mut file = segment.open_write(SegmentComponent::FastFields)?;
        columns.serialize(documents, None, &mut file)?;
        file.terminate()?;

        // Nothing is kept in these two files, but tantivy cannot open or merge a segment without them.
        FieldNormsSerializer::from_write(segment.open_write(SegmentComponent::FieldNorms)?)?.close()?;
        let file = segment.open_write(SegmentComponent::Store)?;
        let mut store = StoreWriter::new(file, Compressor::None, index.settings().docstore_blocksize, false)?;
        let (empty, schema) = (TantivyDocument::with_capacity(0), index.schema());
        (0..documents).try_for_each(|_| store.store(&empty, &schema))?;
        store.close()?;
        Ok(segment.meta().clone())
    }
}

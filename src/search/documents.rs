//! Defines the index's schema, and turns a run into a document for its task and one for each step.

use tantivy::TantivyDocument;
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::MAX_TOKEN_LEN;

use super::behaviour::Behaviour;
use super::parts::{self, Forms, Part};
use super::routes;
use super::tokens::tokens;
use crate::model::{Run, RunId, StepNumber};

pub const TOKENIZER: &str = "exact";
/// Marks a run with a token too long for tantivy. Such runs are scanned.
pub const OVERSIZE_TAG: &str = "oversize";
pub const RUN: Field = Field::from_field_id(0);
const STEP: Field = Field::from_field_id(1);
pub const TAGS: Field = Field::from_field_id(2);
const LETTERS: Field = Field::from_field_id(3);
/// The run's id as a fast field, for reading back. Only a run's first document has it.
const ID: Field = Field::from_field_id(4);
pub const ROUTES: Field = Field::from_field_id(5);

pub fn field_of(part: Part) -> Field {
    Field::from_field_id(6 + part as u32)
}

pub fn schema() -> Schema {
    let mut schema = Schema::builder();
    schema.add_u64_field("run", INDEXED);
    schema.add_u64_field("step", FAST);
    let whole = TextFieldIndexing::default().set_tokenizer("raw").set_fieldnorms(false);
    schema.add_text_field("tags", TextOptions::default().set_indexing_options(whole.clone()));
    schema.add_u64_field("letters", FAST);
    schema.add_u64_field("id", FAST);
    schema.add_text_field("routes", TextOptions::default().set_indexing_options(whole));
    let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_fieldnorms(false);
    let options = TextOptions::default()
        .set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqsAndPositions));
    for part in Part::ALL {
        schema.add_text_field(part.name(), options.clone());
    }
    schema.build()
}

/// A bit for each ASCII letter and digit in folded text. A single character is in too many terms to look up.
pub fn letters(folded: &str) -> u64 {
    const BITS: [u64; 256] = {
        let (mut bits, mut at) = ([0; 256], 0);
        while at < 36 {
            bits[b"abcdefghijklmnopqrstuvwxyz0123456789"[at] as usize] = 1 << at;
            at += 1;
        }
        bits
    };
    folded.bytes().fold(0, |mask, byte| mask | BITS[usize::from(byte)])
}

pub struct Documents {
    pub run: RunId,
    pub steps: Vec<TantivyDocument>,
    /// The size of their text.
    pub bytes: usize,
}

impl Documents {
    pub fn of(id: RunId, run: &Run) -> Self {
        let (mut bytes, behaviour) = (0, Behaviour::of(&run.steps));
        let mut routes = routes::of(&run.steps).into_iter().peekable();
        let document = |number: StepNumber| {
            let texts = Part::ALL.map(|part| parts::folded(run, number, part, Forms::WrittenAndShown));
            let mut document =
                TantivyDocument::with_capacity(texts.iter().map(String::len).sum::<usize>() + 128);
            document.add_u64(RUN, id.0.0);
            if number == StepNumber::TASK {
                document.add_u64(ID, id.0.0);
            }
            document.add_u64(STEP, number.0 as u64);
            document.add_u64(LETTERS, texts.iter().fold(0, |mask, folded| mask | letters(folded)));
            for tag in number.of(&run.steps).into_iter().flat_map(parts::tags) {
                document.add_text(TAGS, tag);
            }
            behaviour.tags(number).for_each(|tag| document.add_text(TAGS, tag));
            while let Some((_, route)) = routes.next_if(|(step, _)| *step == number) {
                if route.len() > MAX_TOKEN_LEN {
                    document.add_text(TAGS, OVERSIZE_TAG);
                } else {
                    document.add_text(ROUTES, route);
                }
            }
            for (part, folded) in Part::ALL.into_iter().zip(texts) {
                if folded.len() > MAX_TOKEN_LEN && tokens(&folded).any(|token| token.len() > MAX_TOKEN_LEN) {
                    document.add_text(TAGS, OVERSIZE_TAG);
                } else if !folded.is_empty() {
                    bytes += folded.len();
                    document.add_text(field_of(part), folded);
                }
            }
            document
        };
        let steps = (0..=run.steps.len()).map(StepNumber).map(document).collect();
        Self { run: id, steps, bytes }
    }
}

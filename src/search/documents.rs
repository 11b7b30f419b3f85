//! Defines the index's schema, and turns a run into a document for its task and one for each step.

use std::borrow::Cow;

use itertools::Itertools;
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::MAX_TOKEN_LEN;

use super::behaviour::Behaviour;
use super::parts::{self, Forms, Part};
use super::routes;
use super::tokens::tokens;
use crate::model::{Run, RunId, StepNumber};

/// Marks a run with a token too long for tantivy. Such runs are scanned.
pub const OVERSIZE_TAG: &str = "oversize";
pub const RUN: Field = Field::from_field_id(0);
pub const TAGS: Field = Field::from_field_id(1);
pub const ROUTES: Field = Field::from_field_id(2);
/// These three fields and the parts have terms.
pub const FIELDS: usize = 3 + Part::ALL.len();

pub const STEP: &str = "step";
pub const LETTERS: &str = "letters";
/// The run's id, for reading back. Only a run's first document has it.
pub const ID: &str = "id";
/// The store's revision at the commit that added the document.
pub const COMMIT: &str = "commit";
/// These hold a number for each document.
pub const COLUMNS: [&str; 4] = [STEP, LETTERS, ID, COMMIT];

pub fn field_of(part: Part) -> Field {
    Field::from_field_id(3 + part as u32)
}

/// The fields name no tokenizer of their own, since `SegmentDraft` hands tantivy finished terms.
pub fn schema() -> Schema {
    let mut schema = Schema::builder();
    let whole = ["run", "tags", "routes"].map(|name| (name, IndexRecordOption::Basic));
    let parts = Part::ALL.map(|part| (part.name(), IndexRecordOption::WithFreqsAndPositions));
    for (name, detail) in whole.into_iter().chain(parts) {
        let indexing = TextFieldIndexing::default().set_fieldnorms(false).set_index_option(detail);
        schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing));
    }
    for name in COLUMNS {
        schema.add_u64_field(name, FAST);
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
    pub steps: Vec<Document>,
}

pub struct Document {
    /// The folded text of each part.
    pub texts: [String; Part::ALL.len()],
    pub tags: Vec<Cow<'static, str>>,
    pub routes: Vec<String>,
    pub letters: u64,
}

impl Documents {
    pub fn of(id: RunId, run: &Run) -> Self {
        let behaviour = Behaviour::of(&run.steps);
        let mut all_routes = routes::of(&run.steps).into_iter().peekable();
        let document = |number: StepNumber| {
            let mut texts = Part::ALL.map(|part| parts::folded(run, number, part, Forms::WrittenAndShown));
            let letters = texts.iter().fold(0, |mask, folded| mask | letters(folded));
            let own_tags = number.of(&run.steps).into_iter().flat_map(parts::tags).map(Cow::from);
            let mut tags = Vec::from_iter(own_tags.chain(behaviour.tags(number).map(Cow::from)));
            let own_routes =
                all_routes.peeking_take_while(|(step, _)| *step == number).map(|(_, route)| route);
            let (routes, too_long): (Vec<_>, Vec<_>) =
                own_routes.partition(|route| route.len() <= MAX_TOKEN_LEN);
            tags.extend(too_long.first().map(|_| OVERSIZE_TAG.into()));
            for folded in &mut texts {
                if folded.len() > MAX_TOKEN_LEN && tokens(folded).any(|token| token.len() > MAX_TOKEN_LEN) {
                    tags.push(OVERSIZE_TAG.into());
                    *folded = String::new();
                }
            }
            Document { texts, tags, routes, letters }
        };
        Self { run: id, steps: (0..=run.steps.len()).map(StepNumber).map(document).collect() }
    }

    /// The size of their text.
    pub fn bytes(&self) -> usize {
        self.steps.iter().flat_map(|step| &step.texts).map(String::len).sum()
    }
}

//! Gathers one field's terms in memory, and writes them as tantivy's postings.
//!
//! tantivy's own writer appends each token to its term's list, and so misses the processor's cache for nearly
//! every token. Numbering the tokens as they come, and sorting them once, is several times as fast.

use std::io;

use compact_str::CompactString;
use rustc_hash::FxHashMap;
use tantivy::DocId;
use tantivy::postings::InvertedIndexSerializer;
use tantivy::schema::Field;

/// A token is held as its term's number. While its field is written, it also has a document and a position,
/// but the largest field has only about half the tokens.
const BYTES_OF_A_TOKEN: usize = 8;
const BYTES_OF_A_TERM: usize = 96;

#[derive(Default)]
pub struct FieldDraft {
    /// Terms are numbered in the order in which they first occur.
    numbers: FxHashMap<CompactString, u32>,
    term_bytes: usize,
    /// The term of every token, document after document.
    tokens: Vec<u32>,
    /// Each document that has tokens, with their number.
    documents: Vec<(DocId, u32)>,
}

impl FieldDraft {
    /// Documents must be added in order, each once.
    pub fn add<'a>(&mut self, document: DocId, tokens: impl Iterator<Item = &'a str>) {
        let before = self.tokens.len();
        for token in tokens {
            let number = self.numbers.get(token).copied().unwrap_or_else(|| self.add_term(token));
            self.tokens.push(number);
        }
        if self.tokens.len() > before {
            self.documents.push((document, (self.tokens.len() - before) as u32));
        }
    }

    fn add_term(&mut self, term: &str) -> u32 {
        let number = self.numbers.len() as u32;
        self.numbers.insert(term.into(), number);
        self.term_bytes += term.len() + BYTES_OF_A_TERM;
        number
    }

    /// About the most memory that the draft takes until it is written.
    pub fn bytes(&self) -> usize {
        self.term_bytes + self.tokens.len() * BYTES_OF_A_TOKEN
    }

    pub fn write(self, field: Field, serializer: &mut InvertedIndexSerializer) -> io::Result<()> {
        let mut postings = serializer.new_field(field, self.tokens.len() as u64, None)?;
        let mut terms = Vec::from_iter(self.numbers);
        terms.sort_unstable();
        // A counting sort puts each term's places side by side. `next` is where a term's next place goes.
        let mut next = vec![0_u32; terms.len()];
        self.tokens.iter().for_each(|number| next[*number as usize] += 1);
        let mut total = 0;
        for (_, number) in &terms {
            total += std::mem::replace(&mut next[*number as usize], total);
        }
        let mut places: Vec<(DocId, u32)> = vec![(0, 0); self.tokens.len()];
        let mut tokens = self.tokens.into_iter();
        for (document, length) in self.documents {
            for (position, number) in (0..length).zip(&mut tokens) {
                places[next[number as usize] as usize] = (document, position);
                next[number as usize] += 1;
            }
        }
        drop(tokens);
        let (mut start, mut gaps) = (0, Vec::new());
        for (term, number) in terms {
            let end = next[number as usize] as usize;
            // The number of documents would serve only for scores, which nothing here uses.
            postings.new_term(term.as_bytes(), 0, true)?;
            for own in places[start..end].chunk_by(|one, other| one.0 == other.0) {
                gaps.clear();
                gaps.push(own[0].1);
                gaps.extend(own.windows(2).map(|pair| pair[1].1 - pair[0].1));
                postings.write_doc(own[0].0, own.len() as u32, &gaps);
            }
            postings.close_term()?;
            start = end;
        }
        postings.close()
    }
}

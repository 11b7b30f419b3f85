//! Finds a literal in one field of one segment.
//!
//! Positions are matched here, because tantivy's phrase queries give up, some silently, when a
//! token stands for many terms.

use anyhow::Result;
use memchr::memmem;
use tantivy::postings::{Postings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader, TERMINATED};

use super::tokens::tokens;

/// A field's terms, each between newlines. One substring search of this finds the terms that
/// start with, end with or hold a text, far faster than a walk of the dictionary.
pub struct Vocabulary(Vec<u8>);

impl Vocabulary {
    pub fn of(field: &InvertedIndexReader) -> Result<Self> {
        let mut bytes = vec![b'\n'];
        let mut terms = field.terms().stream()?;
        while terms.advance() {
            bytes.extend(terms.key());
            bytes.push(b'\n');
        }
        Ok(Self(bytes))
    }

    /// The terms in which `piece` occurs. A newline at either end of it ties it to that end.
    fn terms_holding(&self, piece: &str) -> Vec<&[u8]> {
        let finder = memmem::Finder::new(piece);
        let mut terms = Vec::new();
        let mut from = 0;
        while let Some(found) = finder.find(&self.0[from..]) {
            let inside = from + found + usize::from(piece.starts_with('\n'));
            let start = memchr::memrchr(b'\n', &self.0[..inside]).map_or(0, |at| at + 1);
            from = memchr::memchr(b'\n', &self.0[inside..]).map_or(self.0.len(), |at| inside + at);
            terms.push(&self.0[start..from]);
        }
        terms
    }
}

/// The documents that hold the folded `literal`, in order.
pub fn find(field: &InvertedIndexReader, vocabulary: &Vocabulary, literal: &str) -> Result<Vec<DocId>> {
    let tokens: Vec<&str> = tokens(literal).map(|(_, token)| token).collect();
    let mut slots: Vec<(u32, Vec<TermInfo>)> = Vec::new();
    for (place, token) in (0..).zip(&tokens) {
        // The literal can start and end in the middle of a term.
        let start = if place == 0 && !token.starts_with(' ') { "" } else { "\n" };
        let end = if place as usize + 1 == tokens.len() && !token.ends_with(' ') { "" } else { "\n" };
        let terms = match (start, end) {
            ("\n", "\n") => vec![token.as_bytes()],
            _ => vocabulary.terms_holding(&format!("{start}{token}{end}")),
        };
        let infos = terms.into_iter().filter_map(|term| field.terms().get(term).transpose());
        slots.push((place, infos.collect::<Result<_, _>>()?));
    }
    if let [(_, terms)] = slots.as_slice() {
        return documents(field, terms);
    }
    slots.sort_by_cached_key(|(_, terms)| terms.iter().map(|term| u64::from(term.doc_freq)).sum::<u64>());
    let mut starts: Option<Vec<(DocId, u32)>> = None;
    for (place, terms) in &slots {
        starts = Some(starts_with_slot(field, terms, *place, starts.as_deref())?);
    }
    let mut found: Vec<DocId> = starts.into_iter().flatten().map(|(document, _)| document).collect();
    found.dedup();
    Ok(found)
}

/// The documents that hold any of the terms, in order.
pub fn documents(field: &InvertedIndexReader, terms: &[TermInfo]) -> Result<Vec<DocId>> {
    let mut seen: Vec<bool> = Vec::new();
    for term in terms {
        let mut postings = field.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
        while let Some(last) = postings.docs().last() {
            seen.resize(seen.len().max(*last as usize + 1), false);
            postings.docs().iter().for_each(|document| seen[*document as usize] = true);
            postings.advance();
        }
    }
    Ok((0..).zip(seen).filter(|(_, seen)| *seen).map(|(document, _)| document).collect())
}

/// Where the literal would start if one of `terms` were its token at `place`, among `candidates`.
fn starts_with_slot(
    field: &InvertedIndexReader,
    terms: &[TermInfo],
    place: u32,
    candidates: Option<&[(DocId, u32)]>,
) -> Result<Vec<(DocId, u32)>> {
    let mut starts = Vec::new();
    let mut positions = Vec::new();
    for term in terms.iter().filter(|_| candidates.is_none_or(|candidates| !candidates.is_empty())) {
        let mut postings =
            field.read_postings_from_terminfo(term, IndexRecordOption::WithFreqsAndPositions)?;
        let mut remaining = candidates;
        while postings.doc() != TERMINATED {
            let document = postings.doc();
            remaining = remaining.map(|rest| &rest[rest.partition_point(|(other, _)| *other < document)..]);
            match remaining.map(<[_]>::first) {
                Some(None) => break,
                Some(Some((next, _))) if *next > document => {
                    postings.seek(*next);
                    continue;
                }
                _ => {}
            }
            postings.positions(&mut positions);
            let here = remaining
                .map(|rest| &rest[..rest.iter().take_while(|(other, _)| *other == document).count()]);
            let found =
                positions.iter().filter_map(|position| Some((document, position.checked_sub(place)?)));
            starts.extend(found.filter(|start| here.is_none_or(|here| here.binary_search(start).is_ok())));
            postings.advance();
        }
    }
    starts.sort_unstable();
    Ok(starts)
}

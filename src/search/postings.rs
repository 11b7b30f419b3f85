//! Finds the documents in which terms occur, alone or in a row.
//!
//! Positions are matched here, a block at a time, because tantivy's phrase queries give up, some
//! silently, when a place can be filled by many terms.

use anyhow::{Context, Result};
use tantivy::directory::FileSlice;
use tantivy::positions::PositionReader;
use tantivy::postings::{BlockSegmentPostings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, InvertedIndexReader};

/// A place in a row of tokens.
pub struct Slot {
    pub place: u32,
    pub terms: Vec<TermInfo>,
    /// None of the terms may stand here. Otherwise one must.
    pub is_forbidden: bool,
}

/// A document, and the position in it at which place 0 would be.
type Start = (DocId, u32);

/// Marks the documents that hold any of the terms.
pub fn mark(field: &InvertedIndexReader, terms: &[TermInfo], found: &mut [bool]) -> Result<()> {
    for_each_term(field, terms, IndexRecordOption::Basic, |_, postings| {
        while !postings.docs().is_empty() {
            postings.docs().iter().for_each(|document| set(found, *document));
            postings.advance();
        }
        Ok(())
    })
}

/// Marks the documents in which all slots are filled. `positions` is asked for only if there are several.
pub fn mark_rows(
    field: &InvertedIndexReader,
    positions: impl FnOnce() -> Result<FileSlice>,
    mut slots: Vec<Slot>,
    found: &mut [bool],
) -> Result<()> {
    let documents = |slot: &Slot| slot.terms.iter().map(|term| u64::from(term.doc_freq)).sum::<u64>();
    slots.sort_by_cached_key(|slot| (slot.is_forbidden, documents(slot)));
    let Some((rarest, others)) = slots.split_first() else { return Ok(()) };
    if others.is_empty() {
        return mark(field, &rarest.terms, found);
    }
    let positions = Positions { field, file: positions()? };
    let mut starts: Vec<Start> = Vec::new();
    let is_open = |document: DocId| found.get(document as usize) == Some(&false);
    positions.visit(rarest, is_open, |document, gaps| {
        starts.extend(added_up(gaps).filter_map(|at| Some((document, at.checked_sub(rarest.place)?))));
    })?;
    for slot in others {
        if starts.is_empty() {
            break;
        }
        let stretches = Stretches::of(&starts, found.len());
        let mut filled = vec![0_u64; stretches.bits.div_ceil(64)];
        positions.visit(
            slot,
            |document| stretches.get(document).length > 0,
            |document, gaps| {
                let Stretch { first, length } = stretches.get(document);
                let inside =
                    added_up(gaps).map(|at| at.wrapping_sub(slot.place)).filter(|start| *start < length);
                inside
                    .map(|start| first + start as usize)
                    .for_each(|bit| filled[bit / 64] |= 1 << (bit % 64));
            },
        )?;
        starts.retain(|(document, start)| {
            let bit = stretches.get(*document).first + *start as usize;
            (filled[bit / 64] >> (bit % 64) & 1 == 0) == slot.is_forbidden
        });
    }
    starts.into_iter().for_each(|(document, _)| set(found, document));
    Ok(())
}

fn set(flags: &mut [bool], at: DocId) {
    if let Some(flag) = flags.get_mut(at as usize) {
        *flag = true;
    }
}

fn added_up(gaps: &[u32]) -> impl Iterator<Item = u32> {
    gaps.iter().scan(0_u32, |position, gap| {
        *position = position.wrapping_add(*gap);
        Some(*position)
    })
}

/// One reader serves all the terms, since making one costs more than reading a rare term.
fn for_each_term(
    field: &InvertedIndexReader,
    terms: &[TermInfo],
    detail: IndexRecordOption,
    mut read: impl FnMut(&TermInfo, &mut BlockSegmentPostings) -> Result<()>,
) -> Result<()> {
    let Some(first) = terms.first() else { return Ok(()) };
    let mut postings = field.read_block_postings_from_terminfo(first, detail)?;
    terms.iter().try_for_each(|term| {
        field.reset_block_postings_from_terminfo(term, &mut postings)?;
        read(term, &mut postings)
    })
}

struct Positions<'a> {
    field: &'a InvertedIndexReader,
    file: FileSlice,
}

impl Positions<'_> {
    /// For each term and wanted document, hands over the gaps between the term's positions.
    fn visit(
        &self,
        slot: &Slot,
        is_wanted: impl Fn(DocId) -> bool,
        mut take: impl FnMut(DocId, &[u32]),
    ) -> Result<()> {
        let mut gaps = Vec::new();
        for_each_term(self.field, &slot.terms, IndexRecordOption::WithFreqs, |term, postings| {
            let mut reader = PositionReader::open(self.file.read_bytes_slice(term.positions_range.clone())?)?;
            let mut offset = 0;
            while !postings.docs().is_empty() {
                let count: usize = postings.freqs().iter().map(|count| *count as usize).sum();
                if postings.docs().iter().any(|document| is_wanted(*document)) {
                    gaps.resize(count, 0);
                    reader.read(offset, &mut gaps);
                    let mut rest = gaps.as_slice();
                    for (document, count) in postings.docs().iter().zip(postings.freqs()) {
                        let own = rest.split_off(..*count as usize).context("the positions are damaged")?;
                        if is_wanted(*document) {
                            take(*document, own);
                        }
                    }
                }
                offset += count as u64;
                postings.advance();
            }
            Ok(())
        })
    }
}

/// Gives each start a bit of its own: a document's stretch of bits reaches to its last start.
struct Stretches {
    by_document: Vec<Stretch>,
    bits: usize,
}

#[derive(Clone, Copy, Default)]
struct Stretch {
    first: usize,
    length: u32,
}

impl Stretches {
    fn of(starts: &[Start], documents: usize) -> Self {
        let mut by_document = vec![Stretch::default(); documents];
        for (document, start) in starts {
            let length = &mut by_document[*document as usize].length;
            *length = (*length).max(start.saturating_add(1));
        }
        let mut bits = 0;
        for stretch in &mut by_document {
            stretch.first = bits;
            bits += stretch.length as usize;
        }
        Self { by_document, bits }
    }

    fn get(&self, document: DocId) -> Stretch {
        self.by_document.get(document as usize).copied().unwrap_or_default()
    }
}

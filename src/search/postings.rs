//! Finds the documents that contain a term, or a phrase of terms.
//!
//! Positions are matched here, a block at a time, because tantivy's phrase queries give up, some silently,
//! when many terms can match one token.

use std::hint::select_unpredictable;

use anyhow::{Context, Result};
use tantivy::directory::FileSlice;
use tantivy::positions::PositionReader;
use tantivy::postings::{BlockSegmentPostings, Postings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader};

/// Skipping to one document of a term costs about as much as reading this many in a row.
const SKIP_COST: usize = 32;

/// The terms that can match the token at `index` in a phrase.
pub struct Slot {
    pub index: u32,
    pub terms: Vec<TermInfo>,
    /// Whether none of the terms may occur here. Otherwise one of them must.
    pub is_forbidden: bool,
}

/// A candidate match: a document, and the position that the phrase's index 0 would have.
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

/// Marks the documents that match every slot. `positions` is called only if there are several slots.
pub fn mark_phrase(
    field: &InvertedIndexReader,
    positions: impl FnOnce() -> Result<FileSlice>,
    mut slots: Vec<Slot>,
    found: &mut [bool],
) -> Result<()> {
    let documents = |slot: &Slot| slot.terms.iter().map(|term| term.doc_freq as usize).sum::<usize>();
    slots.sort_by_cached_key(|slot| (slot.is_forbidden, documents(slot)));
    let Some((rarest, others)) = slots.split_first() else { return Ok(()) };
    if others.is_empty() {
        return mark(field, &rarest.terms, found);
    }
    let positions = Positions { field, file: positions()? };
    let mut starts: Vec<Start> = Vec::new();
    let is_open = |document: DocId| found.get(document as usize) == Some(&false);
    positions.visit(rarest, is_open, |document, position| {
        if is_open(document) && position >= rarest.index {
            starts.push((document, position - rarest.index));
        }
    })?;
    for slot in others {
        if starts.is_empty() {
            break;
        }
        // Reading in a row first lays out a table of all the segment's documents.
        if starts.len() * slot.terms.len() * SKIP_COST < documents(slot) + found.len() / 2 {
            keep_by_skipping(field, slot, &mut starts)?;
            continue;
        }
        let layout = BitLayout::of(&starts, found.len()).context("a segment has too many positions")?;
        let mut is_start = vec![0_u64; layout.bits() / 64 + 1];
        for (document, start) in &starts {
            let bit = layout.bit(*document, *start);
            is_start[bit / 64] |= 1 << (bit % 64);
        }
        let mut filled: Vec<Start> = Vec::new();
        let has_start = |document| layout.has(document);
        positions.visit(slot, has_start, |document, position| {
            let start = position.wrapping_sub(slot.index);
            let bit = layout.bit(document, start);
            if is_start[bit / 64] >> (bit % 64) & 1 == 1 {
                is_start[bit / 64] ^= 1 << (bit % 64);
                filled.push((document, start));
            }
        })?;
        if slot.is_forbidden {
            keep(&mut starts, |(document, start)| {
                let bit = layout.bit(document, start);
                is_start[bit / 64] >> (bit % 64) & 1 == 1
            });
        } else {
            starts = filled;
        }
    }
    starts.into_iter().for_each(|(document, _)| set(found, document));
    Ok(())
}

/// Keeps the starts that suit the slot, and reads only their own documents.
fn keep_by_skipping(field: &InvertedIndexReader, slot: &Slot, starts: &mut Vec<Start>) -> Result<()> {
    starts.sort_unstable();
    let (mut is_filled, mut positions) = (vec![false; starts.len()], Vec::new());
    for term in &slot.terms {
        let mut postings =
            field.read_postings_from_terminfo(term, IndexRecordOption::WithFreqsAndPositions)?;
        let mut read = None;
        for ((document, start), is_filled) in starts.iter().zip(&mut is_filled) {
            if postings.doc() <= *document && postings.seek(*document) == *document {
                if read.replace(*document) != read {
                    postings.positions(&mut positions);
                }
                *is_filled |= positions.binary_search(&start.wrapping_add(slot.index)).is_ok();
            }
        }
    }
    let mut is_filled = is_filled.into_iter();
    starts.retain(|_| is_filled.next() != Some(slot.is_forbidden));
    Ok(())
}

/// Like `retain`, but without a branch to mispredict.
fn keep<T: Copy>(items: &mut Vec<T>, is_kept: impl Fn(T) -> bool) {
    let mut kept = 0;
    for at in 0..items.len() {
        items[kept] = items[at];
        kept += usize::from(is_kept(items[at]));
    }
    items.truncate(kept);
}

fn set(flags: &mut [bool], at: DocId) {
    if let Some(flag) = flags.get_mut(at as usize) {
        *flag = true;
    }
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
    /// Calls `take` with the terms' positions in every wanted document, and possibly in others.
    fn visit(
        &self,
        slot: &Slot,
        is_wanted: impl Fn(DocId) -> bool,
        mut take: impl FnMut(DocId, u32),
    ) -> Result<()> {
        let (mut gaps, mut opens_document) = (Vec::new(), Vec::new());
        for_each_term(self.field, &slot.terms, IndexRecordOption::WithFreqs, |term, postings| {
            let (mut reader, mut offset) = (None, 0);
            while !postings.docs().is_empty() {
                let (documents, counts) = (postings.docs(), postings.freqs());
                let total: usize = counts.iter().map(|count| *count as usize).sum();
                let wanted = documents.iter().filter(|document| is_wanted(**document)).count();
                if wanted > 0 {
                    let reader = match &mut reader {
                        Some(reader) => reader,
                        None => reader.insert(PositionReader::open(
                            self.file.read_bytes_slice(term.positions_range.clone())?,
                        )?),
                    };
                    gaps.resize(total, 0);
                    reader.read(offset, &mut gaps);
                    let block = Block { documents, counts, gaps: &gaps };
                    if wanted * 4 < documents.len() {
                        block.visit_some(&is_wanted, &mut take);
                    } else {
                        block.visit_all(&mut opens_document, &mut take);
                    }
                }
                offset += total as u64;
                postings.advance();
            }
            Ok(())
        })
    }
}

/// Some documents of one term, with how often each holds it, and the gaps between its positions there.
struct Block<'a> {
    documents: &'a [DocId],
    counts: &'a [u32],
    gaps: &'a [u32],
}

impl Block<'_> {
    fn visit_some(&self, is_wanted: impl Fn(DocId) -> bool, take: &mut impl FnMut(DocId, u32)) {
        let mut end = 0;
        for (document, count) in self.documents.iter().zip(self.counts) {
            end += *count as usize;
            if is_wanted(*document) {
                let mut position = 0_u32;
                for gap in &self.gaps[end - *count as usize..end] {
                    position = position.wrapping_add(*gap);
                    take(*document, position);
                }
            }
        }
    }

    /// One flat loop avoids the mispredicted end of a loop for each document.
    fn visit_all(&self, opens_document: &mut Vec<bool>, take: &mut impl FnMut(DocId, u32)) {
        opens_document.clear();
        opens_document.resize(self.gaps.len() + 1, false);
        let mut end = 0;
        for count in self.counts {
            end += *count as usize;
            opens_document[end] = true;
        }
        let (mut at, mut position) = (0, 0_u32);
        for (gap, opens) in self.gaps.iter().zip(&*opens_document) {
            at += usize::from(*opens);
            position = select_unpredictable(*opens, 0, position).wrapping_add(*gap);
            take(self.documents.get(at).copied().unwrap_or(DocId::MAX), position);
        }
    }
}

/// Maps each candidate start to a bit in one bit set. A document's bits reach to its last start. The list
/// holds each document's first bit, and then the total.
struct BitLayout(Vec<u32>);

impl BitLayout {
    fn of(starts: &[Start], documents: usize) -> Option<Self> {
        let mut edges = vec![0; documents + 1];
        for (document, start) in starts {
            let length = &mut edges[*document as usize + 1];
            *length = start.saturating_add(1).max(*length);
        }
        let mut end = 0_u32;
        for edge in &mut edges {
            end = end.checked_add(*edge)?;
            *edge = end;
        }
        Some(Self(edges))
    }

    fn bits(&self) -> usize {
        self.0.last().map_or(0, |end| *end as usize)
    }

    fn edges(&self, document: DocId) -> [u32; 2] {
        self.0.get(document as usize..).and_then(<[u32]>::first_chunk).copied().unwrap_or_default()
    }

    fn has(&self, document: DocId) -> bool {
        let [first, end] = self.edges(document);
        first < end
    }

    /// A start outside its document's bits maps to a spare bit after the last.
    fn bit(&self, document: DocId, start: u32) -> usize {
        let [first, end] = self.edges(document);
        select_unpredictable(start < end - first, first as usize + start as usize, self.bits())
    }
}

//! Finds a literal in one field of one segment.
//!
//! Positions are matched here, because tantivy's phrase queries give up, some silently, when a
//! token stands for many terms.

use anyhow::Result;
use tantivy::postings::{Postings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader, TERMINATED};

use super::parts::Part;
use super::tokens::{is_in_word, tokens};
use super::vocabulary::Vocabulary;

/// Folded text to look for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Literal {
    pub text: String,
    /// No ASCII letter or digit comes right before it.
    pub starts_word: bool,
    /// None comes right after it.
    pub ends_word: bool,
}

impl Literal {
    pub fn anywhere(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// A document, and the position in it at which the literal may start.
type Start = (DocId, u32);

/// Marks the documents that hold the literal.
pub fn find(
    field: &InvertedIndexReader,
    (vocabulary, part): (&Vocabulary, Part),
    literal: &Literal,
    found: &mut [bool],
) -> Result<()> {
    let tokens: Vec<&str> = tokens(&literal.text).map(|(_, token)| token).collect();
    let mut slots: Vec<(u32, Vec<TermInfo>)> = Vec::new();
    for (place, token) in (0..).zip(&tokens) {
        // The literal can start and end in the middle of a term.
        let is_open = [
            place == 0 && !token.starts_with(' '),
            place as usize + 1 == tokens.len() && !token.ends_with(' '),
        ];
        let terms = terms_for(field, (vocabulary, part), literal, token, is_open)?;
        if terms.is_empty() {
            return Ok(());
        }
        slots.push((place, terms));
    }
    if let [(_, terms)] = slots.as_slice() {
        return mark(field, terms, found);
    }
    slots.sort_by_cached_key(|(_, terms)| terms.iter().map(|term| u64::from(term.doc_freq)).sum::<u64>());
    let mut starts: Option<Vec<Start>> = None;
    for (place, terms) in &slots {
        starts = Some(match starts {
            None => all_starts(field, terms, *place, found)?,
            Some(candidates) => confirmed(field, terms, *place, candidates)?,
        });
    }
    for (document, _) in starts.into_iter().flatten() {
        set(found, document);
    }
    Ok(())
}

fn terms_for(
    field: &InvertedIndexReader,
    (vocabulary, part): (&Vocabulary, Part),
    literal: &Literal,
    token: &str,
    [is_open_before, is_open_after]: [bool; 2],
) -> Result<Vec<TermInfo>> {
    let info = |term: &[u8]| field.terms().get(term).transpose();
    if !(is_open_before || is_open_after) || !token.contains(is_in_word) {
        // A mark is a term by itself, so only spaces can lie beside it.
        let spaces = |is_open: bool| ["", " "].into_iter().take(1 + usize::from(is_open));
        let spellings = spaces(is_open_before)
            .flat_map(|before| spaces(is_open_after).map(move |after| format!("{before}{token}{after}")));
        return Ok(spellings.filter_map(|term| info(term.as_bytes())).collect::<Result<_, _>>()?);
    }
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric());
    let (starts_word, ends_word) =
        (is_open_before && literal.starts_word, is_open_after && literal.ends_word);
    let has_edges = |term: &[u8]| {
        let fits = |at: usize| {
            term[at..].starts_with(token.as_bytes())
                && (!starts_word || is_edge(term[..at].last()))
                && (!ends_word || is_edge(term.get(at + token.len())))
        };
        !(starts_word || ends_word) || (0..term.len()).any(fits)
    };
    let [start, end] = [is_open_before, is_open_after].map(|is_open| if is_open { "" } else { "\n" });
    let mut terms = Vec::new();
    vocabulary.terms_holding(part, &format!("{start}{token}{end}"), &mut |term| terms.push(term))?;
    Ok(terms.into_iter().filter(|term| has_edges(term)).filter_map(info).collect::<Result<_, _>>()?)
}

fn set(flags: &mut [bool], at: u32) {
    if let Some(flag) = flags.get_mut(at as usize) {
        *flag = true;
    }
}

/// Marks the documents that hold any of the terms.
pub fn mark(field: &InvertedIndexReader, terms: &[TermInfo], found: &mut [bool]) -> Result<()> {
    let Some((first, rest)) = terms.split_first() else { return Ok(()) };
    let mut postings = field.read_block_postings_from_terminfo(first, IndexRecordOption::Basic)?;
    let mut rest = rest.iter();
    loop {
        while !postings.docs().is_empty() {
            postings.docs().iter().for_each(|document| set(found, *document));
            postings.advance();
        }
        let Some(term) = rest.next() else { return Ok(()) };
        field.reset_block_postings_from_terminfo(term, &mut postings)?;
    }
}

/// Where the literal would start if one of `terms` were its token at `place`, in order. Documents
/// that are already found are left out.
fn all_starts(
    field: &InvertedIndexReader,
    terms: &[TermInfo],
    place: u32,
    found: &[bool],
) -> Result<Vec<Start>> {
    let (mut starts, mut positions) = (Vec::new(), Vec::new());
    for term in terms {
        let mut postings =
            field.read_postings_from_terminfo(term, IndexRecordOption::WithFreqsAndPositions)?;
        while postings.doc() != TERMINATED {
            let document = postings.doc();
            if found.get(document as usize) == Some(&false) {
                postings.positions(&mut positions);
                starts.extend(
                    positions.iter().filter_map(|position| Some((document, position.checked_sub(place)?))),
                );
            }
            postings.advance();
        }
    }
    // Each term's starts are in order already, which this sort makes use of.
    starts.sort();
    Ok(starts)
}

/// The candidates that have one of `terms` as their token at `place`.
fn confirmed(
    field: &InvertedIndexReader,
    terms: &[TermInfo],
    place: u32,
    mut candidates: Vec<Start>,
) -> Result<Vec<Start>> {
    let mut is_confirmed = vec![false; candidates.len()];
    let mut positions = Vec::new();
    for term in terms.iter().filter(|_| !candidates.is_empty()) {
        let mut postings =
            field.read_postings_from_terminfo(term, IndexRecordOption::WithFreqsAndPositions)?;
        let mut at = 0;
        while let Some((wanted, _)) = candidates.get(at).copied() {
            let document = if postings.doc() < wanted { postings.seek(wanted) } else { postings.doc() };
            if document != wanted {
                at += count_before(&candidates[at..], document);
                continue;
            }
            postings.positions(&mut positions);
            while let Some((_, start)) = candidates.get(at).filter(|(other, _)| *other == document) {
                is_confirmed[at] |= positions.binary_search(&(start + place)).is_ok();
                at += 1;
            }
        }
    }
    let mut verdicts = is_confirmed.into_iter();
    candidates.retain(|_| verdicts.next() == Some(true));
    Ok(candidates)
}

/// How many starts lie in earlier documents. It gallops, since the answer is mostly small.
fn count_before(starts: &[Start], document: DocId) -> usize {
    let mut bound = 2;
    while starts.get(bound).is_some_and(|(other, _)| *other < document) {
        bound *= 2;
    }
    starts[..bound.min(starts.len())].partition_point(|(other, _)| *other < document)
}

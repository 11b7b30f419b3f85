//! Finds steps in an opened index, a segment to a thread.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tantivy::directory::CompositeFile;
use tantivy::index::SegmentComponent;
use tantivy::{Searcher, SegmentReader};

use super::IsWanted;
use super::documents::{TAGS, field_of, letters};
use super::literal::{Literal, Terms};
use super::parts::Part;
use super::postings;
use super::query::Pattern;
use super::vocabulary::Vocabulary;
use crate::model::{Hash64, RunId};

/// For each run, the steps that match, in order.
pub type StepsByRun = FxHashMap<RunId, Vec<usize>>;

/// What the index can be asked.
pub enum Sought {
    /// Any of these, in one part or in any.
    Text(Option<Part>, Vec<Literal>),
    Tag(Pattern),
}

pub struct Lookup {
    pub searcher: Searcher,
    folder: PathBuf,
    /// By segment.
    vocabularies: Vec<OnceLock<Vocabulary>>,
}

impl Lookup {
    pub fn new(searcher: Searcher, folder: PathBuf) -> Self {
        let vocabularies = searcher.segment_readers().iter().map(|_| OnceLock::new()).collect();
        Self { searcher, folder, vocabularies }
    }

    /// The answer is incomplete once `is_wanted` has said no.
    pub fn steps(&self, sought: &Sought, is_wanted: IsWanted<'_>) -> Result<StepsByRun> {
        let by_segment = self.in_segments(sought, is_wanted, |segment, documents| {
            let (runs, steps) = (values(segment, "run", documents)?, values(segment, "step", documents)?);
            let mut steps = steps.into_iter().map(|step| step as usize);
            let of_run =
                |same: &[u64]| (Hash64(same[0]), steps.by_ref().take(same.len()).collect::<Vec<_>>());
            Ok(runs.chunk_by(u64::eq).map(of_run).collect::<Vec<_>>())
        })?;
        let mut found = StepsByRun::default();
        found.reserve(by_segment.iter().map(Vec::len).sum());
        for (run, mut steps) in by_segment.into_iter().flatten() {
            let known = found.entry(run).or_default();
            steps.append(known);
            steps.sort_unstable();
            *known = steps;
        }
        Ok(found)
    }

    /// The runs with a step that matches, in the order of their ids.
    pub fn runs(&self, sought: &Sought, is_wanted: IsWanted<'_>) -> Result<Vec<RunId>> {
        let by_segment = self.in_segments(sought, is_wanted, |segment, documents| {
            let mut runs = values(segment, "run", documents)?;
            runs.dedup();
            Ok(runs)
        })?;
        let mut runs: Vec<RunId> = by_segment.into_iter().flatten().map(Hash64).collect();
        runs.sort_unstable();
        runs.dedup();
        Ok(runs)
    }

    fn in_segments<T: Send>(
        &self,
        sought: &Sought,
        is_wanted: IsWanted<'_>,
        read: impl Fn(&SegmentReader, &[u32]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let in_segment = |(segment, vocabulary): (&SegmentReader, _)| {
            let mut found = vec![false; segment.max_doc() as usize];
            match sought {
                Sought::Tag(pattern) => mark_tag(segment, pattern, &mut found)?,
                Sought::Text(only, literals) => {
                    let vocabulary = self.vocabulary(segment, vocabulary)?;
                    for literal in literals {
                        mark_text(segment, vocabulary, *only, literal, is_wanted, &mut found)?;
                    }
                }
            }
            let marked =
                (0..).zip(found).filter(|(document, is_found)| *is_found && !segment.is_deleted(*document));
            read(segment, &marked.map(|(document, _)| document).collect::<Vec<_>>())
        };
        self.searcher.segment_readers().par_iter().zip(&self.vocabularies).map(in_segment).collect()
    }

    fn vocabulary<'a>(
        &self,
        segment: &SegmentReader,
        place: &'a OnceLock<Vocabulary>,
    ) -> Result<&'a Vocabulary> {
        if let Some(known) = place.get() {
            return Ok(known);
        }
        let opened = Vocabulary::open(&self.folder, segment)?;
        Ok(place.get_or_init(|| opened))
    }
}

fn values(segment: &SegmentReader, column: &str, documents: &[u32]) -> Result<Vec<u64>> {
    if documents.is_empty() {
        return Ok(Vec::new());
    }
    let mut values = vec![None; documents.len()];
    segment.fast_fields().u64(column)?.first_vals(documents, &mut values);
    values.into_iter().collect::<Option<_>>().with_context(|| format!("a document has no {column}"))
}

fn mark_text(
    segment: &SegmentReader,
    vocabulary: &Vocabulary,
    only: Option<Part>,
    literal: &Literal,
    is_wanted: IsWanted<'_>,
    found: &mut [bool],
) -> Result<()> {
    let letter = letters(&literal.text);
    if only.is_none() && literal.text.len() == 1 && letter != 0 && !(literal.starts_word || literal.ends_word)
    {
        let masks = values(segment, "letters", &(0..segment.max_doc()).collect::<Vec<_>>())?;
        found.iter_mut().zip(masks).for_each(|(is_found, mask)| *is_found |= mask & letter != 0);
        return Ok(());
    }
    for part in Part::ALL.into_iter().filter(|part| only.is_none_or(|only| only == *part) && is_wanted()) {
        let field = &*segment.inverted_index(field_of(part))?;
        let positions = || {
            let file = CompositeFile::open(&segment.open_read(SegmentComponent::Positions)?)?;
            file.open_read(field_of(part)).context("the positions are missing")
        };
        postings::mark_rows(field, positions, literal.slots(&Terms { field, vocabulary, part })?, found)?;
    }
    Ok(())
}

fn mark_tag(segment: &SegmentReader, pattern: &Pattern, found: &mut [bool]) -> Result<()> {
    let field = segment.inverted_index(TAGS)?;
    let mut tags = field.terms().stream()?;
    let mut matching = Vec::new();
    while tags.advance() {
        if pattern.matches(&String::from_utf8_lossy(tags.key())) {
            matching.push(tags.value().clone());
        }
    }
    postings::mark(&field, &matching, found)
}

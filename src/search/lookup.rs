//! Finds matching steps in an opened index, searching its segments in parallel.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;
use tantivy::directory::CompositeFile;
use tantivy::index::SegmentComponent;
use tantivy::schema::Field;
use tantivy::{Searcher, SegmentReader};

use super::documents::{ID, LETTERS, ROUTES, STEP, TAGS, field_of, letters};
use super::hit::StepsByRun;
use super::literal::{Literal, Terms};
use super::parts::Part;
use super::query::Pattern;
use super::vocabulary::Vocabulary;
use super::{IsWanted, postings, routes};
use crate::model::{Hash64, RunId, StepNumber};

const STRETCH: usize = 64;

struct Matches {
    steps: Vec<u32>,
    runs: Vec<RunId>,
    /// How many of `steps` belong to each run.
    counts: Vec<u32>,
}

impl Matches {
    fn of(segment: &SegmentReader, documents: &[u32]) -> Result<Self> {
        let steps = Vec::from_iter(values(segment, STEP, documents)?.iter().map(|step| *step as u32));
        // A run's documents are consecutive, starting with step 0.
        let firsts = documents.iter().zip(&steps).map(|(document, step)| document.saturating_sub(*step));
        let (counts, firsts): (Vec<u32>, Vec<u32>) =
            firsts.dedup_with_count().map(|(count, first)| (count as u32, first)).unzip();
        let runs = values(segment, ID, &firsts)?.iter().map(|id| RunId(Hash64(*id))).collect();
        Ok(Self { steps, runs, counts })
    }
}

pub enum IndexQuery {
    /// Any of the literals, in the given part or else in all parts.
    Text(Option<Part>, Vec<Literal>),
    Tag(Pattern),
    Route([Pattern; 2]),
}

/// What a search needs to know of a run that matches.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    EveryStep,
    /// The run's other steps need no look once one has matched. The steps that are then listed mean nothing.
    Run,
}

pub struct Lookup {
    pub searcher: Searcher,
    folder: PathBuf,
    /// One for each segment, loaded on first use.
    vocabularies: Vec<OnceLock<Vocabulary>>,
}

impl Lookup {
    pub fn new(searcher: Searcher, folder: PathBuf) -> Self {
        let vocabularies = searcher.segment_readers().iter().map(|_| OnceLock::new()).collect();
        Self { searcher, folder, vocabularies }
    }

    /// The result is incomplete if `is_wanted` has returned false.
    pub fn steps(&self, query: &IndexQuery, is_wanted: IsWanted<'_>) -> Result<StepsByRun> {
        let by_segment = self.matches(query, Detail::EveryStep, is_wanted)?;
        let runs = by_segment.iter().map(|matches| matches.runs.len()).sum();
        let mut found =
            StepsByRun::with_capacity(runs, by_segment.iter().map(|matches| matches.steps.len()).sum());
        for Matches { steps, runs, counts } in by_segment {
            let mut steps = steps.into_iter().map(|step| StepNumber(step as usize));
            runs.into_iter()
                .zip(counts)
                .for_each(|(run, count)| found.set(run, steps.by_ref().take(count as usize)));
        }
        Ok(found)
    }

    /// The runs with a step that matches, each once.
    pub fn runs(&self, query: &IndexQuery, is_wanted: IsWanted<'_>) -> Result<Vec<RunId>> {
        let by_segment = self.matches(query, Detail::Run, is_wanted)?;
        Ok(by_segment.into_iter().flat_map(|matches| matches.runs).collect())
    }

    fn matches(&self, query: &IndexQuery, detail: Detail, is_wanted: IsWanted<'_>) -> Result<Vec<Matches>> {
        let in_segment = |(at, segment): (usize, &SegmentReader)| {
            let mut found = vec![false; segment.max_doc() as usize];
            match query {
                IndexQuery::Tag(pattern) => {
                    mark_terms(segment, TAGS, |tag| pattern.matches(tag), &mut found)?
                }
                IndexQuery::Route(ends) => {
                    mark_terms(segment, ROUTES, |route| routes::fits(ends, route), &mut found)?
                }
                IndexQuery::Text(only, literals) => {
                    let vocabulary = self.vocabulary(at)?;
                    for literal in literals {
                        mark_text(segment, vocabulary, *only, literal, detail, is_wanted, &mut found)?;
                    }
                }
            }
            let mut documents = Vec::new();
            // Most searches mark few documents, so most stretches are passed over at once.
            for (first, stretch) in (0..).step_by(STRETCH).zip(found.chunks(STRETCH)) {
                if stretch.iter().fold(false, |any, is_found| any | is_found) {
                    documents
                        .extend((first..).zip(stretch).filter(|(_, is_found)| **is_found).map(|(at, _)| at));
                }
            }
            if segment.has_deletes() {
                documents.retain(|document| !segment.is_deleted(*document));
            }
            Matches::of(segment, &documents)
        };
        self.searcher.segment_readers().par_iter().enumerate().map(in_segment).collect()
    }

    fn vocabulary(&self, at: usize) -> Result<&Vocabulary> {
        let (segment, cell) = (&self.searcher.segment_readers()[at], &self.vocabularies[at]);
        if let Some(known) = cell.get() {
            return Ok(known);
        }
        let opened = Vocabulary::open(&self.folder, segment)?;
        Ok(cell.get_or_init(|| opened))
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
    detail: Detail,
    is_wanted: IsWanted<'_>,
    found: &mut [bool],
) -> Result<()> {
    let letter = letters(&literal.text);
    if only.is_none()
        && literal.text.len() == 1
        && letter != 0
        && *literal == Literal::anywhere(&literal.text)
    {
        let masks = values(segment, LETTERS, &(0..segment.max_doc()).collect::<Vec<_>>())?;
        found.iter_mut().zip(masks).for_each(|(is_found, mask)| *is_found |= mask & letter != 0);
        return Ok(());
    }
    let mut run_lengths = Vec::new();
    for part in Part::ALL.into_iter().filter(|part| only.is_none_or(|only| only == *part) && is_wanted()) {
        let field = &*segment.inverted_index(field_of(part))?;
        let positions = || {
            let file = CompositeFile::open(&segment.open_read(SegmentComponent::Positions)?)?;
            file.open_read(field_of(part)).context("the positions are missing")
        };
        let slots = literal.slots(&Terms { field, vocabulary, part })?;
        if detail == Detail::Run && slots.len() > 1 {
            mark_whole_runs(segment, &mut run_lengths, found)?;
        }
        postings::mark_phrase(field, positions, slots, found)?;
    }
    Ok(())
}

/// Marks every step of each run that has a marked one, if that spares enough work. `lengths` holds how many
/// documents each run has, once that has been read.
fn mark_whole_runs(segment: &SegmentReader, lengths: &mut Vec<usize>, found: &mut [bool]) -> Result<()> {
    if lengths.is_empty() && found.iter().filter(|is_found| **is_found).count() > found.len() / 64 {
        for step in segment.fast_fields().u64(STEP)?.values.iter() {
            match lengths.last_mut() {
                Some(length) if step != 0 => *length += 1,
                _ => lengths.push(1),
            }
        }
    }
    let mut rest = found;
    for length in lengths {
        let own = rest.split_off_mut(..*length).unwrap_or_default();
        let is_found = own.contains(&true);
        own.fill(is_found);
    }
    Ok(())
}

fn mark_terms(
    segment: &SegmentReader,
    field: Field,
    fits: impl Fn(&str) -> bool,
    found: &mut [bool],
) -> Result<()> {
    let field = segment.inverted_index(field)?;
    let mut tags = field.terms().stream()?;
    let mut matching = Vec::new();
    while tags.advance() {
        if fits(&String::from_utf8_lossy(tags.key())) {
            matching.push(tags.value().clone());
        }
    }
    postings::mark(&field, &matching, found)
}

//! Reads sources in parallel and hands the runs over in batches, so that memory stays bounded.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::discover::{self, Content, Source};
use super::formats::{self, Format, Layout, Neighbours, ReadVerdict};
use super::rows::{self, RawRow, Rows};
use super::{Derived, Remarks, derive, json};
use crate::model::{LooseVerdict, Part, Problem, Record, Row, RunId};

const BATCH_BYTES: u64 = 8 << 20;
/// Run folders count as nearly nothing in bytes, so their number bounds a batch.
const BATCH_JOBS: usize = 2000;
const FOLDER_BYTES: u64 = 200_000;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub format: Option<String>,
    pub set: BTreeMap<String, String>,
}

/// A run that was found, before the workspace has decided whether it is new.
pub struct Candidate {
    pub id: RunId,
    pub line: Option<usize>,
    pub record: Record,
    pub derived: Derived,
}

#[derive(Default)]
pub struct Batch {
    pub runs: Vec<Candidate>,
    pub verdicts: Vec<(LooseVerdict, PathBuf, usize)>,
    pub label_tables: Vec<PathBuf>,
    /// Files in a folder that are no traces, each with the reason.
    pub skipped: Vec<Problem>,
    pub remarks: Remarks,
    /// The share of the input that has been read.
    pub progress: f64,
}

enum Job<'a> {
    Row { format: &'static Format, source: &'a Source, raw: RawRow, ordinal: Option<usize> },
    Messages(&'a Source),
    Whole { format: &'static Format, source: &'a Source },
}

struct Reader<'a> {
    options: &'a ReadOptions,
    deliver: &'a mut dyn FnMut(Batch) -> Result<()>,
    neighbours: &'a Neighbours,
    jobs: Vec<Job<'a>>,
    batch: Batch,
    queued_bytes: u64,
    read_bytes: u64,
    total_bytes: u64,
    /// The file whose rows are being numbered, and how often each record has occurred in it.
    occurrences: (PathBuf, HashMap<RunId, usize>),
}

pub fn read_paths(
    paths: &[PathBuf],
    options: &ReadOptions,
    deliver: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let forced = options.format.as_deref().map(formats::by_name).transpose()?;
    let mut batch = Batch::default();
    let sources = discover::walk(paths, &mut batch.remarks);
    let neighbours = Neighbours::default();
    let contents = sources.par_iter().map(|source| (source, discover::recognise(source, forced)));
    let contents = without_companions(contents.collect(), &neighbours);
    let mut reader = Reader {
        options,
        deliver,
        neighbours: &neighbours,
        jobs: Vec::new(),
        batch,
        queued_bytes: 0,
        read_bytes: 0,
        total_bytes: contents.iter().map(|(source, content)| weight(source, content)).sum(),
        occurrences: Default::default(),
    };
    for (source, content) in contents {
        reader.read(source, content)?;
    }
    reader.flush()
}

fn weight(source: &Source, content: &Content) -> u64 {
    match content {
        Content::Runs(_) if source.is_run_folder => FOLDER_BYTES,
        Content::Runs(_) | Content::Messages => source.bytes,
        _ => 0,
    }
}

/// Drops the files that belong to another file's run, such as a sub-agent's log.
fn without_companions<'a>(
    mut contents: Vec<(&'a Source, Content)>,
    neighbours: &Neighbours,
) -> Vec<(&'a Source, Content)> {
    let companions_of = |(source, content): &(&'a Source, Content)| match content {
        Content::Runs(Format { layout: Layout::Whole { companions, .. }, .. }) => {
            (&source.path, companions(source, neighbours))
        }
        _ => (&source.path, Vec::new()),
    };
    let mut claims: Vec<(&PathBuf, Vec<PathBuf>)> = contents.par_iter().map(companions_of).collect();
    // The widest claim goes first and a claimed file claims nothing, so a cycle keeps one file.
    claims.sort_by_key(|(_, claimed)| std::cmp::Reverse(claimed.len()));
    let mut taken: HashSet<PathBuf> = HashSet::new();
    for (path, claimed) in claims {
        if !taken.contains(path) {
            taken.extend(claimed.into_iter().filter(|companion| companion != path));
        }
    }
    contents.retain(|(source, _)| !taken.contains(&source.path));
    contents
}

impl<'a> Reader<'a> {
    fn read(&mut self, source: &'a Source, content: Content) -> Result<()> {
        let bytes = weight(source, &content);
        let remarks = &mut self.batch.remarks;
        match content {
            Content::Runs(format @ Format { layout: Layout::Rows, .. }) => self.read_rows(format, source)?,
            Content::Runs(format) => self.queue(Job::Whole { format, source }, bytes)?,
            Content::Messages => self.queue(Job::Messages(source), bytes)?,
            Content::Verdicts(read) => self.read_verdicts(read, &source.path),
            Content::LabelTable => self.batch.label_tables.push(source.path.clone()),
            Content::Unreadable(problems) => remarks.problems.extend(problems),
            Content::Other(reason) if source.named => {
                remarks.problems.push(Problem::new(&source.path, None, reason))
            }
            Content::Other(reason) => self.batch.skipped.push(Problem::new(&source.path, None, reason)),
        }
        Ok(())
    }

    fn read_rows(&mut self, format: &'static Format, source: &'a Source) -> Result<()> {
        let path = &source.path;
        let mut rows = match Rows::open(path) {
            Ok(rows) => rows,
            Err(error) => {
                self.batch.remarks.problems.push(Problem::new(path, None, error));
                return Ok(());
            }
        };
        let mut next = rows.next_raw(path, &mut self.batch.remarks);
        let mut place = 0;
        while let Some(raw) = next {
            next = rows.next_raw(path, &mut self.batch.remarks);
            place += 1;
            let bytes = raw.bytes.len() as u64;
            let ordinal = (place > 1 || next.is_some()).then_some(place);
            self.queue(Job::Row { format, source, raw, ordinal }, bytes)?;
        }
        Ok(())
    }

    fn read_verdicts(&mut self, read: ReadVerdict, path: &Path) {
        for row in rows::read_all(path, &mut self.batch.remarks) {
            match read(&row.value, path) {
                Ok(verdict) => self.batch.verdicts.push((verdict, path.into(), row.line)),
                Err(error) => self.batch.remarks.problems.push(Problem::new(path, Some(row.line), error)),
            }
        }
    }

    fn queue(&mut self, job: Job<'a>, bytes: u64) -> Result<()> {
        self.jobs.push(job);
        self.queued_bytes += bytes;
        if self.queued_bytes >= BATCH_BYTES || self.jobs.len() >= BATCH_JOBS {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let (options, neighbours) = (self.options, self.neighbours);
        let jobs = std::mem::take(&mut self.jobs).into_par_iter();
        let done: Vec<_> = jobs.map(|job| job.run(options, neighbours)).collect();
        for (runs, remarks) in done {
            self.batch.remarks.append(remarks);
            for mut candidate in runs {
                if matches!(formats::by_name(&candidate.record.format)?.layout, Layout::Rows) {
                    candidate.id = self.with_occurrence(&candidate);
                }
                self.batch.runs.push(candidate);
            }
        }
        self.read_bytes += std::mem::take(&mut self.queued_bytes);
        self.batch.progress = (self.read_bytes as f64 / self.total_bytes.max(1) as f64).min(1.0);
        (self.deliver)(std::mem::take(&mut self.batch))
    }

    /// Equal rows in one file are separate runs: the second and later get ids of their own.
    fn with_occurrence(&mut self, candidate: &Candidate) -> RunId {
        if self.occurrences.0 != candidate.record.path {
            self.occurrences = (candidate.record.path.clone(), HashMap::new());
        }
        let occurrence = self.occurrences.1.entry(candidate.id).or_default();
        *occurrence += 1;
        if *occurrence == 1 { candidate.id } else { candidate.id.and(*occurrence) }
    }
}

/// It is parsed again, since the list adds a level and a stored record must stay within the limit.
fn as_one_row(items: &[Row]) -> RawRow {
    let texts: Vec<&str> = items.iter().map(|item| item.text.as_str()).collect();
    RawRow {
        line: items.first().map_or(1, |item| item.line),
        bytes: format!("[{}]", texts.join(",\n")).into(),
    }
}

impl Job<'_> {
    fn run(self, options: &ReadOptions, neighbours: &Neighbours) -> (Vec<Candidate>, Remarks) {
        let mut remarks = Remarks::default();
        let alone = |row: Row| vec![Part::new(Part::MAIN, vec![row])];
        let (format, source, line, ordinal, found) = match self {
            Self::Row { format, source, raw, ordinal } => {
                let line = Some(raw.line);
                (
                    format,
                    source,
                    line,
                    ordinal,
                    json::parse(raw, &source.path, &mut remarks).map(alone).into_iter().collect(),
                )
            }
            Self::Messages(source) => {
                let lists = rows::read_lists(&source.path, &mut remarks);
                let joined =
                    lists.iter().filter_map(|list| json::parse(as_one_row(list), &source.path, &mut remarks));
                (&formats::CHAT, source, None, None, joined.map(alone).collect())
            }
            Self::Whole { format, source } => match format.layout {
                Layout::Whole { gather, .. } => {
                    (format, source, None, None, gather(source, neighbours, &mut remarks))
                }
                Layout::Rows => (format, source, None, None, Vec::new()),
            },
        };
        let several = found.len() > 1;
        let mut runs = Vec::new();
        for (place, parts) in (1..).zip(found) {
            let first_row = parts.first().and_then(|part| part.rows.first());
            let line = line.or(first_row.filter(|_| several).map(|row| row.line));
            let record = Record {
                format: format.name.into(),
                path: source.path.clone(),
                ordinal: ordinal.or(several.then_some(place)),
                set: options.set.clone(),
                parts,
            };
            let remark = |message: &dyn std::fmt::Display| Problem::new(&source.path, line, message);
            match derive(&record) {
                Ok(derived) => {
                    remarks.warnings.extend(derived.warnings.iter().map(|warning| remark(warning)));
                    runs.push(Candidate { id: (format.identify)(&record), line, record, derived });
                }
                Err(error) => remarks.problems.push(remark(&error)),
            }
        }
        (runs, remarks)
    }
}

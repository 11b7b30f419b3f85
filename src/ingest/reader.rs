//! Reads sources in parallel and hands the runs over in batches, so that memory stays bounded.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::discover::{self, Content, Shape, Source};
use super::files::{self, Files};
use super::follow::{Changes, Seen};
use super::formats::own_layout::{self, OwnLayout};
use super::formats::{self, Format, Layout, Neighbours, ReadVerdicts, Stream, agent_hazard_verdicts};
use super::job::{Candidate, Job, Setting, Work};
use super::rows::Rows;
use super::{Remarks, walk};
use crate::model::{LooseVerdict, Problem, RunId};

const BATCH_BYTES: u64 = 8 << 20;
/// Run folders count as nearly nothing in bytes, so their number bounds a batch.
const BATCH_JOBS: usize = 2000;
const FOLDER_BYTES: u64 = 200_000;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// A format's name, or the path of a TOML file that describes a layout.
    pub format: Option<String>,
    pub set: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Batch {
    pub runs: Vec<Candidate>,
    pub verdicts: Vec<(LooseVerdict, PathBuf, usize)>,
    pub label_tables: Vec<PathBuf>,
    /// Files whose runs depend on no other file, and have all been delivered with this batch.
    pub finished_files: Vec<PathBuf>,
    pub remarks: Remarks,
    /// The share of the input that has been read.
    pub progress: f64,
}

struct Reader<'a> {
    setting: &'a Setting<'a>,
    forced: Option<&'static Format>,
    seen: &'a mut Seen,
    deliver: &'a mut dyn FnMut(Batch) -> Result<()>,
    jobs: Vec<Job<'a>>,
    batch: Batch,
    queued_bytes: u64,
    read_bytes: u64,
    total_bytes: u64,
    /// The file whose rows are being numbered, and how often each record has occurred in it.
    occurrences: (PathBuf, HashMap<RunId, usize>),
}

/// Reads what is new or has changed since `seen` was last passed here, and that `must_read` wants.
pub fn read_paths(
    paths: &[PathBuf],
    options: &ReadOptions,
    seen: &mut Seen,
    must_read: &dyn Fn(&Path) -> bool,
    deliver: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let (forced, layout) = match options.format.as_deref() {
        Some(file) if files::has_ending(Path::new(file), &["toml"]) => {
            (Some(&own_layout::OWN_LAYOUT), Some(OwnLayout::read(Path::new(file))?))
        }
        name => (name.map(formats::by_name).transpose()?, None),
    };
    let setting = Setting {
        set: &options.set,
        is_format_forced: forced.is_some(),
        layout,
        neighbours: Neighbours::default(),
    };
    let mut batch = Batch::default();
    let Changes { mut changed, owners } = seen.changes(walk::walk(paths, &mut batch.remarks));
    changed.retain(|source| must_read(&source.path));
    let sources: Vec<Source> =
        changed.into_iter().flat_map(|source| walk::unfold(source, &mut batch.remarks)).collect();
    let recognise = |source| match &setting.layout {
        Some(layout) => (source, layout.recognise(source)),
        None => (source, discover::recognise(source, forced)),
    };
    let contents =
        without_companions(sources.par_iter().map(recognise).collect(), &owners, &setting.neighbours, seen);
    let mut reader = Reader {
        setting: &setting,
        forced,
        seen,
        deliver,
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
        Content::Runs(_) if source.shape == Shape::RunFolder => FOLDER_BYTES,
        // A batch must stay small once it is unpacked.
        Content::Runs(Format { layout: Layout::Whole { .. }, .. }) | Content::Messages
            if files::has_ending(&source.path, &["gz", "zst"]) =>
        {
            source.bytes.saturating_mul(10)
        }
        Content::Runs(_) | Content::Messages => source.bytes,
        _ => 0,
    }
}

/// Drops the files that belong to another file's run, such as a sub-agent's log, and adds the
/// unchanged `owners` of those that have changed.
fn without_companions<'a>(
    mut contents: Vec<(&'a Source, Content)>,
    owners: &'a [(Source, &'static Format)],
    neighbours: &Neighbours,
    seen: &mut Seen,
) -> Vec<(&'a Source, Content)> {
    let changed: HashSet<&PathBuf> = contents.iter().map(|(source, _)| &source.path).collect();
    contents.extend(owners.iter().map(|(source, format)| (source, Content::Runs(format))));
    let claim_of = |(source, content): &(&'a Source, Content)| match content {
        Content::Runs(format @ Format { layout: Layout::Whole { companions, .. }, .. }) => {
            Some((&source.path, *format, companions(source, neighbours)))
        }
        _ => None,
    };
    let mut claims: Vec<(&PathBuf, &Format, Vec<PathBuf>)> =
        contents.par_iter().filter_map(claim_of).collect();
    // The widest claim goes first and a claimed file claims nothing, so a cycle keeps one file.
    claims.sort_by_key(|(.., claimed)| std::cmp::Reverse(claimed.len()));
    let (mut taken, mut touched) = (HashSet::new(), HashSet::new());
    for (path, format, claimed) in claims {
        if taken.contains(path) {
            continue;
        }
        seen.formats.insert(path.clone(), format);
        for companion in claimed.into_iter().filter(|companion| companion != path) {
            touched.extend(changed.contains(&companion).then_some(path));
            seen.owners.insert(companion.clone(), path.clone());
            taken.insert(companion);
        }
    }
    contents.retain(|(Source { path, .. }, _)| {
        !taken.contains(path) && (changed.contains(path) || touched.contains(path))
    });
    contents
}

impl<'a> Reader<'a> {
    fn read(&mut self, source: &'a Source, content: Content) -> Result<()> {
        let bytes = weight(source, &content);
        let remarks = &mut self.batch.remarks;
        match content {
            Content::Runs(format) => match format.layout {
                Layout::Rows => self.read_rows(format, source)?,
                Layout::Whole { gather, .. } => {
                    self.queue(Job { source, format, work: Work::Whole(gather) }, bytes)?
                }
                Layout::Stream(stream) => self.read_stream(format, stream, source)?,
            },
            Content::Messages => {
                self.queue(
                    Job { source, format: self.forced.unwrap_or(&formats::CHAT), work: Work::Messages },
                    bytes,
                )?;
            }
            Content::Verdicts(read) => self.read_verdicts(read, source),
            Content::VerdictTable => {
                let verdicts = agent_hazard_verdicts::read(source, remarks).into_iter();
                self.batch
                    .verdicts
                    .extend(verdicts.map(|(verdict, line)| (verdict, source.path.clone(), line)));
            }
            Content::LabelTable
                if matches!(source.files, Files::Disk)
                    && !files::has_ending(&source.path, &["gz", "zst"]) =>
            {
                self.batch.label_tables.push(source.path.clone());
            }
            Content::LabelTable => {
                let message = "a table of labels is read only as a plain file: unpack it first";
                remarks.problems.push(Problem::new(&source.path, None, message));
            }
            Content::Unreadable(problems) => remarks.problems.extend(problems),
            Content::Other(reason) => remarks.pass_over(source, &reason),
        }
        Ok(())
    }

    fn read_rows(&mut self, format: &'static Format, source: &'a Source) -> Result<()> {
        let path = &source.path;
        let mut rows = match Rows::open(&source.files, path) {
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
            self.queue(Job { source, format, work: Work::Row(raw, ordinal) }, bytes)?;
        }
        self.batch.finished_files.push(path.clone());
        Ok(())
    }

    fn read_stream(&mut self, format: &'static Format, stream: Stream, source: &'a Source) -> Result<()> {
        let (mut remarks, mut stored, mut found_any) = (Remarks::default(), Ok(()), false);
        let read = stream(source, &mut remarks, &mut |parts| {
            found_any = true;
            let bytes = parts.iter().flat_map(|part| &part.rows).map(|row| row.text.len() as u64).sum();
            stored = self.queue(Job { source, format, work: Work::Gathered(parts) }, bytes);
            anyhow::ensure!(stored.is_ok(), "the import has stopped");
            Ok(())
        });
        // A workspace that cannot be written is fatal; a source that cannot be read is not.
        stored?;
        remarks.problems.extend(read.err().map(|error| Problem::new(&source.path, None, error)));
        if !found_any && remarks.problems.is_empty() {
            remarks.pass_over(source, &format!("it is a file of {} that holds no run", format.name));
        }
        self.batch.remarks.append(remarks);
        Ok(())
    }

    fn read_verdicts(&mut self, read: ReadVerdicts, source: &Source) {
        let path = &source.path;
        for row in source.files.rows(path, &mut self.batch.remarks) {
            match read(&row.value, path) {
                Ok(verdicts) => self
                    .batch
                    .verdicts
                    .extend(verdicts.into_iter().map(|verdict| (verdict, path.clone(), row.line))),
                Err(error) => self.batch.remarks.problems.push(Problem::new(path, Some(row.line), error)),
            }
        }
    }

    fn queue(&mut self, job: Job<'a>, bytes: u64) -> Result<()> {
        self.jobs.push(job);
        self.queued_bytes = self.queued_bytes.saturating_add(bytes);
        if self.queued_bytes >= BATCH_BYTES || self.jobs.len() >= BATCH_JOBS {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let setting = self.setting;
        let run = |job: Job<'_>| {
            (matches!(job.work, Work::Messages), matches!(job.work, Work::Row(..)), job.run(setting))
        };
        let done: Vec<_> = std::mem::take(&mut self.jobs).into_par_iter().map(run).collect();
        for (is_messages, is_row, (runs, remarks)) in done {
            self.batch.remarks.append(remarks);
            for mut candidate in runs {
                if is_messages && candidate.record.ordinal.is_none() {
                    candidate.id =
                        *self.seen.conversations.entry(candidate.record.path.clone()).or_insert(candidate.id);
                } else if is_messages || is_row {
                    candidate.id = self.with_occurrence(&candidate);
                }
                self.batch.runs.push(candidate);
            }
        }
        self.read_bytes = self.read_bytes.saturating_add(std::mem::take(&mut self.queued_bytes));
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

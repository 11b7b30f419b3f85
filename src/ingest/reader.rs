//! Reads sources in parallel and hands the runs over in batches, so that memory stays bounded.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::discover::{Content, Shape, Source};
use super::files;
use super::follow::Seen;
use super::footprint::{Footprint, Footprints, Role};
use super::formats::own_layout::{self, OwnLayout};
use super::formats::{self, Format, Layout, Neighbours, ReadVerdicts, Stream, agent_hazard_verdicts};
use super::job::{Candidate, Job, Setting, Work};
use super::plan::{self, Item, Task};
use super::rows::Rows;
use super::{Remarks, walk};
use crate::model::{LooseVerdict, Problem, RunId};
use crate::text::Encoding;

const BATCH_BYTES: u64 = 8 << 20;
/// A run in memory takes some kilobytes, however short its source.
const BATCH_JOBS: usize = 10_000;
const FOLDER_BYTES: u64 = 200_000;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// A format's name, or the path of a TOML file that describes a layout.
    pub format: Option<String>,
    pub set: BTreeMap<String, String>,
    pub encoding: Encoding,
    /// For a gate: a file that is not read, but that may hold runs, is a problem.
    pub is_strict: bool,
}

#[derive(Default)]
pub struct Batch {
    pub runs: Vec<Candidate>,
    pub verdicts: Vec<(LooseVerdict, PathBuf, usize)>,
    pub label_tables: Vec<PathBuf>,
    /// Sources that are not read, since they would give what they gave before.
    pub spared: Vec<(PathBuf, Footprint)>,
    /// Sources whose footprints no longer hold.
    pub outdated: Vec<PathBuf>,
    /// Sources whose runs have all been delivered with this batch.
    pub finished: Vec<(PathBuf, Footprint)>,
    pub remarks: Remarks,
    /// The share of the input that has been read.
    pub progress: f64,
}

struct Reader<'a> {
    setting: &'a Setting<'a>,
    earlier: &'a Footprints,
    deliver: &'a mut dyn FnMut(Batch) -> Result<()>,
    jobs: Vec<Job<'a>>,
    /// The sources that are done once the jobs are.
    finishing: Vec<(&'a Source, Role)>,
    batch: Batch,
    queued_bytes: u64,
    read_bytes: u64,
    total_bytes: u64,
    /// The file whose rows are being numbered, and how often each record has occurred in it.
    occurrences: (PathBuf, HashMap<RunId, usize>),
}

/// Reads what is new or has changed since `seen` was last passed here, and since it left its `earlier` footprint.
pub fn read_paths(
    paths: &[PathBuf],
    options: &ReadOptions,
    seen: &mut Seen,
    earlier: &Footprints,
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
        is_strict: options.is_strict,
        forced,
        layout,
        neighbours: Neighbours::default(),
    };
    let mut batch = Batch::default();
    let changes = seen.changes(walk::walk(paths, options.encoding, &mut batch.remarks));
    let items = plan::plan(changes, &setting, earlier, seen, &mut batch.remarks);
    let weight_of = |item: &Item| match &item.task {
        Task::Read(content) => weight(&item.source, content),
        _ => 0,
    };
    let mut reader = Reader {
        setting: &setting,
        earlier,
        deliver,
        jobs: Vec::new(),
        finishing: Vec::new(),
        batch,
        queued_bytes: 0,
        read_bytes: 0,
        total_bytes: items.iter().map(weight_of).sum(),
        occurrences: Default::default(),
    };
    items.iter().try_for_each(|item| reader.take(item))?;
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

impl<'a> Reader<'a> {
    fn take(&mut self, Item { source, claim, task }: &'a Item) -> Result<()> {
        let path = &source.path;
        if let Task::Spare(footprint) = task {
            self.batch.spared.push((path.clone(), Footprint::clone(footprint)));
            return Ok(());
        }
        if self.earlier.by_source.contains_key(path) {
            self.batch.outdated.push(path.clone());
        }
        if let Task::Read(content) = task {
            self.read(source, content)?;
        }
        let role = Role {
            depends_on_root: !matches!(task, Task::Read(Content::Runs(Format { layout: Layout::Rows, .. }))),
            claim: claim.clone(),
            is_companion: matches!(task, Task::Companion),
        };
        self.finishing.push((source, role));
        Ok(())
    }

    fn read(&mut self, source: &'a Source, content: &Content) -> Result<()> {
        let bytes = weight(source, content);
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
                    Job {
                        source,
                        format: self.setting.forced.unwrap_or(&formats::CHAT),
                        work: Work::Messages,
                    },
                    bytes,
                )?;
            }
            Content::Verdicts(read) => self.read_verdicts(*read, source),
            Content::VerdictTable => {
                let verdicts = agent_hazard_verdicts::read(source, remarks).into_iter();
                self.batch
                    .verdicts
                    .extend(verdicts.map(|(verdict, line)| (verdict, source.path.clone(), line)));
            }
            Content::LabelTable
                if source.files.is_disk() && !files::has_ending(&source.path, &["gz", "zst"]) =>
            {
                self.batch.label_tables.push(source.path.clone());
            }
            Content::LabelTable => {
                let message = "a table of labels is read only as a plain file: unpack it first";
                remarks.problems.push(Problem::new(&source.path, None, message));
            }
            Content::Unreadable(problems) => remarks.problems.extend_from_slice(problems),
            Content::Unknown(reason) if self.setting.is_strict => {
                remarks.problems.push(Problem::new(
                    &source.path,
                    None,
                    format!("this may hold runs, but {reason}"),
                ));
            }
            Content::Other(reason) | Content::Unknown(reason) => remarks.pass_over(source, reason),
            Content::Nothing => {}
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
        let run = |job: Job<'_>| (matches!(job.work, Work::Messages | Work::Row(..)), job.run(setting));
        let done: Vec<_> = std::mem::take(&mut self.jobs).into_par_iter().map(run).collect();
        for (is_row, (runs, remarks)) in done {
            self.batch.remarks.append(remarks);
            for mut candidate in runs {
                if is_row {
                    candidate.id = self.with_occurrence(&candidate);
                }
                self.batch.runs.push(candidate);
            }
        }
        for (source, role) in self.finishing.drain(..) {
            let footprint =
                self.earlier.manner.as_ref().and_then(|manner| Footprint::left_by(source, role, manner));
            self.batch.finished.extend(footprint.map(|footprint| (source.path.clone(), footprint)));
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

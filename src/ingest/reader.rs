//! The reader runs the jobs of an import in parallel, and hands the runs over in batches to bound memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::exported::{MANIFEST_FILE, RUNS_FILE};
use super::format::{Content, Format, Layout, ReadVerdicts, Stream};
use super::io::paths::{COMPRESSED_ENDINGS, has_ending};
use super::io::remarks::Remarks;
use super::io::table;
use super::job::{self, Candidate, Job, Settings, Work};
use super::plan::{self, Item, Task};
use super::source::{Shape, Source};
use super::source_state::{KnownSources, Role, SourceState};
use super::{formats, walk};
use crate::model::{Hash64, LooseVerdict, Problem, Row, RunId};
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
    /// A gate sets this, so that a file that is not read, but may hold runs, is a problem.
    pub is_strict: bool,
}

#[derive(Default)]
pub struct Batch {
    pub runs: Vec<Candidate>,
    /// Each verdict comes with its file and its line.
    pub verdicts: Vec<(LooseVerdict, PathBuf, usize)>,
    pub label_tables: Vec<PathBuf>,
    /// These sources are not read, since they would give what they gave before.
    pub unchanged: Vec<(PathBuf, SourceState)>,
    /// The known states of these sources no longer hold.
    pub outdated: Vec<PathBuf>,
    /// With this batch, all runs of these sources have been delivered.
    pub finished: Vec<(PathBuf, SourceState)>,
    pub remarks: Remarks,
    /// This share of the input has been read.
    pub progress: f64,
}

/// Reads the sources below `paths` that are new, or have changed since their `known` state.
pub fn read_paths(
    paths: &[PathBuf],
    options: &ReadOptions,
    known: &KnownSources,
    deliver: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let described = options.format.as_deref().and_then(formats::described_in).transpose()?;
    let forced = match &described {
        Some(format) => Some(&**format),
        None => options.format.as_deref().map(formats::by_name).transpose()?,
    };
    let settings = &Settings { set: &options.set, is_strict: options.is_strict, forced };
    let mut batch = Batch::default();
    let mut sources = walk::walk(paths, options.encoding, &mut batch.remarks);
    if let Some(publisher) = known.publisher {
        leave_out_published(&mut sources, publisher, &mut batch.remarks);
    }
    let items = plan::plan(sources, settings, known, &mut batch.remarks);
    let queue = Queue { total_bytes: items.iter().map(weight).sum(), ..Queue::default() };
    let mut reader = Reader { settings, known, deliver, batch, queue, occurrences: Default::default() };
    items.iter().try_for_each(|item| reader.take(item))?;
    reader.flush()
}

/// A workspace's own publication has the same runs and people under other names, so it would count each twice.
fn leave_out_published(sources: &mut Vec<Source>, publisher: Hash64, remarks: &mut Remarks) {
    let own_folder = |Source { files, path, .. }: &Source| {
        let folder = path.ancestors().nth(if path.ends_with(RUNS_FILE) { 2 } else { 1 })?;
        let is_part = path.ends_with(RUNS_FILE) || path.ends_with(MANIFEST_FILE);
        let manifest = is_part.then(|| files.text(&folder.join(MANIFEST_FILE)))?.ok()?;
        manifest.contains(&publisher.to_string()).then(|| folder.to_owned())
    };
    for folder in sources.iter().filter_map(own_folder).collect::<BTreeSet<_>>() {
        sources.retain(|source| !source.path.starts_with(&folder));
        let why =
            "this workspace published it, and has its runs already; to look at it, name a new --workspace";
        remarks.skipped.push(Problem::new(&folder, None, why));
    }
}

/// Does all that an import does short of storing, so that a fuzzer can drive it.
pub fn read_and_discard(path: &Path) {
    let _ = read_paths(&[path.into()], &ReadOptions::default(), &KnownSources::default(), &mut |_| Ok(()));
}

/// Estimates how many bytes of runs a source holds.
fn weight(Item { source, task, .. }: &Item<'_>) -> u64 {
    match task {
        Task::Read(Some(Content::Runs(_, layout))) => match layout {
            _ if source.shape == Shape::RunFolder => FOLDER_BYTES,
            Layout::Rows | Layout::Stream(_) => source.bytes,
            // A batch must stay small once it is unpacked.
            _ if has_ending(&source.path, &COMPRESSED_ENDINGS) => source.bytes.saturating_mul(10),
            _ => source.bytes,
        },
        _ => 0,
    }
}

struct Reader<'a> {
    settings: &'a Settings<'a>,
    known: &'a KnownSources,
    deliver: &'a mut dyn FnMut(Batch) -> Result<()>,
    batch: Batch,
    queue: Queue<'a>,
    /// Counts how often each id has occurred in the file that is being read.
    occurrences: (PathBuf, HashMap<RunId, usize>),
}

#[derive(Default)]
struct Queue<'a> {
    jobs: Vec<Job<'a>>,
    /// These sources are done once the jobs are.
    finishing: Vec<(&'a Source, Role)>,
    bytes: u64,
    done_bytes: u64,
    total_bytes: u64,
}

impl<'a> Reader<'a> {
    fn take(&mut self, item: &'a Item<'a>) -> Result<()> {
        let Item { source, companions, task } = item;
        if let Task::Unchanged(state) = task {
            self.batch.unchanged.push((source.path.clone(), SourceState::clone(state)));
            return Ok(());
        }
        if self.known.states.contains_key(&source.path) {
            self.batch.outdated.push(source.path.clone());
        }
        if let Task::Read(Some(content)) = task {
            self.read(source, content, weight(item))?;
        }
        let role = Role {
            depends_on_root: !matches!(task, Task::Read(Some(Content::Runs(_, Layout::Rows)))),
            companions: companions.clone(),
            is_companion: matches!(task, Task::Companion),
        };
        self.queue.finishing.push((source, role));
        Ok(())
    }

    fn read(&mut self, source: &'a Source, content: &'a Content<'a>, bytes: u64) -> Result<()> {
        let (path, remarks) = (&source.path, &mut self.batch.remarks);
        match *content {
            Content::Runs(format, Layout::Rows) => self.read_rows(format, source)?,
            Content::Runs(format, Layout::Stream(stream)) => self.read_stream(format, stream, source)?,
            Content::Runs(format, layout) => {
                self.add(Job { source, format, work: Work::Source(layout) }, bytes)?
            }
            Content::Verdicts(read) => {
                let rows = source.rows(remarks);
                self.add_verdicts(read, rows, path);
            }
            Content::JoinedVerdicts(read) => {
                let verdicts = read(&source.rows(remarks)).into_iter();
                self.batch.verdicts.extend(verdicts.map(|(verdict, line)| (verdict, path.clone(), line)));
            }
            Content::VerdictTable(columns, read) => {
                let rows = table::read_objects(&source.files, path, columns, remarks);
                self.add_verdicts(read, rows, path);
            }
            Content::LabelTable if !source.files.is_disk() || has_ending(path, &COMPRESSED_ENDINGS) => {
                let message = "a table of labels is read only as a plain file: unpack it first";
                remarks.problem(path, None, message);
            }
            Content::LabelTable => self.batch.label_tables.push(path.clone()),
            Content::Unreadable(ref problem) => remarks.problems.push(problem.clone()),
            Content::Unknown(ref reason) if self.settings.is_strict => {
                remarks.problem(path, None, format!("this may hold runs, but {reason}"));
            }
            Content::NoRuns(ref reason) | Content::Unknown(ref reason) => source.skip(reason, remarks),
        }
        Ok(())
    }

    fn read_rows(&mut self, format: &'a dyn Format, source: &'a Source) -> Result<()> {
        let opened = source.files.open_rows(&source.path);
        let Some(mut rows) = self.batch.remarks.check(&source.path, opened) else { return Ok(()) };
        let (mut next, mut number) = (rows.next_raw(&mut self.batch.remarks), 0);
        while let Some(raw) = next {
            (next, number) = (rows.next_raw(&mut self.batch.remarks), number + 1);
            let (bytes, ordinal) = (raw.bytes.len() as u64, (number > 1 || next.is_some()).then_some(number));
            self.add(Job { source, format, work: Work::Row(raw, ordinal) }, bytes)?;
        }
        Ok(())
    }

    fn read_stream(&mut self, format: &'a dyn Format, stream: Stream, source: &'a Source) -> Result<()> {
        let (mut remarks, mut stored, mut found_any) = (Remarks::default(), Ok(()), false);
        let read = stream(source, &mut remarks, &mut |parts| {
            found_any = true;
            let bytes = parts.iter().flat_map(|part| &part.rows).map(|row| row.text.len() as u64).sum();
            stored = self.add(Job { source, format, work: Work::Parts(parts) }, bytes);
            anyhow::ensure!(stored.is_ok(), "the import has stopped");
            Ok(())
        });
        // A workspace that cannot be written is fatal; a source that cannot be read is not.
        stored?;
        remarks.check(&source.path, read);
        if !found_any {
            job::report_no_runs(source, format, &mut remarks);
        }
        self.batch.remarks.append(remarks);
        Ok(())
    }

    fn add_verdicts(&mut self, read: ReadVerdicts, rows: Vec<Row>, path: &Path) {
        for Row { line, value, .. } in rows {
            match read(&value, path) {
                Ok(all) => self.batch.verdicts.extend(all.into_iter().map(|one| (one, path.into(), line))),
                Err(error) => self.batch.remarks.problem(path, Some(line), error),
            }
        }
    }

    fn add(&mut self, job: Job<'a>, bytes: u64) -> Result<()> {
        self.queue.jobs.push(job);
        self.queue.bytes = self.queue.bytes.saturating_add(bytes);
        let is_full = self.queue.bytes >= BATCH_BYTES || self.queue.jobs.len() >= BATCH_JOBS;
        if is_full { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let Self { settings, batch, queue, occurrences, .. } = self;
        let is_of_rows = |work: &Work| matches!(work, Work::Row(..) | Work::Source(Layout::Messages));
        let run = |job: Job<'_>| (is_of_rows(&job.work), job.run(settings));
        let done: Vec<_> = std::mem::take(&mut queue.jobs).into_par_iter().map(run).collect();
        for (is_of_rows, (mut runs, remarks)) in done {
            if is_of_rows {
                runs.iter_mut().for_each(|run| number_repeats(run, occurrences));
            }
            batch.runs.append(&mut runs);
            batch.remarks.append(remarks);
        }
        for (source, role) in queue.finishing.drain(..) {
            let state = SourceState::after_reading(source, role, self.known.settings);
            batch.finished.extend(state.map(|state| (source.path.clone(), state)));
        }
        queue.done_bytes = queue.done_bytes.saturating_add(std::mem::take(&mut queue.bytes));
        batch.progress = (queue.done_bytes as f64 / queue.total_bytes.max(1) as f64).min(1.0);
        (self.deliver)(std::mem::take(batch))
    }
}

/// Equal rows in one file are separate runs, so the second and later ones get ids of their own.
fn number_repeats(run: &mut Candidate, (file, counts): &mut (PathBuf, HashMap<RunId, usize>)) {
    if *file != run.record.path {
        (*file, *counts) = (run.record.path.clone(), HashMap::new());
    }
    let count = *counts.entry(run.id).and_modify(|count| *count += 1).or_insert(1);
    if count > 1 {
        run.id = run.id.and(count);
    }
}

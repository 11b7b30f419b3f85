//! The tantivy index: a document for each step. It is a cache, and is rebuilt whenever in doubt.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tantivy::index::SegmentId;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::MAX_TOKEN_LEN;
use tantivy::{
    DocId, Index, IndexSettings, IndexWriter, ReloadPolicy, Searcher, SegmentReader, TantivyDocument, Term,
};

use super::RunSource;
use super::literal::{self, Vocabulary};
use super::parts::{self, Part};
use super::query::{Pattern, Probe};
use super::tokens::{ExactTokenizer, tokens};
use crate::model::{Hash64, Run, RunId};

/// Raise this when the schema, the tokens or the searched texts change.
const INDEX_VERSION: u32 = 1;
const TOKENIZER: &str = "exact";
const WRITER_BYTES: usize = 120 << 20;
/// tantivy bounds its queue in documents, not bytes; a commit empties it.
const COMMIT_BYTES: usize = 96 << 20;
/// Reading every byte at each start would make a larger index slow to open.
const CHECKSUM_UP_TO_BYTES: u64 = 64 << 20;
/// Marks a run with a token too long for tantivy. Such runs are scanned.
const OVERSIZE_TAG: &str = "oversize";
const RUN: Field = Field::from_field_id(0);
const STEP: Field = Field::from_field_id(1);
const TAGS: Field = Field::from_field_id(2);

/// For each run, the steps that match, in order.
pub type StepsByRun = HashMap<RunId, Vec<usize>>;

pub struct SearchIndex {
    folder: PathBuf,
    opened: Option<Opened>,
    vocabularies: HashMap<(SegmentId, Part), Vocabulary>,
}

struct Opened {
    searcher: Searcher,
    /// Every run written up to this revision of the store is in the index.
    revision: u64,
}

fn field_of(part: Part) -> Field {
    Field::from_field_id(3 + part as u32)
}

fn schema() -> Schema {
    let mut schema = Schema::builder();
    schema.add_u64_field("run", INDEXED | FAST);
    schema.add_u64_field("step", FAST);
    schema.add_text_field("tags", STRING);
    let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_fieldnorms(false);
    let options = TextOptions::default()
        .set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqsAndPositions));
    for part in Part::ALL {
        schema.add_text_field(part.name(), options.clone());
    }
    schema.build()
}

impl SearchIndex {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: None, vocabularies: HashMap::new() }
    }

    /// The store's revision up to which the index answers. Later runs must be scanned.
    pub(super) fn revision(&self) -> u64 {
        self.opened.as_ref().map_or(0, |opened| opened.revision)
    }

    /// Brings the index up to date, unless another process is doing so.
    pub fn sync(&mut self, source: &dyn RunSource, progress: &mut dyn FnMut(f64)) -> Result<()> {
        if self.opened.is_some() && source.revisions_since(self.revision())?.is_empty() {
            return Ok(());
        }
        let stamp = format!("{INDEX_VERSION} {}", source.id()?);
        let lock = self.lock();
        // An index ahead of its store means that the store was restored from a backup.
        let latest = source.revision()?;
        self.opened = open(&self.folder, &stamp).ok().filter(|opened| opened.revision <= latest);
        let pending = source.revisions_since(self.revision())?;
        // The lock is bound to a name so that it is held while writing.
        if !pending.is_empty()
            && let Some(_lock) = lock?
        {
            self.add(source, &pending, &stamp, progress)?;
            self.opened = Some(open(&self.folder, &stamp)?);
        }
        let live = self.opened.iter().flat_map(|opened| opened.searcher.segment_readers());
        let live: HashSet<SegmentId> = live.map(SegmentReader::segment_id).collect();
        self.vocabularies.retain(|(segment, _), _| live.contains(segment));
        Ok(())
    }

    /// Reads every byte of the index, if there is one, and changes nothing.
    pub fn verify(&self) -> Result<()> {
        let Ok(lock) = File::open(self.folder.join("writer.lock")) else { return self.verify_files() };
        // Files come and go while another process writes.
        if lock.try_lock_shared().is_ok() { self.verify_files() } else { Ok(()) }
    }

    fn verify_files(&self) -> Result<()> {
        if self.folder.join("meta.json").exists() {
            let index = Index::open_in_dir(&self.folder)?;
            index
                .searchable_segments()?
                .iter()
                .try_for_each(|segment| SegmentReader::open(segment).map(drop))?;
            ensure!(index.validate_checksum()?.is_empty(), "a checksum does not match");
        }
        Ok(())
    }

    /// Gives up on a damaged index, so that the next sync builds it anew.
    pub(super) fn discard(&mut self) {
        self.opened = None;
        if let Ok(Some(_lock)) = self.lock() {
            let _ = fs::remove_file(self.folder.join("meta.json"));
        }
    }

    fn lock(&self) -> Result<Option<File>> {
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.folder.join("writer.lock"))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    fn add(
        &self,
        source: &dyn RunSource,
        pending: &[(RunId, u64)],
        stamp: &str,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let index = match &self.opened {
            Some(opened) => opened.searcher.index().clone(),
            None => create(&self.folder)?,
        };
        let threads = rayon::current_num_threads().clamp(1, 4);
        let mut writer: IndexWriter = index.writer_with_num_threads(threads, WRITER_BYTES)?;
        let ids: Vec<RunId> = pending.iter().map(|(id, _)| *id).collect();
        let (mut done, mut queued_bytes) = (0, 0);
        while done < ids.len() {
            let runs = source.load_some(&ids[done..])?;
            let documents: Vec<_> = runs.par_iter().map(documents).collect();
            for (run, (documents, bytes)) in runs.iter().zip(documents) {
                if self.opened.is_some() {
                    writer.delete_term(Term::from_field_u64(RUN, run.summary.id.0));
                }
                documents.into_iter().try_for_each(|document| writer.add_document(document).map(drop))?;
                queued_bytes += bytes;
            }
            done += runs.len();
            if queued_bytes > COMMIT_BYTES || done == ids.len() {
                let mut commit = writer.prepare_commit()?;
                commit.set_payload(&format!("{stamp} {}", pending[done - 1].1));
                commit.commit()?;
                queued_bytes = 0;
            }
            progress(done as f64 / ids.len() as f64);
        }
        Ok(writer.wait_merging_threads()?)
    }

    /// The runs that the index holds but cannot answer for.
    pub(super) fn oversize_runs(&mut self) -> Result<StepsByRun> {
        self.find(&Probe::Tag(Pattern::new(OVERSIZE_TAG)))
    }

    pub(super) fn find(&mut self, probe: &Probe) -> Result<StepsByRun> {
        let mut found = StepsByRun::new();
        for segment in self.opened.iter().flat_map(|opened| opened.searcher.segment_readers()) {
            let documents = match probe {
                Probe::Text(part, text) => find_text(segment, &mut self.vocabularies, *part, text)?,
                Probe::Tag(pattern) => find_tag(segment, pattern)?,
                Probe::Regex(_) | Probe::Flow(_) => Vec::new(),
            };
            let (runs, steps) = (segment.fast_fields().u64("run")?, segment.fast_fields().u64("step")?);
            for document in documents.into_iter().filter(|document| !segment.is_deleted(*document)) {
                let (run, step) =
                    runs.first(document).zip(steps.first(document)).context("a document has no run")?;
                found.entry(Hash64(run)).or_default().push(usize::try_from(step)?);
            }
        }
        for steps in found.values_mut() {
            steps.sort_unstable();
            steps.dedup();
        }
        Ok(found)
    }
}

fn find_text(
    segment: &SegmentReader,
    vocabularies: &mut HashMap<(SegmentId, Part), Vocabulary>,
    only: Option<Part>,
    text: &str,
) -> Result<Vec<DocId>> {
    let mut documents = Vec::new();
    for part in Part::ALL.into_iter().filter(|part| only.is_none_or(|only| only == *part)) {
        let field = segment.inverted_index(field_of(part))?;
        let vocabulary = match vocabularies.entry((segment.segment_id(), part)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Vocabulary::of(&field)?),
        };
        documents.extend(literal::find(&field, vocabulary, text)?);
    }
    Ok(documents)
}

fn find_tag(segment: &SegmentReader, pattern: &Pattern) -> Result<Vec<DocId>> {
    let field = segment.inverted_index(TAGS)?;
    let mut tags = field.terms().stream()?;
    let mut matching = Vec::new();
    while tags.advance() {
        if pattern.matches(&String::from_utf8_lossy(tags.key())) {
            matching.push(tags.value().clone());
        }
    }
    literal::documents(&field, &matching)
}

fn open(folder: &Path, stamp: &str) -> Result<Opened> {
    let index = Index::open_in_dir(folder)?;
    index.tokenizers().register(TOKENIZER, ExactTokenizer::default());
    // The revision is read first: the reader may then be ahead of it, but never behind.
    let payload = index.load_metas()?.payload.unwrap_or_default();
    let revision =
        payload.strip_prefix(stamp).context("the index is of another version or store")?.trim().parse()?;
    // tantivy checks only the files in its own list, so without that list it would check none.
    ensure!(folder.join(".managed.json").exists(), "the index is incomplete");
    ensure!(
        !needs_checksum(folder, CHECKSUM_UP_TO_BYTES)? || index.validate_checksum()?.is_empty(),
        "the index is damaged"
    );
    let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
    Ok(Opened { searcher, revision })
}

/// A large index is read whole only if something wrote to a segment after the last commit.
fn needs_checksum(folder: &Path, small_bytes: u64) -> Result<bool> {
    let committed = fs::metadata(folder.join("meta.json"))?.modified()?;
    let segments =
        fs::read_dir(folder)?.flatten().filter(|file| is_segment(&file.file_name().to_string_lossy()));
    let files: Vec<fs::Metadata> = segments.filter_map(|file| file.metadata().ok()).collect();
    Ok(files.iter().map(fs::Metadata::len).sum::<u64>() <= small_bytes
        || files.iter().any(|file| file.modified().is_ok_and(|written| written > committed)))
}

fn is_segment(file_name: &str) -> bool {
    file_name.split('.').next().is_some_and(|stem| SegmentId::from_uuid_string(stem).is_ok())
}

fn create(folder: &Path) -> Result<Index> {
    // Only tantivy's own files go, in case the folder was someone else's before.
    for file in fs::read_dir(folder)?.flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if is_segment(&name) || name == "meta.json" || name == ".managed.json" {
            fs::remove_file(file.path())?;
        }
    }
    let settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
    let index = Index::builder().schema(schema()).settings(settings).create_in_dir(folder)?;
    index.tokenizers().register(TOKENIZER, ExactTokenizer::default());
    Ok(index)
}

/// A run's documents, and the size of their text.
fn documents(run: &Run) -> (Vec<TantivyDocument>, usize) {
    let mut bytes = 0;
    let document = |number: usize| {
        let mut document = TantivyDocument::new();
        document.add_u64(RUN, run.summary.id.0);
        document.add_u64(STEP, number as u64);
        for tag in number.checked_sub(1).into_iter().flat_map(|at| parts::tags(&run.steps[at])) {
            document.add_text(TAGS, tag);
        }
        for part in Part::ALL {
            let folded = parts::folded(run, number, part);
            if folded.len() > MAX_TOKEN_LEN && tokens(&folded).any(|(_, token)| token.len() > MAX_TOKEN_LEN) {
                document.add_text(TAGS, OVERSIZE_TAG);
            } else if !folded.is_empty() {
                bytes += folded.len();
                document.add_text(field_of(part), folded);
            }
        }
        document
    };
    let documents = (0..=run.steps.len()).map(document).collect();
    (documents, bytes)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn a_large_index_is_checked_once_a_segment_is_newer_than_its_commit() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, second: u64| {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        };
        let segment = format!("{}.pos", SegmentId::generate_random().uuid_string());
        write(&segment, 1);
        write("meta.json", 2);
        write("writer.lock", 3);
        assert!(needs_checksum(folder.path(), 10).unwrap());
        assert!(!needs_checksum(folder.path(), 9).unwrap());
        write(&segment, 3);
        assert!(needs_checksum(folder.path(), 9).unwrap());
    }
}

//! Adds runs to the index. A commit names the store's revision, so that writing resumes from there.

use std::fs::{self, File};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::index::SegmentId;
use tantivy::indexer::{LogMergePolicy, NoMergePolicy};
use tantivy::query::{BooleanQuery, RangeQuery, TermSetQuery};
use tantivy::{Index, IndexSettings, IndexWriter, SegmentReader, Term};

use super::RunSource;
use super::directory::IndexDirectory;
use super::documents::{self, COMMIT, Documents, RUN};
use super::drafting::Drafting;
use super::vocabulary::{self, Vocabulary};
use crate::model::{Run, RunId};
use crate::store::StoreMoment;

/// The least that tantivy accepts. It never takes this memory, since it is handed whole segments.
const WRITER_BYTES: usize = 15_000_000;
/// The drafts are written once they need this much memory. Until then, a search has to scan their runs.
const COMMIT_BYTES: usize = 300 << 20;
/// Merging larger segments would cost an import more than it saves a search.
const MERGE_UP_TO_STEPS: usize = 10_000;

/// Runs that were just stored, and so need not be derived again.
#[derive(Default)]
pub struct FreshRuns<'a> {
    /// The store's revision before these runs were written.
    pub after: u64,
    pub runs: FxHashMap<RunId, &'a Run>,
}

pub struct Writer {
    writer: IndexWriter,
    drafting: Drafting,
    folder: PathBuf,
    stamp: String,
    /// Every run written up to this moment of the store has been added.
    moment: StoreMoment,
    /// The runs that were added since the last commit.
    uncommitted: FxHashSet<RunId>,
    /// The last batch, which counts as added but reaches the drafts only in `release`.
    held: Vec<Documents>,
    /// The runs committed so far, if the index started empty. Other runs then have no old documents to delete.
    added: Option<FxHashSet<RunId>>,
    /// Declared last, so that it is dropped last.
    _lock: File,
}

impl Writer {
    /// Resumes an index from its moment, or creates a new one.
    pub fn start(
        folder: &Path,
        stamp: String,
        resumed: Option<(Index, StoreMoment)>,
        lock: File,
    ) -> Result<Self> {
        let added = resumed.is_none().then(FxHashSet::default);
        let (index, moment) =
            resumed.map_or_else(|| anyhow::Ok((create(folder)?, StoreMoment::default())), Ok)?;
        let writer = index.writer_with_num_threads(1, WRITER_BYTES)?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(MERGE_UP_TO_STEPS);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self {
            writer,
            drafting: Drafting::default(),
            folder: folder.into(),
            stamp,
            moment,
            uncommitted: FxHashSet::default(),
            held: Vec::new(),
            added,
            _lock: lock,
        })
    }

    /// Adds all that the store has written since the last call.
    pub fn catch_up(
        &mut self,
        source: &dyn RunSource,
        fresh: &FreshRuns<'_>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let (ids, revisions): (Vec<RunId>, Vec<u64>) =
            source.revisions_since(self.moment.revision)?.into_iter().unzip();
        // Any other write to the store may have changed one of the fresh runs.
        let is_current = source.revision()? == fresh.after + fresh.runs.len() as u64;
        let mut done = 0;
        while done < ids.len() {
            let is_fresh = is_current && revisions[done] > fresh.after;
            let candidates = if is_fresh { &ids[done..] } else { &[] };
            let ready: Vec<_> = candidates.iter().map_while(|id| fresh.runs.get_key_value(id)).collect();
            let batch: Vec<Documents> = if ready.is_empty() {
                let runs = source.load_some(&ids[done..])?;
                runs.into_par_iter().map(|run| Documents::of(run.summary.id, &run)).collect()
            } else {
                ready.par_iter().map(|(id, run)| Documents::of(**id, run)).collect()
            };
            done += batch.len();
            self.release()?;
            // A commit can replace only the documents of earlier commits.
            let is_repeated = batch.iter().any(|documents| self.uncommitted.contains(&documents.run));
            if is_repeated || self.drafting.bytes() > COMMIT_BYTES {
                self.commit()?;
            }
            self.uncommitted.extend(batch.iter().map(|documents| documents.run));
            self.held = batch;
            self.moment = source.moment_at(revisions[done - 1])?;
            progress(done as f64 / ids.len() as f64);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.uncommitted.is_empty() {
            self.commit()?;
        }
        let index = self.writer.index().clone();
        self.writer.wait_merging_threads()?;
        write_vocabularies(&index, &self.folder)
    }

    /// Like `finish`, but rewrites segments with deletions, since a deletion leaves the words on disk.
    pub fn finish_and_wipe(mut self) -> Result<()> {
        self.commit()?;
        let index = self.writer.index().clone();
        self.writer.wait_merging_threads()?;
        let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_BYTES)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        let segments = index.searchable_segment_metas()?.into_iter();
        let with_deletes: Vec<SegmentId> =
            segments.filter(|meta| meta.has_deletes()).map(|meta| meta.id()).collect();
        for segment in with_deletes {
            writer.merge(&[segment]).wait()?;
        }
        writer.garbage_collect_files().wait()?;
        writer.wait_merging_threads()?;
        write_vocabularies(&index, &self.folder)
    }

    /// Starts to add the last batch to the drafts, on other threads.
    pub fn release(&mut self) -> Result<()> {
        self.drafting.add(std::mem::take(&mut self.held))
    }

    fn commit(&mut self) -> Result<()> {
        self.release()?;
        let (index, revision) = (self.writer.index(), self.moment.revision);
        let drafts = self.drafting.take()?.into_par_iter();
        for segment in drafts.map(|draft| draft.write(index, revision)).collect::<Result<Vec<_>>>()? {
            self.writer.add_segment(segment)?;
        }
        let is_old = |run: &RunId| self.added.as_mut().is_none_or(|added| !added.insert(*run));
        let old =
            self.uncommitted.drain().filter(is_old).map(|run| Term::from_field_text(RUN, &run.to_string()));
        let old = Vec::from_iter(old);
        if !old.is_empty() {
            let now = Term::from_field_u64(index.schema().get_field(COMMIT)?, revision);
            let earlier = RangeQuery::new(Bound::Unbounded, Bound::Excluded(now));
            let both = BooleanQuery::intersection(vec![Box::new(TermSetQuery::new(old)), Box::new(earlier)]);
            self.writer.delete_query(Box::new(both))?;
        }
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&format!("{} {}", self.stamp, serde_json::to_string(&self.moment)?));
        commit.commit()?;

        // This fails if a merge removes a segment meanwhile; `finish` writes what is missing.
        let _ = write_vocabularies(self.writer.index(), &self.folder);
        Ok(())
    }
}

/// Gives each segment its vocabulary, and deletes those of segments that are gone.
fn write_vocabularies(index: &Index, folder: &Path) -> Result<()> {
    let segments = index.searchable_segments()?.into_iter();
    let mut missing: FxHashMap<String, _> =
        segments.map(|segment| (vocabulary::file_name(segment.id()), segment)).collect();
    for file in fs::read_dir(folder)?.flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if name.starts_with(vocabulary::FILE_PREFIX) && missing.remove(&name).is_none() {
            let _ = fs::remove_file(file.path());
        }
    }
    missing
        .par_iter()
        .try_for_each(|(_, segment)| Vocabulary::open(folder, &SegmentReader::open(segment)?).map(drop))
}

pub fn segment_of(file_name: &str) -> Option<SegmentId> {
    SegmentId::from_uuid_string(file_name.split('.').next()?).ok()
}

fn create(folder: &Path) -> Result<Index> {
    // Delete only tantivy's own files, in case the folder holds anything else.
    for file in fs::read_dir(folder)?.flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if segment_of(&name).is_some() || name == "meta.json" || name == ".managed.json" {
            fs::remove_file(file.path())?;
        }
    }
    let settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
    let builder = Index::builder().schema(documents::schema()).settings(settings);
    Ok(builder.open_or_create(IndexDirectory::open(folder)?)?)
}

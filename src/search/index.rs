//! Opens and updates the tantivy index. The index is a cache, and is rebuilt whenever it may be wrong.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tantivy::index::SegmentId;
use tantivy::{Index, ReloadPolicy, SegmentReader};

use super::RunSource;
use super::directory::IndexDirectory;

use super::lookup::Lookup;

use super::writer::{FreshRuns, Writer, segment_of};
use crate::store::{StoreMoment, create_folder, follow_workspace};

/// Raise this when the schema, the tokens or the searched texts change.
const INDEX_VERSION: u32 = 11;
/// Reading every byte at each start would make a larger index slow to open.
const CHECKSUM_UP_TO_BYTES: u64 = 64 << 20;

pub struct SearchIndex {
    folder: PathBuf,
    opened: Option<Opened>,
    /// Kept between the batches of an import.
    writer: Option<Writer>,
}

struct Opened {
    lookup: Lookup,
    /// Every run written up to this moment of the store is in the index.
    moment: StoreMoment,
}

impl SearchIndex {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: None, writer: None }
    }

    /// The store's revision up to which the index answers. Later runs must be scanned.
    pub(super) fn revision(&self) -> u64 {
        self.opened.as_ref().map_or(0, |opened| opened.moment.revision)
    }

    pub(super) fn lookup(&self) -> Option<&Lookup> {
        self.opened.as_ref().map(|opened| &opened.lookup)
    }

    /// Brings the index up to date, unless another process is doing so.
    pub fn sync(&mut self, source: &dyn RunSource, progress: &mut dyn FnMut(f64)) -> Result<()> {
        if let Some(mut writer) = self.take_writer(source)? {
            writer.catch_up(source, &FreshRuns::default(), progress)?;
            writer.finish()?;
            self.opened = Some(open(&self.folder, source)?);
        }
        Ok(())
    }

    /// Like `sync`, but waits for other processes, and erases the text of removed runs from every file.
    pub fn wipe(&mut self, source: &dyn RunSource) -> Result<()> {
        (self.writer, self.opened) = (None, None);
        let lock = self.lock_file()?;
        lock.lock()?;
        let (stamp, opened) = (stamp(source)?, open(&self.folder, source).ok());
        let resumed = opened.map(|opened| (opened.lookup.searcher.index().clone(), opened.moment));
        let mut writer = Writer::start(&self.folder, stamp, resumed, lock)?;
        writer.catch_up(source, &FreshRuns::default(), &mut |_| {})?;
        writer.finish_and_wipe()
    }

    /// Like `sync`, for one batch of an import. The runs may not be searchable until `sync` is called.
    pub fn feed(&mut self, source: &dyn RunSource, fresh: &FreshRuns<'_>) -> Result<()> {
        if let Some(mut writer) = self.take_writer(source)? {
            writer.catch_up(source, fresh, &mut |_| {})?;
            self.writer = Some(writer);
        }
        Ok(())
    }

    /// Starts indexing the last batch from `feed`. An import calls this before its single-threaded writes.
    pub fn use_idle_cores(&mut self) {
        // After a failure, the next writer starts from the last commit.
        self.writer.take_if(|writer| writer.release().is_err());
    }

    /// Releases the write lock, for when `feed` will not be followed by `sync`.
    pub fn abandon(&mut self) {
        self.writer = None;
    }

    /// `None` if there is nothing to write, or another process is writing.
    fn take_writer(&mut self, source: &dyn RunSource) -> Result<Option<Writer>> {
        self.opened.take_if(|opened| source.follows(opened.moment).is_ok_and(|follows| !follows));
        if self.writer.is_some()
            || (self.opened.is_some() && source.revisions_since(self.revision())?.is_empty())
        {
            return Ok(self.writer.take());
        }
        let stamp = stamp(source)?;
        let lock = self.lock();
        self.opened = open(&self.folder, source).ok();
        if source.revisions_since(self.revision())?.is_empty() {
            return Ok(None);
        }
        let resumed =
            self.opened.as_ref().map(|opened| (opened.lookup.searcher.index().clone(), opened.moment));
        lock?.map(|lock| Writer::start(&self.folder, stamp, resumed, lock)).transpose()
    }

    /// Reads every byte of the index, if there is one, and changes nothing.
    pub fn verify(&self) -> Result<()> {
        let Ok(lock) = File::open(self.folder.join("writer.lock")) else { return self.verify_files() };
        // Files come and go while another process writes.
        if lock.try_lock_shared().is_ok() { self.verify_files() } else { Ok(()) }
    }

    fn verify_files(&self) -> Result<()> {
        if self.folder.join("meta.json").exists() {
            let index = Index::open(IndexDirectory::open(&self.folder)?)?;
            for segment in index.searchable_segments()? {
                SegmentReader::open(&segment)?;
            }
            ensure!(index.validate_checksum()?.is_empty(), "a checksum does not match");
        }
        Ok(())
    }

    /// Drops a damaged index, so that the next sync rebuilds it.
    pub(super) fn discard(&mut self) {
        self.opened = None;
        if let Ok(Some(_lock)) = self.lock() {
            let _ = fs::remove_file(self.folder.join("meta.json"));
        }
    }

    fn lock(&self) -> Result<Option<File>> {
        let file = self.lock_file()?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    fn lock_file(&self) -> Result<File> {
        create_folder(&self.folder)?;
        let path = self.folder.join("writer.lock");
        Ok(File::create(&path).inspect(|_| follow_workspace(&path))?)
    }
}

fn stamp(source: &dyn RunSource) -> Result<String> {
    Ok(format!("{INDEX_VERSION} {}", source.id()?))
}

fn open(folder: &Path, source: &dyn RunSource) -> Result<Opened> {
    let index = Index::open(IndexDirectory::open(folder)?)?;

    // The revision is read first: the reader may then be ahead of it, but never behind.
    let metas = index.load_metas()?;
    let payload = metas.payload.unwrap_or_default();
    let moment = payload.strip_prefix(&stamp(source)?).context("the index is of another version or store")?;
    let moment = serde_json::from_str(moment)?;
    ensure!(source.follows(moment)?, "the store was restored from a backup");
    // tantivy checks only the files in its own list, so without that list it would check none.
    ensure!(folder.join(".managed.json").exists(), "the index is incomplete");
    let segments: Vec<SegmentId> = metas.segments.iter().map(|segment| segment.id()).collect();
    if needs_checksum(folder, &segments, CHECKSUM_UP_TO_BYTES)? {
        ensure!(index.validate_checksum()?.is_empty(), "the index is damaged");
    }
    let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
    Ok(Opened { lookup: Lookup::new(searcher, folder.into()), moment })
}

/// Whether to verify checksums. A large index needs that only if a segment changed after the last commit.
fn needs_checksum(folder: &Path, segments: &[SegmentId], small_bytes: u64) -> Result<bool> {
    let committed = fs::metadata(folder.join("meta.json"))?.modified()?;
    let is_committed = |name: &str| segment_of(name).is_some_and(|segment| segments.contains(&segment));
    let files =
        fs::read_dir(folder)?.flatten().filter(|file| is_committed(&file.file_name().to_string_lossy()));
    let files: Vec<fs::Metadata> = files.filter_map(|file| file.metadata().ok()).collect();
    Ok(files.iter().map(fs::Metadata::len).sum::<u64>() <= small_bytes
        || files.iter().any(|file| file.modified().is_ok_and(|written| written > committed)))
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
        let ids = [SegmentId::generate_random()];
        let segment = format!("{}.pos", ids[0].uuid_string());
        write(&segment, 1);
        write("meta.json", 2);
        write(&format!("{}.pos", SegmentId::generate_random().uuid_string()), 3);
        assert!(needs_checksum(folder.path(), &ids, 10).unwrap());
        assert!(!needs_checksum(folder.path(), &ids, 9).unwrap());
        write(&segment, 3);
        assert!(needs_checksum(folder.path(), &ids, 9).unwrap());
    }
}

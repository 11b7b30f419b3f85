//! A source sees its files through this module, whether they lie on disk or in one archive.
//!
//! A member's path is the archive's path followed by its name, so formats treat both alike.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tempfile::TempPath;

use super::archive::Members;
use super::dependencies::{Dependency, DependencyLog};
use super::inflate::{self, peek};
use super::parquet::{self, ParquetRows};
use super::remarks::Remarks;
use super::rows::Rows;
use super::{json, paths};
use crate::model::Row;
use crate::text::Encoding;

#[derive(Clone)]
pub struct Files {
    storage: Storage,
    pub encoding: Encoding,
}

#[derive(Clone)]
enum Storage {
    /// What is asked of the disk goes into the log, if there is one.
    Disk(Option<Arc<DependencyLog>>),
    Archive(Arc<Members>),
}

/// Readers that must seek get the file itself, or a scratch copy that lasts as long as this value does.
pub struct Seekable {
    pub path: PathBuf,
    _copy: Option<TempPath>,
}

impl Files {
    pub const DISK: Self = Self::on_disk(None, Encoding::UTF_8);

    pub const fn on_disk(log: Option<Arc<DependencyLog>>, encoding: Encoding) -> Self {
        Self { storage: Storage::Disk(log), encoding }
    }

    pub fn in_archive(members: Members, encoding: Encoding) -> Self {
        Self { storage: Storage::Archive(Arc::new(members)), encoding }
    }

    pub fn without_log(&self) -> Self {
        if self.is_disk() { Self::on_disk(None, self.encoding) } else { self.clone() }
    }

    pub fn is_disk(&self) -> bool {
        matches!(self.storage, Storage::Disk(_))
    }

    pub fn log(&self) -> Option<&DependencyLog> {
        if let Storage::Disk(log) = &self.storage { log.as_deref() } else { None }
    }

    pub fn depend_on(&self, dependency: Dependency) {
        if let Some(log) = self.log() {
            log.add(dependency, Dependency::stamp);
        }
    }

    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        self.depend_on(Dependency::File(path.into()));
        match &self.storage {
            Storage::Disk(_) => Ok(Box::new(File::open(path)?)),
            Storage::Archive(members) => members.get(path).ok_or(io::ErrorKind::NotFound)?.open(),
        }
    }

    /// Opens a file with gzip or zstd undone.
    pub fn open(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        inflate::decompressed(self.open_raw(path)?)
    }

    pub fn head(&self, path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
        Ok(peek(self.open(path)?, bytes)?.0)
    }

    pub fn text(&self, path: &Path) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.open(path)?.read_to_end(&mut bytes)?;
        self.encoding.decode(&bytes).map_err(|_| io::Error::other(self.encoding.misfit()))
    }

    pub fn seekable(&self, path: &Path) -> io::Result<Seekable> {
        let (head, _) = peek(self.open_raw(path)?, inflate::MAGIC_BYTES)?;
        if self.is_disk() && !inflate::is_compressed(&head) {
            return Ok(Seekable { path: path.into(), _copy: None });
        }
        let mut copy = tempfile::NamedTempFile::new()?;
        io::copy(&mut self.open(path)?, &mut copy)?;
        Ok(Seekable { path: copy.path().into(), _copy: Some(copy.into_temp_path()) })
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.depend_on(Dependency::File(path.into()));
        match &self.storage {
            Storage::Disk(_) => path.is_file(),
            Storage::Archive(members) => members.contains_key(path),
        }
    }

    /// Lists the files up to `depth` levels below a folder, sorted by name. Links are not followed.
    pub fn below(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        self.depend_on(Dependency::Listing(folder.into(), depth));
        match &self.storage {
            Storage::Disk(_) => paths::files_below(folder, depth),
            Storage::Archive(members) => {
                let later = members.range(folder.to_path_buf()..).map(|(path, _)| path);
                let levels = 1 + folder.iter().count()..=depth.saturating_add(folder.iter().count());
                let within = later.take_while(|path| path.starts_with(folder));
                within.filter(|path| levels.contains(&path.iter().count())).cloned().collect()
            }
        }
    }

    /// Resolves the links and `..` in a path, if something is there.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        if self.is_disk() {
            self.depend_on(Dependency::Target(path.into()));
            return path.canonicalize().ok();
        }
        let mut resolved = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(component);
            }
        }
        self.is_file(&resolved).then_some(resolved)
    }

    pub fn open_rows(&self, path: &Path) -> io::Result<Rows> {
        let (magic, source) = peek(self.open(path)?, parquet::MAGIC.len() as u64)?;
        if magic == parquet::MAGIC {
            return Ok(Rows::of_parquet(path, ParquetRows::open(File::open(&self.seekable(path)?.path)?)?));
        }
        Ok(Rows::of_text(path, source, self.encoding, !paths::has_ending(path, &json::ENDINGS)))
    }

    /// Gives every row of a file that parses.
    pub fn rows(&self, path: &Path, remarks: &mut Remarks) -> Vec<Row> {
        self.lists(path, remarks).into_iter().flatten().collect()
    }

    /// Gives the same rows, but keeps the lists apart where a file holds one after another.
    pub fn lists(&self, path: &Path, remarks: &mut Remarks) -> Vec<Vec<Row>> {
        remarks.check(path, self.open_rows(path)).map(|rows| rows.into_lists(remarks)).unwrap_or_default()
    }

    /// Gives the first answer that a row gives. Faults are left for whoever reads the file in full.
    pub fn find_in_rows<T>(&self, path: &Path, answer: impl Fn(Row) -> Option<T>) -> Option<T> {
        let (mut rows, remarks) = (self.open_rows(path).ok()?, &mut Remarks::default());
        loop {
            let raw = rows.next_raw(remarks)?;
            if let Some(found) = json::parse(raw, path, remarks).and_then(&answer) {
                return Some(found);
            }
        }
    }
}

//! The files that a source can see: those on disk, or the members of one archive.
//!
//! A member's path is the archive's path followed by its name, so formats treat both alike.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tempfile::TempPath;
use walkdir::WalkDir;

use super::archive::Members;
use super::rows::Rows;
use super::trail::{Look, Trail};
use super::{Remarks, inflate};
use crate::model::{Problem, Row};
use crate::text::Encoding;

#[derive(Clone)]
pub struct Files {
    place: Place,
    pub encoding: Encoding,
}

#[derive(Clone)]
enum Place {
    /// With the trail of the source that is being read.
    Disk(Option<Trail>),
    Archive(Arc<Members>),
}

/// A file for readers that must seek. A scratch copy lasts as long as this does.
pub enum Seekable {
    InPlace(PathBuf),
    Copy(TempPath),
}

impl Seekable {
    pub fn path(&self) -> &Path {
        match self {
            Self::InPlace(path) => path,
            Self::Copy(path) => path,
        }
    }
}

impl Files {
    pub const DISK: Self = Self::on_disk(None, Encoding::UTF_8);

    pub const fn on_disk(trail: Option<Trail>, encoding: Encoding) -> Self {
        Self { place: Place::Disk(trail), encoding }
    }

    pub fn in_archive(members: Members, encoding: Encoding) -> Self {
        Self { place: Place::Archive(Arc::new(members)), encoding }
    }

    pub fn is_disk(&self) -> bool {
        matches!(self.place, Place::Disk(_))
    }

    pub fn trail(&self) -> Option<&Trail> {
        if let Place::Disk(trail) = &self.place { trail.as_ref() } else { None }
    }

    pub fn record(&self, look: impl FnOnce() -> Look) {
        if let Some(trail) = self.trail() {
            trail.add(look(), Look::take);
        }
    }

    fn open_raw(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        self.record(|| Look::File(path.into()));
        match &self.place {
            Place::Disk(_) => Ok(Box::new(File::open(path)?)),
            Place::Archive(members) => members.get(path).ok_or(io::ErrorKind::NotFound)?.open(),
        }
    }

    /// The content, with gzip or zstd undone.
    pub fn open(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        let (head, whole) = peek(self.open_raw(path)?, inflate::MAGIC_BYTES)?;
        inflate::by_magic(&head, whole)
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
            return Ok(Seekable::InPlace(path.into()));
        }
        let mut copy = tempfile::NamedTempFile::new()?;
        io::copy(&mut self.open(path)?, &mut copy)?;
        Ok(Seekable::Copy(copy.into_temp_path()))
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.record(|| Look::File(path.into()));
        match &self.place {
            Place::Disk(_) => path.is_file(),
            Place::Archive(members) => members.contains_key(path),
        }
    }

    /// The files up to `depth` levels below a folder, by name. Links are not followed.
    pub fn below(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        self.record(|| Look::Names(folder.into(), depth));
        match &self.place {
            Place::Disk(_) => {
                let entries = WalkDir::new(folder).min_depth(1).max_depth(depth).sort_by_file_name();
                let files = entries.into_iter().flatten().filter(|entry| entry.file_type().is_file());
                files.map(walkdir::DirEntry::into_path).collect()
            }
            Place::Archive(members) => {
                let paths = members.range(folder.to_path_buf()..).map(|(path, _)| path);
                let levels =
                    paths.map_while(|path| Some((path, path.strip_prefix(folder).ok()?.iter().count())));
                levels
                    .filter(|(_, level)| (1..=depth).contains(level))
                    .map(|(path, _)| path.clone())
                    .collect()
            }
        }
    }

    /// The path with its links and `..` resolved, if something is there.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        if self.is_disk() {
            self.record(|| Look::Target(path.into()));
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

    /// Every row of a file that parses.
    pub fn rows(&self, path: &Path, remarks: &mut Remarks) -> Vec<Row> {
        self.lists(path, remarks).into_iter().flatten().collect()
    }

    /// The same, with the items of each list kept apart where a file holds one list after another.
    pub fn lists(&self, path: &Path, remarks: &mut Remarks) -> Vec<Vec<Row>> {
        match Rows::open(self, path) {
            Ok(rows) => rows.into_lists(path, remarks),
            Err(error) => {
                remarks.problems.push(Problem::new(path, None, error));
                Vec::new()
            }
        }
    }

    /// The first answer that a row gives. Faults are left for whoever reads the file in full.
    pub fn find_in_rows<T>(&self, path: &Path, answer: impl Fn(Row) -> Option<T>) -> Option<T> {
        let (mut rows, remarks) = (Rows::open(self, path).ok()?, &mut Remarks::default());
        loop {
            let raw = rows.next_raw(path, remarks)?;
            if let Some(found) = super::json::parse(raw, path, remarks).and_then(&answer) {
                return Some(found);
            }
        }
    }
}

/// The first bytes of a stream, and the stream from its start.
pub fn peek(mut source: Box<dyn Read>, bytes: u64) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    source.by_ref().take(bytes).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}

/// Whether a file, or the archive that held it, is still there.
pub fn source_exists(path: &Path) -> bool {
    path.is_absolute() && (path.exists() || path.ancestors().any(Path::is_file))
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether any of a name's endings is among these: `a.jsonl.gz` has two.
pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    file_name(path).to_lowercase().split('.').skip(1).any(|ending| endings.contains(&ending))
}

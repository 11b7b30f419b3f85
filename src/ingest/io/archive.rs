//! Lists the members of zip and tar archives, and opens them one by one. No name in an
//! archive ever becomes a file on disk.
//!
//! A zip is read where it lies. A tar or a pipe can be read only once and in order, so its members go,
//! compressed, into one nameless scratch file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use zip::result::ZipResult;
use zip::{CompressionMethod, ZipArchive};

use super::inflate;
use super::remarks::Remarks;
use crate::error::Error;

const SCRATCH_COMPRESSION: i32 = 1;
/// Traces shrink some 5 to 20 times, so a pack that grows far more is a zip bomb.
const MAX_PACK_RATIO: u64 = 200;
/// Up to this size, a pack may have any ratio.
const FREE_PACK_BYTES: u64 = 64 << 20;

pub type Members = BTreeMap<PathBuf, ArchivedFile>;

pub struct ArchivedFile {
    stored: Slice,
    method: CompressionMethod,
    checksum: Option<u32>,
    pub bytes: u64,
}

impl ArchivedFile {
    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        let stored = self.stored.clone();
        // The zip crate's own readers borrow their archive, and stop after one zstd frame.
        let content: Box<dyn Read> = match self.method {
            CompressionMethod::Stored => Box::new(stored),
            CompressionMethod::Deflated => Box::new(flate2::read::DeflateDecoder::new(stored)),
            CompressionMethod::Zstd => Box::new(zstd::Decoder::new(stored)?),
            other => {
                Err(io::Error::other(format!("it is packed as {other}; only deflate and zstd are read")))?
            }
        };
        let content = content.take(self.bytes);
        Ok(match self.checksum {
            Some(expected) => Box::new(Checked { content: flate2::CrcReader::new(content), expected }),
            None => Box::new(content),
        })
    }
}

/// An archive may unpack to this many more bytes, the archives within it included.
pub struct Allowance(u64);

impl Allowance {
    pub fn for_size(bytes: u64) -> Self {
        Self(inflate::FREE_BYTES.max(bytes.saturating_mul(inflate::MAX_RATIO)))
    }

    fn spend(&mut self, bytes: u64) -> io::Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(inflate::too_large)?;
        Ok(())
    }
}

struct ZipEntry {
    name: String,
    is_encrypted: bool,
    is_link: bool,
    bytes: u64,
    /// Folders and links have no content.
    content: Option<ArchivedFile>,
}

fn zip_entries(file: File) -> ZipResult<Vec<ZipEntry>> {
    let shared = Arc::new(Mutex::new(file.try_clone()?));
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let (bytes, method, checksum) = (entry.size(), entry.compression(), Some(entry.crc32()));
        let member = |start: u64| {
            let end = start.saturating_add(entry.compressed_size());
            ArchivedFile { stored: Slice { file: Arc::clone(&shared), start, end }, method, checksum, bytes }
        };
        let content = if entry.is_file() { entry.data_start().map(member) } else { None };
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let (is_encrypted, is_link) = (entry.encrypted(), entry.is_symlink());
        entries.push(ZipEntry { name, is_encrypted, is_link, bytes, content });
    }
    Ok(entries)
}

/// Of two members with one name, the later counts.
pub fn zip(file: File, path: &Path, allowance: &mut Allowance, remarks: &mut Remarks) -> Result<Members> {
    let mut members = Members::new();
    for entry in zip_entries(file).context("this zip archive is damaged or cut short")? {
        ensure!(!entry.is_encrypted, Error::usage("this zip archive has a password", "unpack it first"));
        allowance.spend(entry.bytes)?;
        let Some(member) = entry.content else { continue };
        members.extend(member_path(path, &entry.name, remarks).map(|path| (path, member)));
    }
    Ok(members)
}

/// A packed queue is a zip too. Unlike an import, it is refused whole if anything in it is amiss.
pub struct Archive(BTreeMap<String, ArchivedFile>);

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let (packed, mut unpacked, mut members) = (file.metadata()?.len(), 0_u64, BTreeMap::new());
        let entries =
            zip_entries(file).map_err(|error| anyhow!("it is no zip file, or is cut short ({error})"))?;
        for ZipEntry { name, is_link, bytes, content, .. } in entries {
            ensure!(!points_outside(&name) && !is_link, "its member `{name}` points outside it");
            ensure!(bytes <= 1 << 30, "its member `{name}` is larger than 1 GiB");
            unpacked = unpacked.saturating_add(bytes);
            members.extend(content.map(|member| (name, member)));
        }
        ensure!(
            unpacked <= FREE_PACK_BYTES.max(packed.saturating_mul(MAX_PACK_RATIO)),
            "it would grow from {packed} to {unpacked} bytes, more than {MAX_PACK_RATIO} times, like a zip bomb"
        );
        Ok(Self(members))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn read_text(&self, name: &str) -> Result<String> {
        String::from_utf8(self.read(name)?).with_context(|| format!("{name} is damaged"))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let member = self.0.get(name).with_context(|| format!("it holds no {name}"))?;
        let mut bytes = Vec::new();
        let read = member.open().and_then(|mut content| content.read_to_end(&mut bytes));
        read.with_context(|| format!("{name} is damaged"))?;
        Ok(bytes)
    }
}

/// A tar that breaks off gives the members before the break, and a problem.
pub fn tar(
    source: Box<dyn Read>,
    path: &Path,
    allowance: &mut Allowance,
    remarks: &mut Remarks,
) -> Result<Members> {
    let (scratch, mut members) = (Scratch::new()?, Members::new());
    let mut archive = tar::Archive::new(source);
    let read = archive.entries()?.try_for_each(|entry| {
        let mut entry = entry?;
        allowance.spend(entry.size())?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let kind = entry.header().entry_type();
        if kind.is_symlink() || kind.is_hard_link() {
            remarks.warn(path, None, format!("`{name}` is a link, so it was not read"));
        } else if let Some(path) = kind.is_file().then(|| member_path(path, &name, remarks)).flatten() {
            members.insert(path, scratch.add(&mut entry)?);
        }
        io::Result::Ok(())
    });
    // The checksum of a compressed tar lies after its last member.
    if let Err(error) = read.and_then(|()| io::copy(&mut archive.into_inner(), &mut io::sink())) {
        remarks.problem(path, None, format!("this archive was not read to its end: {error}"));
    }
    Ok(members)
}

/// Keeps a stream as an archive of one member, so that it can be read more than once.
pub fn pipe(mut source: impl Read, name: &Path) -> io::Result<Members> {
    Ok(Members::from([(name.into(), Scratch::new()?.add(&mut source)?)]))
}

fn points_outside(name: &str) -> bool {
    let has_drive = name.get(1..).is_some_and(|rest| rest.starts_with(":/") || rest.starts_with(":\\"));
    name.starts_with(['/', '\\']) || has_drive || name.split(['/', '\\']).any(|piece| piece == "..")
}

fn member_path(archive: &Path, name: &str, remarks: &mut Remarks) -> Option<PathBuf> {
    if points_outside(name) {
        let message = format!("the member `{name}` points outside the archive, so it was not read");
        remarks.problem(archive, None, message);
        return None;
    }
    let pieces = name.split(['/', '\\']).filter(|piece| !matches!(*piece, "" | "."));
    Some(archive.join(pieces.collect::<PathBuf>()))
}

struct Scratch(Arc<Mutex<File>>);

impl Scratch {
    fn new() -> io::Result<Self> {
        Ok(Self(Arc::new(Mutex::new(tempfile::tempfile()?))))
    }

    fn add(&self, content: &mut dyn Read) -> io::Result<ArchivedFile> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = file.seek(SeekFrom::End(0))?;
        let mut encoder = zstd::Encoder::new(&mut *file, SCRATCH_COMPRESSION)?;
        let bytes = io::copy(content, &mut encoder)?;
        let end = encoder.finish()?.stream_position()?;
        let stored = Slice { file: Arc::clone(&self.0), start, end };
        Ok(ArchivedFile { stored, method: CompressionMethod::Zstd, checksum: None, bytes })
    }
}

/// A slice is a stretch of a file that several threads read.
#[derive(Clone)]
struct Slice {
    file: Arc<Mutex<File>>,
    start: u64,
    end: u64,
}

impl Read for Slice {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start))?;
        let count = file.by_ref().take(self.end - self.start).read(buffer)?;
        self.start += count as u64;
        Ok(count)
    }
}

struct Checked<R> {
    content: flate2::CrcReader<R>,
    expected: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        if count == 0 && !buffer.is_empty() && self.content.crc().sum() != self.expected {
            return Err(io::Error::other("this member of the archive is damaged: its checksum is wrong"));
        }
        Ok(count)
    }
}

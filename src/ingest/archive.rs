//! Lists the members of zip and tar archives, and opens them one by one. No name in an archive ever
//! becomes a file on disk.
//!
//! A zip is read in place. A tar or a pipe can be read only once and in order, so its members go,
//! compressed, into one nameless scratch file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use zip::{CompressionMethod, ZipArchive};

use super::{Remarks, inflate};
use crate::model::Problem;

const SCRATCH_COMPRESSION: i32 = 1;

pub type Members = BTreeMap<PathBuf, Member>;

pub struct Member {
    stored: Slice,
    method: CompressionMethod,
    checksum: Option<u32>,
    pub bytes: u64,
}

impl Member {
    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        let stored = self.stored.clone();
        // The zip crate's own readers borrow their archive, and stop after one zstd frame.
        let content: Box<dyn Read> = match self.method {
            CompressionMethod::Stored => Box::new(stored),
            CompressionMethod::Deflated => Box::new(flate2::read::DeflateDecoder::new(stored)),
            CompressionMethod::Zstd => Box::new(zstd::Decoder::new(stored)?),
            other => {
                return Err(io::Error::other(format!(
                    "it is packed as {other}; only deflate and zstd are read"
                )));
            }
        };
        let content = content.take(self.bytes);
        Ok(match self.checksum {
            Some(expected) => Box::new(Checked { content: flate2::CrcReader::new(content), expected }),
            None => Box::new(content),
        })
    }
}

/// How many more bytes an archive may unpack to, those within it included.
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

/// Of two members with one name, the later counts.
pub fn zip(file: File, path: &Path, allowance: &mut Allowance, remarks: &mut Remarks) -> Result<Members> {
    let shared = Arc::new(Mutex::new(file.try_clone()?));
    let mut archive =
        ZipArchive::new(BufReader::new(file)).context("this zip archive is damaged or cut short")?;
    let mut members = Members::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).context("this zip archive is damaged")?;
        ensure!(!entry.encrypted(), "this zip archive has a password: unpack it first");
        allowance.spend(entry.size())?;
        let name = String::from_utf8_lossy(entry.name_raw());
        let (Some(start), true) = (entry.data_start(), entry.is_file()) else { continue };
        let stored =
            Slice { file: Arc::clone(&shared), start, end: start.saturating_add(entry.compressed_size()) };
        let member = Member {
            stored,
            method: entry.compression(),
            checksum: Some(entry.crc32()),
            bytes: entry.size(),
        };
        members.extend(member_path(path, &name, remarks).map(|path| (path, member)));
    }
    Ok(members)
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
            remarks.warnings.push(Problem::new(
                path,
                None,
                format!("`{name}` is a link, so it was not read"),
            ));
        } else if let Some(path) = kind.is_file().then(|| member_path(path, &name, remarks)).flatten() {
            members.insert(path, scratch.add(&mut entry)?);
        }
        io::Result::Ok(())
    });
    // The checksum of a compressed tar lies after its last member.
    if let Err(error) = read.and_then(|()| io::copy(&mut archive.into_inner(), &mut io::sink())) {
        remarks.problems.push(Problem::new(
            path,
            None,
            format!("this archive was not read to its end: {error}"),
        ));
    }
    Ok(members)
}

/// A stream as an archive of one member.
pub fn pipe(mut source: impl Read, name: &Path) -> io::Result<Members> {
    Ok(Members::from([(name.into(), Scratch::new()?.add(&mut source)?)]))
}

fn member_path(archive: &Path, name: &str, remarks: &mut Remarks) -> Option<PathBuf> {
    let pieces = name.split(['/', '\\']).filter(|piece| !matches!(*piece, "" | "."));
    let has_drive = name.get(1..).is_some_and(|rest| rest.starts_with(":/") || rest.starts_with(":\\"));
    if name.starts_with(['/', '\\']) || has_drive || pieces.clone().any(|piece| piece == "..") {
        let message = format!("the member `{name}` points outside the archive, so it was not read");
        remarks.problems.push(Problem::new(archive, None, message));
        return None;
    }
    Some(archive.join(pieces.collect::<PathBuf>()))
}

struct Scratch(Arc<Mutex<File>>);

impl Scratch {
    fn new() -> io::Result<Self> {
        Ok(Self(Arc::new(Mutex::new(tempfile::tempfile()?))))
    }

    fn add(&self, content: &mut dyn Read) -> io::Result<Member> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = file.seek(SeekFrom::End(0))?;
        let mut encoder = zstd::Encoder::new(&mut *file, SCRATCH_COMPRESSION)?;
        let bytes = io::copy(content, &mut encoder)?;
        let end = encoder.finish()?.stream_position()?;
        let stored = Slice { file: Arc::clone(&self.0), start, end };
        Ok(Member { stored, method: CompressionMethod::Zstd, checksum: None, bytes })
    }
}

/// A stretch of a file that several threads read.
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

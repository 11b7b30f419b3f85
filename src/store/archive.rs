//! A zip file that is written whole or not at all, and read with no trust in what it says.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempPath;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::empty_draft;

const MAX_MEMBER_BYTES: u64 = 1 << 30;
/// Traces shrink some 5 to 20 times. Up to `ANY_RATIO_BYTES`, no ratio can do harm.
const MAX_RATIO: u64 = 200;
const ANY_RATIO_BYTES: u64 = 64 << 20;

pub struct ArchiveWriter {
    zip: ZipWriter<BufWriter<File>>,
    unfinished: TempPath,
    path: PathBuf,
}

impl ArchiveWriter {
    pub fn create(path: &Path) -> Result<Self> {
        let (file, unfinished) = empty_draft(path)?.into_parts();
        Ok(Self { zip: ZipWriter::new(BufWriter::new(file)), unfinished, path: path.into() })
    }

    pub fn add_text(&mut self, name: &str, text: &[u8]) -> Result<()> {
        self.add(name, text, CompressionMethod::Deflated)
    }

    pub fn add_image(&mut self, name: &str, image: &[u8]) -> Result<()> {
        self.add(name, image, CompressionMethod::Stored)
    }

    fn add(&mut self, name: &str, bytes: &[u8], method: CompressionMethod) -> Result<()> {
        ensure!(bytes.len() as u64 <= MAX_MEMBER_BYTES, "{name} is larger than 1 GiB");
        self.zip.start_file(name, SimpleFileOptions::default().compression_method(method))?;
        Ok(self.zip.write_all(bytes)?)
    }

    pub fn finish(self) -> Result<()> {
        self.zip.finish()?.into_inner()?.sync_all()?;
        Ok(self.unfinished.persist(self.path)?)
    }
}

pub struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let packed = file.metadata()?.len();
        let mut zip = ZipArchive::new(BufReader::new(file))
            .map_err(|error| anyhow!("it is no zip file, or is cut short ({error})"))?;
        let mut unpacked: u64 = 0;
        for place in 0..zip.len() {
            let member = zip.by_index_raw(place).context("it is damaged")?;
            let name = String::from_utf8_lossy(member.name_raw());
            let climbs = name.split(['/', '\\']).any(|part| part == "..") || name.starts_with(['/', '\\']);
            ensure!(!climbs && !member.is_symlink(), "its member `{name}` points outside it");
            ensure!(member.size() <= MAX_MEMBER_BYTES, "its member `{name}` is larger than 1 GiB");
            unpacked = unpacked.saturating_add(member.size());
        }
        ensure!(
            unpacked <= ANY_RATIO_BYTES.max(packed.saturating_mul(MAX_RATIO)),
            "it would grow from {packed} to {unpacked} bytes, more than {MAX_RATIO} times, like a zip bomb"
        );
        Ok(Self(zip))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    pub fn read_text(&mut self, name: &str) -> Result<String> {
        String::from_utf8(self.read(name)?).with_context(|| format!("{name} is damaged"))
    }

    pub fn read(&mut self, name: &str) -> Result<Vec<u8>> {
        ensure!(self.has(name), "it holds no {name}");
        let mut read = || {
            let member = self.0.by_name(name)?;
            let (size, mut bytes) = (member.size(), Vec::new());
            // One byte more reaches the end, where the checksum is compared.
            member.take(size + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 == size, "its size is not the one stated");
            Ok(bytes)
        };
        read().with_context(|| format!("{name} is damaged"))
    }
}

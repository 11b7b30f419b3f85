//! Writes a zip file whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::TempPath;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::drafts::empty_draft;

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
        ensure!(bytes.len() <= 1 << 30, "{name} is larger than 1 GiB");
        self.zip.start_file(name, SimpleFileOptions::default().compression_method(method))?;
        Ok(self.zip.write_all(bytes)?)
    }

    pub fn finish(self) -> Result<()> {
        self.zip.finish()?.into_inner()?.sync_all()?;
        Ok(self.unfinished.persist(self.path)?)
    }
}

//! Stores a segment's words as flat text in a file beside the segment. A substring search of that file finds
//! the words that end with or contain a text, far faster than a walk of the dictionary.
//!
//! The file holds blocks of terms, a filter, where each block starts, and the number of blocks. The filter
//! has a row for each part and for each hash of three bytes, with a bit for each block. Every block and row
//! ends in a checksum, so a search verifies just what it reads.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use memchr::memmem;
use tantivy::directory::{MmapDirectory, OwnedBytes};
use tantivy::index::SegmentId;
use tantivy::{Directory, SegmentReader};

use super::documents::field_of;
use super::parts::Part;
use super::tokens::is_word;
use crate::store::{CHECKSUM_BYTES, checksum, verified};

pub const FILE_PREFIX: &str = "vocabulary-";
const BLOCK_BYTES: usize = 3072;
const TRIGRAM_BITS: u32 = 12;
const ROWS: usize = Part::ALL.len() + (1 << TRIGRAM_BITS);

const NUMBER_BYTES: usize = 8;
const DAMAGED: &str = "a vocabulary is damaged";

pub struct Vocabulary(OwnedBytes);

pub fn file_name(segment: SegmentId) -> String {
    format!("{FILE_PREFIX}{}", segment.uuid_string())
}

impl Vocabulary {
    /// Makes the file if it is missing.
    pub fn open(folder: &Path, segment: &SegmentReader) -> Result<Self> {
        let name = file_name(segment.segment_id());
        if let Ok(file) = MmapDirectory::open(folder)?.open_read(Path::new(&name)) {
            return Ok(Self(file.read_bytes()?));
        }
        let bytes = build(segment)?;
        // In a read-only workspace, saving fails and the vocabulary stays in memory.
        let _ = save(folder, &name, &bytes);
        Ok(Self(OwnedBytes::new(bytes)))
    }

    /// The words that contain `piece`. A newline at either end of `piece` anchors it to that end of the word.
    pub fn words_holding(&self, part: Part, piece: &str) -> Result<Vec<&[u8]>> {
        let mut words = Vec::new();
        let layout = Layout::of(&self.0).context(DAMAGED)?;
        let mut candidates = layout.row(part as usize)?.to_vec();
        for row in trigram_rows(piece.as_bytes()) {
            candidates.iter_mut().zip(layout.row(row)?).for_each(|(bits, other)| *bits &= other);
        }
        let finder = memmem::Finder::new(piece);
        for number in (0..layout.blocks).filter(|number| candidates[number / 8] & (1 << (number % 8)) != 0) {
            let block = layout.block(number)?;
            let mut from = 0;
            while let Some(found) = finder.find(&block[from..]) {
                let inside = from + found + usize::from(piece.starts_with('\n'));
                let start = memchr::memrchr(b'\n', &block[..inside]).map_or(0, |at| at + 1);
                from = memchr::memchr(b'\n', &block[inside..]).map_or(block.len(), |at| inside + at);
                words.push(&block[start..from]);
            }
        }
        Ok(words)
    }
}

struct Layout<'a> {
    bytes: &'a [u8],
    blocks: usize,
    /// One more than there are blocks: the last is the start of the filter.
    starts: &'a [[u8; NUMBER_BYTES]],
}

impl<'a> Layout<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let (rest, blocks) = bytes.split_last_chunk()?;
        let blocks = decode(*blocks);
        let starts = rest.as_rchunks().1;
        Some(Self { bytes, blocks, starts: &starts[starts.len().checked_sub(blocks.checked_add(1)?)?..] })
    }

    fn block(&self, number: usize) -> Result<&'a [u8]> {
        let [start, end] = [number, number + 1].map(|at| decode(self.starts[at]));
        checked(self.bytes.get(start..end))
    }

    fn row(&self, number: usize) -> Result<&'a [u8]> {
        let width = self.blocks.div_ceil(8) + CHECKSUM_BYTES;
        let filter = self.bytes.get(decode(self.starts[self.blocks])..);
        checked(filter.and_then(|filter| filter.chunks_exact(width).nth(number)))
    }
}

fn decode(stored: [u8; NUMBER_BYTES]) -> usize {
    usize::try_from(u64::from_le_bytes(stored)).unwrap_or(usize::MAX)
}

fn checked(piece: Option<&[u8]>) -> Result<&[u8]> {
    piece.and_then(verified).context(DAMAGED)
}

fn trigram_rows(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.windows(3).map(|three| {
        let hash = u32::from_le_bytes([three[0], three[1], three[2], 0]).wrapping_mul(0x9E37_79B1);
        Part::ALL.len() + (hash >> (u32::BITS - TRIGRAM_BITS)) as usize
    })
}

fn build(segment: &SegmentReader) -> Result<Vec<u8>> {
    let mut blocks: Vec<(Part, Vec<u8>)> = Vec::new();
    for part in Part::ALL {
        let field = segment.inverted_index(field_of(part))?;
        let mut terms = field.terms().stream()?;
        let mut block = vec![b'\n'];
        while terms.advance() {
            if !str::from_utf8(terms.key()).is_ok_and(is_word) {
                continue;
            }
            if block.len() > BLOCK_BYTES {
                blocks.push((part, std::mem::replace(&mut block, vec![b'\n'])));
            }
            block.extend(terms.key());
            block.push(b'\n');
        }
        blocks.push((part, block));
    }
    let width = blocks.len().div_ceil(8);
    let mut filter = vec![0_u8; ROWS * width];
    let (mut bytes, mut starts) = (Vec::new(), vec![0]);
    for (number, (part, block)) in blocks.iter().enumerate() {
        for row in trigram_rows(block).chain([*part as usize]) {
            filter[row * width + number / 8] |= 1 << (number % 8);
        }
        bytes.extend(block);
        bytes.extend(checksum(block));
        starts.push(bytes.len());
    }
    for row in filter.chunks(width) {
        bytes.extend(row);
        bytes.extend(checksum(row));
    }
    bytes.extend(starts.into_iter().chain([blocks.len()]).flat_map(|number| (number as u64).to_le_bytes()));
    Ok(bytes)
}

fn save(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    // Under this prefix, a draft that a crash leaves behind is deleted later.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(FILE_PREFIX).make_in(folder, create)?;
    crate::store::follow_workspace(file.path());
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}

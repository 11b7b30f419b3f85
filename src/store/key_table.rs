//! Keeps pairs of numbers in a sorted file, from which a look-up reads only the blocks that it needs.
//!
//! The file holds the length of its head, the head, and the blocks. The head is the caller's own header and
//! the first key of each block. The head and each block end in a checksum.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::checksum::{CHECKSUM_BYTES, checksum, verified};

const ROWS_PER_BLOCK: usize = 128;
const NUMBER_BYTES: usize = 8;

const BLOCK_BYTES: usize = ROWS_PER_BLOCK * 2 * NUMBER_BYTES + CHECKSUM_BYTES;
const DAMAGED: &str = "the table is damaged";

pub struct KeyTable {
    file: File,
    first_keys: Vec<u64>,
    blocks_start: u64,
}

impl KeyTable {
    /// Each row is a key and a value. A key may have many values.
    pub fn write(file: &File, header: &[u8], mut rows: Vec<[u64; 2]>) -> Result<()> {
        rows.par_sort_unstable();
        rows.dedup();
        let blocks = rows.chunks(ROWS_PER_BLOCK);
        let head = encoded([blocks.len() as u64].into_iter().chain(blocks.clone().map(|rows| rows[0][0])));
        let head = sealed([&head, header].concat());
        let mut file = BufWriter::with_capacity(1 << 16, file);
        file.write_all(&(head.len() as u64).to_le_bytes())?;
        file.write_all(&head)?;
        for rows in blocks {
            file.write_all(&sealed(encoded(rows.iter().flatten().copied())))?;
        }
        Ok(file.flush()?)
    }

    /// Gives the table and its header.
    pub fn open(path: &Path) -> Result<(Self, Vec<u8>)> {
        let (mut file, mut length) = (File::open(path)?, [0; NUMBER_BYTES]);
        file.read_exact(&mut length)?;
        let head = read_sealed(&file, u64::from_le_bytes(length))?;
        let (blocks, rest) = head.split_first_chunk().context(DAMAGED)?;
        let key_bytes = usize::try_from(u64::from_le_bytes(*blocks))?.saturating_mul(NUMBER_BYTES);
        let (first_keys, header) = rest.split_at_checked(key_bytes).context(DAMAGED)?;
        let blocks_start = file.stream_position()?;
        Ok((Self { file, first_keys: decoded(first_keys), blocks_start }, header.to_vec()))
    }

    pub fn values(&self, key: u64) -> Result<Vec<u64>> {
        // The key's rows may begin in the last block that starts with a lower key.
        let first = self.first_keys.partition_point(|first| *first < key).saturating_sub(1);
        let mut values = Vec::new();
        for block in (first..self.first_keys.len()).take_while(|block| self.first_keys[*block] <= key) {
            (&self.file).seek(SeekFrom::Start(self.blocks_start + (block * BLOCK_BYTES) as u64))?;
            let numbers = decoded(&read_sealed(&self.file, BLOCK_BYTES as u64)?);
            let rows = numbers.as_chunks().0.iter();
            values.extend(rows.filter(|[own, _]| *own == key).map(|[_, value]| *value));
        }
        Ok(values)
    }
}

fn encoded(numbers: impl Iterator<Item = u64>) -> Vec<u8> {
    numbers.flat_map(u64::to_le_bytes).collect()
}

fn decoded(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(checksum(&bytes));
    bytes
}

fn read_sealed(file: &File, most_bytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(BLOCK_BYTES);
    file.take(most_bytes).read_to_end(&mut bytes)?;
    bytes.truncate(verified(&bytes).context(DAMAGED)?.len());
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_up_gives_every_value_or_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let values_of = |key: u64| 0..[0, 1, 300, 127, 0, 128][key as usize];
        let rows = (0..6).flat_map(|key| values_of(key).map(move |value| [key, value]));
        KeyTable::write(file.as_file(), b"header", rows.collect()).unwrap();
        let read_all = || {
            let (table, header) = KeyTable::open(file.path())?;
            anyhow::Ok((header, (0..6).map(|key| table.values(key)).collect::<Result<Vec<_>>>()?))
        };
        let expected = (0..6).map(|key| values_of(key).collect()).collect();
        assert_eq!(read_all().unwrap(), (b"header".to_vec(), expected));
        let whole = std::fs::read(file.path()).unwrap();
        for at in (0..whole.len()).step_by(211) {
            let mut flipped = whole.clone();
            flipped[at] ^= 4;
            for damaged in [&flipped, &whole[..at]] {
                std::fs::write(file.path(), damaged).unwrap();
                assert!(read_all().is_err(), "byte {at}");
            }
        }
    }
}

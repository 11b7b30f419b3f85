//! Undoes gzip and zstd as a stream, and stops a bomb early.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

pub const MAGIC_BYTES: u64 = 4;
/// Up to this size, any ratio is accepted.
pub const FREE_BYTES: u64 = 256 << 20;
pub const MAX_RATIO: u64 = 500;

const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// Parallel compressors open with a frame that holds no content.
const ZSTD_SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18";

pub fn is_compressed(head: &[u8]) -> bool {
    [GZIP, ZSTD, ZSTD_SKIPPABLE].iter().any(|magic| head.starts_with(magic))
}

pub fn too_large() -> io::Error {
    io::Error::other(format!(
        "it unpacks to over {} MiB and {MAX_RATIO} times its size, which is the limit; if it is no zip bomb, \
         unpack it first",
        FREE_BYTES >> 20
    ))
}

/// Gives the first bytes of a stream, and the stream from its start.
pub fn peek(mut source: Box<dyn Read>, bytes: u64) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    source.by_ref().take(bytes).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}

pub fn decompressed(source: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let (head, source) = peek(source, MAGIC_BYTES)?;
    if !is_compressed(&head) {
        return Ok(source);
    }
    let packed = Rc::new(Cell::new(0));
    let source = Counted { source, bytes: Rc::clone(&packed) };
    let decoder: Box<dyn Read> = if head.starts_with(GZIP) {
        Box::new(flate2::read::MultiGzDecoder::new(source))
    } else {
        Box::new(zstd::Decoder::new(source)?)
    };
    Ok(Box::new(Guarded { decoder, packed, unpacked: 0 }))
}

struct Counted {
    source: Box<dyn Read>,
    bytes: Rc<Cell<u64>>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.bytes.set(self.bytes.get() + count as u64);
        Ok(count)
    }
}

struct Guarded {
    decoder: Box<dyn Read>,
    packed: Rc<Cell<u64>>,
    unpacked: u64,
}

impl Read for Guarded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged =
            |error| io::Error::other(format!("the compressed data is damaged or cut short ({error})"));
        let count = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += count as u64;
        if self.unpacked > FREE_BYTES.max(self.packed.get().saturating_mul(MAX_RATIO)) {
            return Err(too_large());
        }
        Ok(count)
    }
}

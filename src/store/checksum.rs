//! Ends each piece of a cache file in a checksum, so that a reader verifies just what it reads.

pub const CHECKSUM_BYTES: usize = 4;

/// The CRC is inverted, so that a stretch of zeros fails the check.
pub fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (!crc32fast::hash(bytes)).to_le_bytes()
}

/// The piece without its checksum, if that is right.
pub fn verified(piece: &[u8]) -> Option<&[u8]> {
    let (bytes, sum) = piece.split_last_chunk()?;
    (*sum == checksum(bytes)).then_some(bytes)
}
